// One step of a trained net, as it is embedded in a controller or an audio effect: Eigen at fixed
// sizes. Build with -O3 -march=native -DNDEBUG. Usage: peer_eigen [SECONDS]   Prints: name, steps a
// second, unit.
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include <Eigen/Core>

namespace {

double budget_seconds = 2.0;

template <int Rows>
using Vector = Eigen::Matrix<float, Rows, 1>;

template <int In, int Out>
struct Dense {
  Eigen::Matrix<float, Out, In> w = 0.2f * Eigen::Matrix<float, Out, In>::Random();
  Vector<Out> b = 0.2f * Vector<Out>::Random();
  Vector<Out> operator()(const Vector<In>& x) const { return w * x + b; }
};

// Each step's input depends on the last one's output, so this is latency and not throughput.
template <class Step>
void measure(const char* name, Step step) {
  using Clock = std::chrono::steady_clock;
  double steps = 0, seconds = 0;
  float last = 0;
  for (const auto start = Clock::now(); seconds < budget_seconds; steps += 1000) {
    for (int i = 0; i < 1000; ++i) last = step(0.5f * last + 0.001f * i);
    seconds = std::chrono::duration<double>(Clock::now() - start).count();
  }
  std::printf("%s %.6g steps %.4g\n", name, steps / seconds, last);
}

void policy_step() {
  const Dense<17, 64> first;
  const Dense<64, 64> second;
  const Dense<64, 6> third;
  Vector<17> x = Vector<17>::Random();
  measure("policy_step", [&](float signal) {
    x[0] = signal;
    return third(second(first(x).array().tanh()).array().tanh()).sum();
  });
}

void lstm_step() {
  const Dense<1, 128> from_input;
  const Dense<32, 128> from_state;
  const Dense<32, 1> output;
  Vector<32> h = Vector<32>::Zero(), c = h;
  measure("lstm_step", [&](float signal) {
    const Eigen::Array<float, 128, 1> z = from_input(Vector<1>(signal)) + from_state.w * h;
    const Eigen::Array<float, 96, 1> gates = z.head<96>().logistic();
    c = gates.segment<32>(32) * c.array() + gates.head<32>() * z.tail<32>().tanh();
    h = gates.tail<32>() * c.array().tanh();
    return output(h)[0];
  });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) budget_seconds = std::atof(argv[1]);
  policy_step();
  lstm_step();
}
