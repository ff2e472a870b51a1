// The matrix product on one core, beside Eigen and the core's peak. This file alone is compiled for
// the machine that builds it, so that Eigen and the peak loop use its widest vectors.
// Prints, for each shape: ours and Eigen's in GFLOP/s, their ratio, and our share of the peak.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include <Eigen/Core>
#include <benchmark/benchmark.h>

#include "dynet_lite/devices/buffer.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/threads.h"

namespace {

/// Each figure is the best of this many rounds: on a shared machine, the rest measure the
/// neighbours.
constexpr int kRounds = 20;

struct Shape {
  size_t m, n, k;
  /// Which factor is stored transposed: 'A', 'B' or neither.
  char transposed;
};

/// Billions a second, over at least ten milliseconds.
template <class Work>
double rate_of(double flops, const Work& work) {
  using Clock = std::chrono::steady_clock;
  const auto repeats = static_cast<size_t>(1 + 1e6 / flops);
  const auto start = Clock::now();
  for (size_t done = repeats;; done += repeats) {
    for (size_t i = 0; i < repeats; ++i) {
      work();
      benchmark::ClobberMemory();
    }
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    if (elapsed.count() > 0.01) return 1e-9 * flops * static_cast<double>(done) / elapsed.count();
  }
}

/// Independent multiply-adds on registers alone.
double peak_rate() {
  using Packet = Eigen::internal::packet_traits<float>::type;
  constexpr int kLanes = Eigen::internal::packet_traits<float>::size;
  constexpr int kChains = 12;
  constexpr int kSteps = 10000;
  return rate_of(2.0 * kChains * kSteps * kLanes, [] {
    static volatile float opaque = 0.5F;
    const float seed = opaque;
    const Packet factor = Eigen::internal::pset1<Packet>(seed);
    Packet sums[kChains];
    for (int i = 0; i < kChains; ++i)
      sums[i] = Eigen::internal::pset1<Packet>(seed + static_cast<float>(i));
    for (int step = 0; step < kSteps; ++step) {
      for (Packet& sum : sums) sum = Eigen::internal::pmadd(sum, factor, factor);
    }
    // Every chain has converged on 1.
    float total = 0;
    for (const Packet& sum : sums) total += Eigen::internal::predux(sum);
    opaque = total / (2 * kChains * kLanes);
  });
}

/// A random matrix in the library's kind of memory.
struct Operand {
  Operand(size_t rows, size_t columns)
      : memory(dynet::detail::host_device(), rows * columns * sizeof(float)),
        matrix(memory.floats(), static_cast<Eigen::Index>(rows),
               static_cast<Eigen::Index>(columns)) {
    matrix.setRandom();
  }

  dynet::detail::Buffer memory;
  Eigen::Map<Eigen::MatrixXf, Eigen::Aligned64> matrix;
};

struct Rates {
  double ours = 0, eigen = 0;
};

void compare(const Shape& shape, Rates& best) {
  const size_t m = shape.m;
  const size_t n = shape.n;
  const size_t k = shape.k;
  const bool a_transposed = shape.transposed == 'A';
  const bool b_transposed = shape.transposed == 'B';
  const Operand left(a_transposed ? k : m, a_transposed ? m : k);
  const Operand right(b_transposed ? n : k, b_transposed ? k : n);
  Operand result(m, n);
  const auto& a = left.matrix;
  const auto& b = right.matrix;
  auto& c = result.matrix;
  const dynet::detail::Product product{m,
                                       n,
                                       k,
                                       {a.data(), a_transposed ? k : m, a_transposed},
                                       {b.data(), b_transposed ? n : k, b_transposed},
                                       c.data()};
  dynet::Device& device = dynet::detail::host_device();
  const auto with_eigen = [&] {
    if (a_transposed) {
      c.noalias() = a.transpose() * b;
    } else if (b_transposed) {
      c.noalias() = a * b.transpose();
    } else {
      c.noalias() = a * b;
    }
  };
  const auto flops = static_cast<double>(2 * m * n * k);
  best.ours = std::max(best.ours, rate_of(flops, [&] { device.multiply(product); }));
  best.eigen = std::max(best.eigen, rate_of(flops, with_eigen));
}

}  // namespace

int main() {
  dynet::detail::set_thread_count(1);
  const Shape shapes[] = {{1024, 1024, 1024, '-'}, {1024, 1024, 1024, 'A'}, {1024, 1024, 1024, 'B'},
                          {2000, 2000, 2000, '-'}, {777, 555, 999, '-'},    {10000, 320, 256, '-'},
                          {256, 320, 10000, 'A'},  {10000, 256, 320, 'B'},  {256, 64, 784, '-'},
                          {256, 784, 64, 'B'},     {256, 64, 128, 'A'},     {1024, 16, 256, '-'},
                          {256, 16, 1024, 'A'},    {128, 4, 256, '-'},      {256, 4, 128, 'A'},
                          {256, 8, 128, 'A'},      {200, 1, 50, '-'},       {50, 1, 200, 'A'},
                          {128, 1, 256, '-'},      {1024, 1, 1024, '-'},    {1024, 1, 1024, 'A'},
                          {32, 1, 32, '-'},        {32, 1, 32, 'A'},        {32, 32, 1, 'B'},
                          {10, 1, 128, '-'},       {1, 1, 512, '-'},        {1, 40, 128, '-'},
                          {16, 16, 16, '-'},       {7, 5, 9, '-'},          {4, 4, 4, '-'}};
  std::vector<Rates> best(std::size(shapes));
  double peak = 0;
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < best.size(); ++i) {
      compare(shapes[i], best[i]);
      peak = std::max(peak, peak_rate());
    }
  }
  std::printf("peak %.1f GFLOP/s\n    m     n     k T    ours   Eigen   ratio  peak\n", peak);
  for (size_t i = 0; i < best.size(); ++i) {
    std::printf("%5zu %5zu %5zu %c %7.1f %7.1f %6.2fx %4.0f%%\n", shapes[i].m, shapes[i].n,
                shapes[i].k, shapes[i].transposed, best[i].ours, best[i].eigen,
                best[i].ours / best[i].eigen, 100 * best[i].ours / peak);
  }
}
