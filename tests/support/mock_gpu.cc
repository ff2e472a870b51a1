#include "support/mock_gpu.h"

#include <bit>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <set>
#include <vector>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/functor.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/devices/update.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/strategies/shaping.h"

namespace dynet::test {

using namespace detail;

namespace {

/// Above what x86-64 and AArch64 map, and below the byte that AArch64 ignores.
constexpr unsigned kTagShift = 53;
constexpr uintptr_t kAddressBits = (uintptr_t{1} << kTagShift) - 1;

/// Not an exception, which the code under test might swallow.
void abort_unless(bool condition, const Device& device, const char* misuse) {
  if (condition) return;
  std::cerr << device.name << " was given " << misuse << '\n';
  std::abort();
}

bool is_host(const void* address) { return std::bit_cast<uintptr_t>(address) <= kAddressBits; }

/// The real addresses of the memory in use, as LeakSanitizer cannot follow a tagged one.
struct LiveBlocks {
  std::mutex mutex;
  std::set<void*> addresses;
};

LiveBlocks& live_blocks() {
  static auto* const blocks = new LiveBlocks;
  return *blocks;
}

}  // namespace

MockGpu::MockGpu(int ordinal, const char* device_name)
    : Device(ordinal, DeviceType::GPU, device_name), tag_((ordinal + uintptr_t{1}) << kTagShift) {}

MockGpu& MockGpu::get(int ordinal) {
  static MockGpu* const gpus[] = {new MockGpu(0, "GPU:0"), new MockGpu(1, "GPU:1")};
  return *gpus[ordinal];
}

void MockGpu::reset_counts() {
  counts.reads = counts.bytes_read = counts.bytes_written = counts.launches = 0;
}

Device& MockGpu::launch() {
  ++counts.launches;
  return host_device();
}

bool MockGpu::owns(const void* address) const {
  return (std::bit_cast<uintptr_t>(address) & ~kAddressBits) == tag_;
}

template <class T>
T* MockGpu::real(T* address) const {
  abort_unless(address == nullptr || owns(address), *this, "memory that is not its own");
  return std::bit_cast<T*>(std::bit_cast<uintptr_t>(address) & kAddressBits);
}

Output MockGpu::real(Output output) const { return {real(output.v), output.accumulate}; }

Selection MockGpu::real(Selection selection) const {
  selection.indices = real(selection.indices);
  return selection;
}

Softmax MockGpu::real(Softmax softmax) const {
  softmax.x = real(softmax.x);
  softmax.labels = real(softmax.labels);
  return softmax;
}

Convolution MockGpu::real(Convolution convolution) const {
  convolution.x = real(convolution.x);
  convolution.filter = real(convolution.filter);
  convolution.bias = real(convolution.bias);
  return convolution;
}

UpdateTarget MockGpu::real(UpdateTarget target) const {
  target.weights = real(target.weights);
  target.gradient = real(target.gradient);
  for (float*& state : target.states) state = real(state);
  return target;
}

void* MockGpu::allocate(size_t bytes, bool shared) {
  abort_unless(!shared, *this, "a request for shared memory");
  require<out_of_memory>(bytes <= largest_allocation, name, " is out of memory");
  void* memory = host_device().allocate(bytes, false);
  const std::lock_guard lock(live_blocks().mutex);
  live_blocks().addresses.insert(memory);
  return std::bit_cast<void*>(std::bit_cast<uintptr_t>(memory) | tag_);
}

void MockGpu::release(void* memory, size_t bytes, bool shared) {
  const std::lock_guard lock(live_blocks().mutex);
  abort_unless(live_blocks().addresses.erase(real(memory)) == 1, *this, "memory to free twice");
  host_device().release(real(memory), bytes, shared);
}

void MockGpu::copy(void* to, const void* from, size_t bytes) {
  if (is_host(to)) {
    ++counts.reads;
    counts.bytes_read += bytes;
  }
  if (is_host(from)) counts.bytes_written += bytes;
  const MockGpu& source = get(get(0).owns(from) ? 0 : 1);
  abort_unless(!is_host(to) || is_host(from) || &source == this, *this, "another GPU's memory");
  launch().copy(is_host(to) ? to : real(to), is_host(from) ? from : source.real(from), bytes);
}

void MockGpu::fill(float* to, size_t count, float value) { launch().fill(real(to), count, value); }

void MockGpu::fill_noise(float* to, size_t count, const Distribution& distribution,
                         const NoiseKey& key, uint64_t first, size_t streams) {
  launch().fill_noise(real(to), count, distribution, key, first, streams);
}

void MockGpu::move(const Runs& runs) {
  Runs own = runs;
  own.from = real(runs.from);
  own.to = real(runs.to);
  launch().move(own);
}

void MockGpu::gather(Span<const float*> blocks, size_t length, float* packed) {
  std::vector<const float*> own(blocks.begin(), blocks.end());
  for (const float*& block : own) block = real(block);
  launch().gather(own, length, real(packed));
}

void MockGpu::scatter(const float* packed, size_t length, Span<Block> blocks) {
  std::vector<Block> own(blocks.begin(), blocks.end());
  for (Block& block : own) block.memory = real(block.memory);
  launch().scatter(real(packed), length, own);
}

void MockGpu::run(const Program& program) {
  Program own = program;
  for (size_t i = 0; i < own.operand_count; ++i) own.operands[i].v = real(own.operands[i].v);
  for (const Instruction& step : Span<Instruction>(own.instructions, own.instruction_count)) {
    abort_unless(step.opcode != Opcode::kValue || step.functor->loops == nullptr, *this,
                 "a functor that only the host can run");
  }
  launch().run(own);
}

void MockGpu::multiply(const Product& product) {
  Product own = product;
  own.a.v = real(own.a.v);
  own.b.v = real(own.b.v);
  own.c = real(own.c);
  own.addend = real(own.addend);
  launch().multiply(own);
}

void MockGpu::add_offsets(const Offsets& offsets, float* y) {
  Offsets own = offsets;
  own.base = real(own.base);
  own.offsets = real(own.offsets);
  own.scales = real(own.scales);
  launch().add_offsets(own, real(y));
}

void MockGpu::select(const Selection& selection, const float* source, float* picked) {
  launch().select(real(selection), real(source), real(picked));
}

void MockGpu::add_selected(const Selection& selection, const float* picked, float* source) {
  launch().add_selected(real(selection), real(picked), real(source));
}

void MockGpu::rank(const Ranking& ranking, const float* x, uint32_t* indices) {
  launch().rank(ranking, real(x), real(indices));
}

void MockGpu::rank_pairs(const PairRanking& ranking, float* advantages) {
  std::vector<double> fitness(real(ranking.fitness), real(ranking.fitness) + 2 * ranking.pairs);
  for (double& value : fitness) value *= ranking.lower_is_better ? -1 : 1;
  RankedFitness ranked;
  ranked.assign(fitness);
  const auto by_rank = [totals = real(ranking.totals)](Span<double> all, float* utilities) {
    for (size_t r = 0; r < all.size(); ++r) utilities[r] = totals[r + 1] - totals[r];
  };
  std::vector<float> utilities;
  ranked.shape(by_rank, utilities);
  for (size_t pair = 0; pair < ranking.pairs; ++pair)
    real(advantages)[pair] = ranking.scale * (utilities[2 * pair] - utilities[2 * pair + 1]);
}

void MockGpu::softmax(const Softmax& softmax, float* y) {
  launch().softmax(real(softmax), real(y));
}

void MockGpu::softmax_gradient(const Softmax& softmax, const float* dy, Output dx) {
  launch().softmax_gradient(real(softmax), real(dy), real(dx));
}

void MockGpu::convolve(const Convolution& convolution, float* y) {
  launch().convolve(real(convolution), real(y));
}

void MockGpu::convolve_gradient(const Convolution& convolution, const float* dy, float* dx,
                                float* dfilter) {
  launch().convolve_gradient(real(convolution), real(dy), real(dx), real(dfilter));
}

void MockGpu::max_pool(const Window& window, const float* x, float* y) {
  launch().max_pool(window, real(x), real(y));
}

void MockGpu::max_pool_gradient(const Window& window, const float* x, const float* dy, Output dx) {
  launch().max_pool_gradient(window, real(x), real(dy), real(dx));
}

void MockGpu::squared_gradient_norms(Span<UpdateTarget> targets, double* sums) {
  ++counts.reads;
  Device& host = launch();
  for (size_t i = 0; i < targets.size(); ++i)
    sums[i] = host.squared_gradient_norm(real(targets[i]));
}

void MockGpu::update(Span<Update> updates) {
  Device& host = launch();
  for (const auto& [step, target] : updates) host.update({Update{step, real(target)}});
}

}  // namespace dynet::test
