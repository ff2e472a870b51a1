// What an expert writes with no framework: fixed sizes, the backward pass by hand, one thread.
// It marks the limit for small nets, and cuts corners that a library may not: a rough tanh, no
// checks. Build with -O3 -march=native -ffast-math -fno-strict-aliasing -mprefer-vector-width=512.
// Usage: peer_by_hand [SECONDS]
// Prints: name, units a second, unit, and the loss at the start and at the end.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>

namespace {

double budget_seconds = 2.0;
std::mt19937 rng(7);

#ifdef __AVX512F__
constexpr int kLanes = 16;
#else
constexpr int kLanes = 8;
#endif
using Lanes = float __attribute__((vector_size(4 * kLanes)));
constexpr int kParts = 32 / kLanes;  // Vectors in a hidden layer.

Lanes clamp(Lanes x, float bound) {
  x = x > bound ? bound : x;
  return x < -bound ? -bound : x;
}

// Lambert's continued fraction, cut after seven terms: within 1e-4.
Lanes tanh(Lanes x) {
  x = clamp(x, 4.97f);
  const Lanes s = x * x;
  return x * (135135.f + s * (17325.f + s * (378.f + s))) /
         (135135.f + s * (62370.f + s * (3150.f + s * 28.f)));
}

float sum(Lanes x) {
  float total = 0;
  for (int i = 0; i < kLanes; ++i) total += x[i];
  return total;
}

float dot(const Lanes* a, const Lanes* b) {
  Lanes products{};
  for (int i = 0; i < kParts; ++i) products += a[i] * b[i];
  return sum(products);
}

template <class Step>
void measure(const char* name, const char* unit, double units, int steps_per_reading, Step step) {
  using Clock = std::chrono::steady_clock;
  double first = 0, last = 0, readings = 0, seconds = 0;
  const auto start = Clock::now();
  while (seconds < budget_seconds) {
    last = 0;
    for (int i = 0; i < steps_per_reading; ++i) last += step() / steps_per_reading;
    if (readings++ == 0) first = last;
    seconds = std::chrono::duration<double>(Clock::now() - start).count();
  }
  std::printf("%s %.6g %s %.4g %.4g\n", name, readings * steps_per_reading * units / seconds, unit,
              first, last);
}

// In-32-32-Out with tanh between. The last layer is kept by rows, the others by columns.
template <int In, int Out>
struct Net {
  Lanes w1[In][kParts], b1[kParts], w2[32][kParts], b2[kParts], w3[Out][kParts], b3;
  static constexpr int kVectors = kParts * (In + 32 + Out + 2) + 1;

  struct Pass {
    Lanes h1[kParts], h2[kParts];
    float y[Out];
  };

  Lanes* vectors() { return reinterpret_cast<Lanes*>(this); }

  void glorot() {
    std::memset(this, 0, sizeof *this);
    const auto fill = [](Lanes(*columns)[kParts], int count, float bound) {
      std::uniform_real_distribution<float> draw(-bound, bound);
      for (int i = 0; i < count * 32; ++i)
        columns[i / 32][i / kLanes % kParts][i % kLanes] = draw(rng);
    };
    fill(w1, In, std::sqrt(6.f / (In + 32)));
    fill(w2, 32, std::sqrt(6.f / 64));
    fill(w3, Out, std::sqrt(6.f / (Out + 32)));
  }

  void first_layer(const float* x, Pass& p) const {
    for (int part = 0; part < kParts; ++part) {
      Lanes a = b1[part];
      for (int i = 0; i < In; ++i) a += w1[i][part] * x[i];
      p.h1[part] = tanh(a);
    }
  }

  void other_layers(Pass& p) const {
    const float* h1 = reinterpret_cast<const float*>(p.h1);
    Lanes even[kParts] = {}, odd[kParts] = {};
    for (int i = 0; i < 32; i += 2) {
      for (int part = 0; part < kParts; ++part) {
        even[part] += w2[i][part] * h1[i];
        odd[part] += w2[i + 1][part] * h1[i + 1];
      }
    }
    for (int part = 0; part < kParts; ++part) p.h2[part] = tanh(b2[part] + even[part] + odd[part]);
    for (int o = 0; o < Out; ++o) p.y[o] = b3[o] + dot(w3[o], p.h2);
  }
};

// As tiny in workloads.cc: input noise, cross-entropy, clipping at norm 5, SGD.
void tiny() {
  Net<4, 2> net, g;
  net.glorot();
  std::normal_distribution<float> jitter(0, 0.05f);
  measure("tiny_function", "steps", 1, 1000, [&] {
    float x[4];
    for (float& v : x) v = rng() % 2001 / 1000.f - 1;
    const int label = x[0] * x[1] > 0;
    for (float& v : x) v += jitter(rng);
    Net<4, 2>::Pass p;
    net.first_layer(x, p);
    net.other_layers(p);
    const float wrong = 1 / (1 + std::exp(p.y[label] - p.y[1 - label]));
    g.b3 = Lanes{};
    g.b3[label] = -wrong;
    g.b3[1 - label] = wrong;
    const float* h1 = reinterpret_cast<const float*>(p.h1);
    for (int part = 0; part < kParts; ++part) {
      for (int o = 0; o < 2; ++o) g.w3[o][part] = p.h2[part] * g.b3[o];
      g.b2[part] =
          (net.w3[0][part] * g.b3[0] + net.w3[1][part] * g.b3[1]) * (1 - p.h2[part] * p.h2[part]);
      for (int i = 0; i < 32; ++i) g.w2[i][part] = g.b2[part] * h1[i];
    }
    for (int i = 0; i < 32; ++i) g.b1[i / kLanes][i % kLanes] = dot(net.w2[i], g.b2);
    for (int part = 0; part < kParts; ++part) {
      g.b1[part] *= 1 - p.h1[part] * p.h1[part];
      for (int i = 0; i < 4; ++i) g.w1[i][part] = g.b1[part] * x[i];
    }
    Lanes squares{};
    for (int i = 0; i < g.kVectors; ++i) squares += g.vectors()[i] * g.vectors()[i];
    const float rate = 0.01f * std::min(1.f, 5 / std::sqrt(sum(squares) + 1e-20f));
    for (int i = 0; i < g.kVectors; ++i) net.vectors()[i] -= rate * g.vectors()[i];
    return -std::log(1 - wrong + 1e-20f);
  });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) budget_seconds = std::atof(argv[1]);
  tiny();
}
