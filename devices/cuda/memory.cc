// Memory, and moving data about.

#include <algorithm>
#include <tuple>

#include "dynet_lite/devices/cuda/cuda_device.h"
#include "dynet_lite/devices/gpus.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet::cuda {
namespace {

/// Within one GPU, between ranges that do not overlap.
void add_copy(Queue& queue, void* to, const void* from, size_t bytes) {
  const uintptr_t bits =
      reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from) | bytes;
  if (bits % sizeof(float) != 0) {
    return queue.add(
        CopyBytes{static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes});
  }
  add_move(
      queue,
      {static_cast<const float*>(from), 0, {static_cast<float*>(to)}, 0, bytes / sizeof(float), 1});
}

}  // namespace

void add_move(Queue& queue, const Runs& runs) {
  if (runs.count == 0) return;
  const auto reach = [&](size_t stride) { return (runs.count - 1) * stride + runs.length; };
  const Footprint footprint{Region::of(runs.to.v, reach(runs.to_stride)),
                            {Region::of(runs.from, reach(runs.from_stride))}};
  if (runs.to_stride == 0 && runs.count > 1) return queue.add(SumRuns{runs}, footprint);
  queue.add(MoveRuns{runs}, footprint);
}

CudaDevice::CudaDevice(int gpu)
    : Device(gpu + 1, DeviceType::GPU, join("GPU:", gpu).c_str()), queue_(gpu) {}

void* CudaDevice::allocate(size_t bytes, bool shared) {
  require(!shared, name, ": processes cannot share its memory; keep shared parameters on the CPU");
  const std::lock_guard lock(mutex_);
  return queue_.allocate(bytes);
}

void CudaDevice::release(void* memory, size_t /*bytes*/, bool /*shared*/) {
  const std::lock_guard lock(mutex_);
  queue_.release(memory);
}

void CudaDevice::copy(void* to, const void* from, size_t bytes) {
  if (bytes == 0 || to == from) return;
  const auto owner_of = [&](const void* address) {
    const int gpu = queue_.gpu_of(address);
    if (gpu < 0) return static_cast<CudaDevice*>(nullptr);
    return gpu == queue_.gpu() ? this : static_cast<CudaDevice*>(&gpu_device(gpu));
  };
  CudaDevice* const target = owner_of(to);
  CudaDevice* const source = owner_of(from);
  auto* const to_bytes = static_cast<std::byte*>(to);
  const auto* const from_bytes = static_cast<const std::byte*>(from);

  if (target == nullptr && source == nullptr) {
    std::memmove(to, from, bytes);
  } else if (target == nullptr) {
    const std::lock_guard lock(source->mutex_);
    source->queue_.read(to, from, bytes);
  } else if (source == nullptr) {
    const std::lock_guard lock(target->mutex_);
    target->queue_.stage_in_pieces<std::byte>(
        {from_bytes, bytes}, [&](const std::byte* staged, size_t first, size_t count) {
          add_copy(target->queue_, to_bytes + first, staged, count);
        });
  } else if (source != target) {
    const std::scoped_lock lock(source->mutex_, target->mutex_);
    target->queue_.receive(to, source->queue_, from, bytes);
  } else {
    const std::lock_guard lock(target->mutex_);
    if (Region::of(to_bytes, bytes).overlaps(Region::of(from_bytes, bytes))) {
      auto* const staging = target->queue_.scratch<std::byte>(bytes);
      add_copy(target->queue_, staging, from, bytes);
      from = staging;
    }
    add_copy(target->queue_, to, from, bytes);
  }
}

void CudaDevice::prefetch(const float* values, size_t count) {
  const std::lock_guard lock(mutex_);
  queue_.prefetch(values, count);
}

void CudaDevice::fill(float* to, size_t count, float value) {
  add(Fill{to, count, value}, {Region::of(to, count)});
}

void CudaDevice::fill_noise(float* to, size_t count, const Distribution& distribution,
                            const NoiseKey& key, uint64_t first, size_t streams) {
  add(FillNoise{to, count, distribution, key, first, streams}, {Region::of(to, count * streams)});
}

void CudaDevice::move(const Runs& runs) {
  const std::lock_guard lock(mutex_);
  add_move(queue_, runs);
}

void CudaDevice::add_offsets(const Offsets& offsets, float* y) { add(AddOffsets{offsets, y}); }

void CudaDevice::gather(Span<const float*> blocks, size_t length, float* packed) {
  const std::lock_guard lock(mutex_);
  queue_.stage_in_pieces(blocks, [&](const float* const* sources, size_t first, size_t count) {
    queue_.add(Gather{sources, count, Divisor(length), packed + first * length});
  });
}

void CudaDevice::scatter(const float* packed, size_t length, Span<Block> blocks) {
  const std::lock_guard lock(mutex_);
  block_order_.clear();
  for (const Block& block : blocks) block_order_.push_back(&block);
  // Not std::stable_sort, which allocates.
  std::ranges::sort(block_order_, {}, [](const Block* block) {
    return std::tuple(reinterpret_cast<uintptr_t>(block->memory.v), block);
  });
  sorted_blocks_.clear();
  for (const Block* block : block_order_) sorted_blocks_.push_back(*block);

  const auto straddle = [&](const Block& a, const Block& b) {
    return a.memory.v != b.memory.v &&
           Region::of(a.memory.v, length).overlaps(Region::of(b.memory.v, length));
  };
  if (std::ranges::adjacent_find(sorted_blocks_, straddle) != sorted_blocks_.end()) {
    for (const Block& block : blocks) {
      add_move(queue_, {packed + block.position * length, 0, block.memory, 0, length, 1});
    }
    return;
  }
  queue_.stage_in_pieces<Block>(sorted_blocks_, [&](const Block* targets, size_t, size_t count) {
    queue_.add(Scatter{targets, count, Divisor(length), packed});
  });
}

}  // namespace dynet::cuda
