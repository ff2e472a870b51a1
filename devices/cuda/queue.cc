#include "dynet_lite/devices/cuda/queue.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "dynet_lite/devices/cuda/check.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet::cuda {
namespace {

constexpr size_t kDataBytes = 2 * Queue::kMostStaged;
constexpr size_t kMostCommands = 8192;
constexpr size_t kStageBytes = kDataBytes + kMostCommands * sizeof(Command);
/// A long step is sent in parts, so that the GPU works while the host records.
constexpr size_t kMostGroups = 128;
/// One block does this many blocks' work in about the time of a launch.
constexpr uint32_t kMostBlocksInOrder = 2;
constexpr size_t kInboxBytes = kItemsPerBlock;
constexpr size_t kMostPrefetchedBytes = size_t{128} << 10;
/// Enough blocks to fill any GPU. Beyond it, each does the work of several.
constexpr uint32_t kLargestGrid = 8192;
constexpr size_t kMostBlocks = size_t{1} << 31;

bool runs_in_order(const Launch& group) {
  return group.has_commands() && group.grid <= kMostBlocksInOrder;
}

cudaStream_t open_stream(int gpu) {
  check(cudaSetDevice(gpu), gpu, "start");
  int has_pools = 0;
  check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, gpu), gpu, "start");
  require<std::runtime_error>(has_pools != 0, "GPU:", gpu,
                              ": its driver has no stream-ordered memory pools; use another GPU");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), gpu, "make a stream");
  return stream;
}

}  // namespace

Queue::Queue(int gpu) : gpu_(gpu), stream_(open_stream(gpu)), launcher_(gpu, stream_) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = gpu;
  check(cudaMemPoolCreate(&pool_, &properties), gpu, "make a memory pool");
  // By default a pool hands its free memory back to the driver at every wait.
  uint64_t kept_bytes = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept_bytes), gpu,
        "make a memory pool");
  device_middle_ = static_cast<std::byte*>(allocate(kStageBytes)) + kDataBytes;
  check(cudaEventCreateWithFlags(&handover_, cudaEventDisableTiming), gpu, "make an event");
  check(cudaMallocHost(&inbox_, kInboxBytes), gpu, "pin host memory");
  check(cudaMallocHost(&prefetched_values_, kMostPrefetchedBytes), gpu, "pin host memory");
  for (Stage& stage : stages_) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, kStageBytes), gpu, "pin host memory");
    stage.memory = static_cast<std::byte*>(memory);
    check(cudaEventCreateWithFlags(&stage.sent, cudaEventDisableTiming), gpu, "make an event");
  }
}

void Queue::activate() const { check(cudaSetDevice(gpu_), gpu_, "be made current"); }

void* Queue::allocate(size_t bytes) {
  if (!released_.empty()) flush();
  activate();
  void* memory = nullptr;
  const auto attempt = [&] {
    return cudaMallocFromPoolAsync(&memory, std::max<size_t>(bytes, 1), pool_, stream_);
  };
  const auto trim = [&] {
    static_cast<void>(cudaGetLastError());
    check(cudaStreamSynchronize(stream_), gpu_, "finish its work");
    check(cudaMemPoolTrimTo(pool_, 0), gpu_, "trim its memory pool");
  };
  cudaError_t status = attempt();
  if (status == cudaErrorMemoryAllocation) {
    // The pool's free pieces may each be too small, and make enough together.
    trim();
    status = attempt();
  }
  // Or the pool could keep what it reserved on the way, from other processes too.
  if (status == cudaErrorMemoryAllocation) trim();
  if (status != cudaSuccess) check(status, gpu_, join("allocate ", bytes, " bytes").c_str());
  return memory;
}

void* Queue::scratch_bytes(size_t bytes) {
  if (bytes <= scratch_size_) return scratch_;
  if (scratch_ != nullptr) release(std::exchange(scratch_, nullptr));
  scratch_size_ = 0;
  const size_t grown = bytes + bytes / 4;
  scratch_ = allocate(grown);
  scratch_size_ = grown;
  return scratch_;
}

std::byte* Queue::pinned_middle() {
  if (!stage_is_free_) check(cudaEventSynchronize(stages_[0].sent), gpu_, "finish its work");
  stage_is_free_ = true;
  return stages_[0].memory + kDataBytes;
}

void Queue::make_room(size_t bytes) {
  if (staged_bytes_ + bytes > kDataBytes) flush();
}

const void* Queue::stage_bytes(const void* data, size_t bytes) {
  const size_t end = staged_bytes_ + divide_up(bytes, 16) * 16;
  require<std::logic_error>(end <= kDataBytes, "GPU: data was staged without room for it");
  std::memcpy(pinned_middle() - end, data, bytes);
  staged_bytes_ = end;
  return device_middle_ - end;
}

void Queue::record(uint32_t kind, size_t blocks, const void* kernel, size_t bytes, bool independent,
                   const Footprint& footprint) {
  if (blocks == 0) return;
  require(blocks <= kMostBlocks, "GPU:", gpu_, ": an array is too large; split it");
  Command& command = reinterpret_cast<Command*>(pinned_middle())[command_count_];
  const bool joins = independent && !groups_.empty() && groups_.back().has_commands() &&
                     groups_.back().kind == kind && groups_.back().grid + blocks <= kMostBlocks;
  if (joins) {
    open_footprint_.cover(footprint);
  } else {
    groups_.push_back({kind, reinterpret_cast<const Command*>(device_middle_) + command_count_});
    open_footprint_ = footprint;
  }
  Launch& group = groups_.back();
  command = {kind, group.grid, static_cast<uint32_t>(blocks), {}};
  std::memcpy(command.arguments, kernel, bytes);
  group.grid += blocks;
  ++group.count;
  if (++command_count_ == kMostCommands || groups_.size() >= kMostGroups) flush();
}

