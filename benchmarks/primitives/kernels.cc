// The CPU's primitives by themselves, on one thread. Set DYNET_ISA to time another path.

#include <vector>

#include <benchmark/benchmark.h>

#include "dynet_lite/devices/buffer.h"
#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/update.h"

namespace {

using namespace dynet::detail;

Buffer normals(size_t count) {
  Buffer buffer(host_device(), count * sizeof(float));
  host_device().fill_noise(buffer.floats(), count, Distribution::normal(0, 1), {1, count}, 0, 1);
  return buffer;
}

/// Times `kernel`, which handles `items` items.
template <class Kernel>
void time(benchmark::State& state, size_t items, const Kernel& kernel) {
  set_thread_count(1);
  for ([[maybe_unused]] auto iteration : state) kernel(host_device());
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(items));
}

void noise(benchmark::State& state, Distribution distribution) {
  const size_t count = 4096;
  const Buffer out = normals(count);
  time(state, count, [&](auto& device) {
    device.fill_noise(out.floats(), count, distribution, {1, 2}, 0, 1);
  });
}
BENCHMARK_CAPTURE(noise, normal, Distribution::normal(0, 1));
BENCHMARK_CAPTURE(noise, bernoulli, Distribution::bernoulli(0.5F, 1));
BENCHMARK_CAPTURE(noise, gumbel, Distribution::gumbel(0, 1));

void functor(benchmark::State& state, const Functor& applied) {
  const size_t count = state.range(0);
  const Buffer x = normals(count);
  const Buffer y = normals(count);
  Program program(count, 1);
  const uint8_t read = program.read(program.add_operand(x.floats(), count));
  program.write(program.add_operand(y.floats(), count), program.apply(applied, read, read), false);
  time(state, count, [&](auto& device) { device.run(program); });
}
BENCHMARK_CAPTURE(functor, add, functor_of<dynet::math::Add>())->Arg(50)->Arg(4096);
BENCHMARK_CAPTURE(functor, exp, functor_of<dynet::math::Exp>())->Arg(4096);
BENCHMARK_CAPTURE(functor, log, functor_of<dynet::math::Log>())->Arg(4096);
BENCHMARK_CAPTURE(functor, tanh, functor_of<dynet::math::Tanh>())->Arg(50)->Arg(4096);
BENCHMARK_CAPTURE(functor, logistic, functor_of<dynet::math::Logistic>())->Arg(4096);

void cross_entropy(benchmark::State& state) {
  const size_t rows = state.range(0);
  const std::vector<uint32_t> labels(16);
  const Buffer x = normals(rows * labels.size());
  const Buffer y = normals(labels.size());
  const Softmax softmax{SoftmaxKind::kPickNegLog, x.floats(), rows, labels.size(), labels.data()};
  time(state, rows * labels.size(), [&](auto& device) { device.softmax(softmax, y.floats()); });
}
BENCHMARK(cross_entropy)->Arg(10)->Arg(10000);

void adam(benchmark::State& state) {
  const size_t count = state.range(0);
  const Buffer arrays = Buffer::zeros(host_device(), 4 * count);
  float* first = arrays.floats();
  const UpdateTarget target{first, first + count, {first + 2 * count, first + 3 * count}, count};
  const UpdateStep step{UpdateRule::kAdam, 0.001F, 1, 1, 1, 0.9F, 0.999F, 1e-8F};
  time(state, count, [&](auto& device) { device.update({Update{step, target}}); });
}
BENCHMARK(adam)->Arg(2000)->Arg(400000);

/// A square image, with as many features as channels.
Window window_of(const benchmark::State& state, uint32_t size, uint32_t stride) {
  const auto side = static_cast<uint32_t>(state.range(0));
  const WindowAxis axis{side, size, stride, 0, (side - size) / stride + 1};
  return {axis, axis, static_cast<uint32_t>(state.range(1)), 4};
}

size_t inputs_of(const Window& window) {
  return window.images * window.channels * window.rows.input * window.columns.input;
}

void convolution(benchmark::State& state, bool gradient) {
  const Window window = window_of(state, 3, 1);
  const Buffer x = normals(inputs_of(window));
  const Buffer y = normals(inputs_of(window));
  const Buffer dx = normals(inputs_of(window));
  const Buffer filter = normals(9 * window.channels * window.channels);
  const Buffer dfilter = normals(9 * window.channels * window.channels);
  const Convolution c{window, window.channels, x.floats(), filter.floats(), nullptr};
  time(state, inputs_of(window), [&](auto& device) {
    gradient ? device.convolve_gradient(c, y.floats(), dx.floats(), dfilter.floats())
             : device.convolve(c, y.floats());
  });
}
BENCHMARK_CAPTURE(convolution, forward, false)->Args({10, 32})->Args({30, 16});
BENCHMARK_CAPTURE(convolution, gradient, true)->Args({10, 32})->Args({30, 16});

void max_pool(benchmark::State& state, bool gradient) {
  const Window window = window_of(state, 2, 2);
  const Buffer x = normals(inputs_of(window));
  const Buffer y = normals(inputs_of(window));
  const Buffer dx = normals(inputs_of(window));
  time(state, inputs_of(window), [&](auto& device) {
    gradient ? device.max_pool_gradient(window, x.floats(), y.floats(), {dx.floats()})
             : device.max_pool(window, x.floats(), y.floats());
  });
}
BENCHMARK_CAPTURE(max_pool, forward, false)->Args({28, 16});
BENCHMARK_CAPTURE(max_pool, gradient, true)->Args({28, 16});

}  // namespace