void Queue::add_product(const Gemm& product) {
  if (!launcher_.has_blas()) {
    void* workspace = allocate(Blas::kWorkspaceBytes);
    try {
      launcher_.start_blas(workspace);
    } catch (...) {
      release(workspace);
      throw;
    }
  }
  groups_.push_back({.product = product});
  if (groups_.size() >= kMostGroups) flush();
}

void Queue::add_generated(const Generated& kernel, uint32_t blocks) {
  groups_.push_back({.grid = blocks, .generated = kernel});
  if (groups_.size() >= kMostGroups) flush();
}

void Queue::plan_launches() {
  launches_.clear();
  for (Launch group : groups_) {
    if (!group.has_commands()) {
      launches_.push_back(group);
    } else if (!runs_in_order(group)) {
      // Rounded, so that a graph still fits when a list is a little longer than last time.
      group.grid = std::min(std::bit_ceil(group.grid), kLargestGrid);
      launches_.push_back(group);
    } else if (!launches_.empty() && launches_.back().kind == kInOrder) {
      launches_.back().count += group.count;
    } else {
      launches_.push_back({kInOrder, group.commands, group.count, 1});
    }
  }
  groups_.clear();
}

void Queue::flush() {
  try {
    send();
  } catch (const out_of_memory& error) {
    // Callers answer out_of_memory by trying again with less, as if nothing had been lost.
    fail<std::runtime_error>(error.what(), "; the work that was waiting for the GPU is lost");
  }
}

void Queue::send() {
  // What was recorded is taken first, so that a failure leaves the queue fit for use.
  plan_launches();
  const Prefetched prefetched = std::exchange(prefetched_, {});
  const size_t data_bytes = std::exchange(staged_bytes_, 0);
  const size_t command_bytes = std::exchange(command_count_, 0) * sizeof(Command);
  activate();
  if (data_bytes + command_bytes > 0) {
    check(cudaMemcpyAsync(device_middle_ - data_bytes, pinned_middle() - data_bytes,
                          data_bytes + command_bytes, cudaMemcpyHostToDevice, stream_),
          gpu_, "receive its commands");
    check(cudaEventRecord(stages_[0].sent, stream_), gpu_, "record an event");
    std::swap(stages_[0], stages_[1]);
    stage_is_free_ = false;
  }
  launcher_.issue(launches_);
  prefetched_ = prefetched;
  while (!released_.empty()) {
    void* memory = released_.back();
    released_.pop_back();
    check(cudaFreeAsync(memory, stream_), gpu_, "free memory");
  }
}

void Queue::prefetch(const float* values, size_t count) {
  prefetched_ = {};
  if (count * sizeof(float) > kMostPrefetchedBytes) return;
  add(MoveRuns{{values, 0, {static_cast<float*>(prefetched_values_)}, 0, count, 1}});
  prefetched_ = {values, count * sizeof(float)};
}

void Queue::read(void* host, const void* from, size_t bytes) {
  if (from == prefetched_.from && bytes == prefetched_.bytes) {
    // A hint serves one read, as the values may change after it.
    const Prefetched hint = std::exchange(prefetched_, {});
    if (hint.has_arrived) {
      std::memcpy(host, prefetched_values_, bytes);
      return;
    }
  }
  // Small work is one launch however much there is of it, and that launch can deliver too.
  const bool by_kernel = bytes <= kInboxBytes && !groups_.empty() && runs_in_order(groups_.back());
  if (by_kernel)
    add(CopyBytes{static_cast<std::byte*>(inbox_), static_cast<const std::byte*>(from), bytes});
  flush();
  if (!by_kernel) {
    check(cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, stream_), gpu_,
          "read a value");
  }
  check(cudaStreamSynchronize(stream_), gpu_, "finish its work");
  prefetched_.has_arrived = true;
  if (by_kernel) std::memcpy(host, inbox_, bytes);
}

void Queue::open_pool_to(int peer) {
  if (std::ranges::count(peers_, peer) > 0) return;
  int is_linked = 0;
  check(cudaDeviceCanAccessPeer(&is_linked, peer, gpu_), gpu_, "look for a link to a GPU");
  cudaMemAccessDesc access{};
  access.location.type = cudaMemLocationTypeDevice;
  access.location.id = peer;
  access.flags = cudaMemAccessFlagsProtReadWrite;
  if (is_linked != 0) check(cudaMemPoolSetAccess(pool_, &access, 1), gpu_, "share its memory");
  peers_.push_back(peer);
}

void Queue::receive(void* to, Queue& source, const void* from, size_t bytes) {
  const auto follow = [](Queue& later, Queue& earlier) {
    earlier.flush();
    check(cudaEventRecord(earlier.handover_, earlier.stream_), earlier.gpu_, "record an event");
    later.flush();
    check(cudaStreamWaitEvent(later.stream_, earlier.handover_, 0), later.gpu_, "wait for a GPU");
  };
  open_pool_to(source.gpu_);
  source.open_pool_to(gpu_);
  follow(*this, source);
  check(cudaMemcpyPeerAsync(to, gpu_, from, source.gpu_, bytes, stream_), gpu_, "copy from a GPU");
  follow(source, *this);  // It must not overwrite or free what is still being copied.
}

int Queue::gpu_of(const void* address) const {
  activate();  // Or the query would start GPU 0, which may not be in use.
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), gpu_, "look up an address");
  return attributes.type == cudaMemoryTypeDevice ? attributes.device : -1;
}

}  // namespace dynet::cuda
