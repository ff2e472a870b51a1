#pragma once

#include <cuda_runtime_api.h>

#include <cstring>
#include <vector>

#include "dynet_lite/devices/cuda/footprint.h"
#include "dynet_lite/devices/cuda/kernels/command.h"
#include "dynet_lite/devices/cuda/launcher.h"
#include "dynet_lite/devices/util/span.h"

namespace dynet::cuda {

/// The stream and the memory pool of one GPU. Work is recorded into pinned memory, and sent with
/// one copy when a value is read or enough has built up. All takes effect in the order of the
/// calls. One thread at a time may use it. It lasts as long as the process.
class Queue {
 public:
  /// The most that one command may stage.
  static constexpr size_t kMostStaged = size_t{2} << 20;

  explicit Queue(int gpu);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  void* allocate(size_t bytes);
  /// Makes no CUDA call, so it is safe in a destructor and while the process exits.
  void release(void* memory) {
    if (memory == prefetched_.from) prefetched_ = {};
    released_.push_back(memory);
  }
  /// Memory that is good for all commands added until the next call.
  template <class T>
  T* scratch(size_t count) {
    return static_cast<T*>(scratch_bytes(count * sizeof(T)));
  }

  /// Call it before staging the data of a command, which must not be sent without it. Each array
  /// takes its size rounded up to 16 bytes.
  void make_room(size_t bytes);
  /// Copies host data for the next command to read, and returns where that will find it.
  template <class T>
  const T* stage(Span<T> items) {
    const size_t bytes = items.size() * sizeof(T);  // NOLINT(bugprone-sizeof-expression)
    return static_cast<const T*>(stage_bytes(items.data(), bytes));
  }
  /// Stages a list in as few pieces as fit, and calls visit(piece, first item, count) on each.
  template <class T, class Visit>
  void stage_in_pieces(Span<T> items, const Visit& visit) {
    constexpr size_t kItemBytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
    constexpr size_t kMost = kMostStaged / kItemBytes;
    for (size_t first = 0; first < items.size(); first += kMost) {
      const size_t count = smaller(kMost, items.size() - first);
      make_room(count * kItemBytes);
      visit(stage<T>({items.data() + first, count}), first, count);
    }
  }

  /// Each array is staged below the one before.
  size_t staged_bytes() const { return staged_bytes_; }

  /// The kernel shares a launch with those just before it, if they are of its kind and the
  /// footprints show no dependence.
  template <class Kernel>
  void add(const Kernel& kernel, const Footprint& footprint = Footprint::unknown()) {
    record(kernel, !footprint.depends_on(open_footprint_), footprint);
  }
  /// For a kernel that is `independent` of all since the last that had blocks and was not.
  template <class Kernel>
  void add_beside(const Kernel& kernel, bool independent) {
    record(kernel, independent, Footprint::unknown());
  }
  void add_product(const Gemm& product);
  void add_generated(const Generated& kernel, uint32_t blocks);

  /// Has the values sent to the host after all work so far, where `read` will find them.
  void prefetch(const float* values, size_t count);
  /// Waits for all work so far, unless these are the prefetched bytes and they have arrived.
  void read(void* host, const void* from, size_t bytes);
  /// Copies from another GPU, without waiting.
  void receive(void* to, Queue& source, const void* from, size_t bytes);
  int gpu() const { return gpu_; }
  /// Makes its GPU the calling thread's current one.
  void activate() const;
  /// The GPU that holds this address, or -1 for host memory. Any thread may ask at any time.
  int gpu_of(const void* address) const;

 private:
  /// Pinned memory, and the event after which the GPU no longer reads it.
  struct Stage {
    std::byte* memory = nullptr;
    cudaEvent_t sent = nullptr;
  };

  struct Prefetched {
    const void* from = nullptr;
    size_t bytes = 0;
    bool has_arrived = false;
  };

  template <class Kernel>
  void record(const Kernel& kernel, bool independent, const Footprint& footprint) {
    static_assert(std::is_trivially_copyable_v<Kernel> &&
                  sizeof kernel <= sizeof Command::arguments);
    record(AllKernels::kind_of<Kernel>(), blocks_of(kernel), &kernel, sizeof kernel, independent,
           footprint);
  }
  void record(uint32_t kind, size_t blocks, const void* kernel, size_t bytes, bool independent,
              const Footprint& footprint);
  const void* stage_bytes(const void* data, size_t bytes);
  void* scratch_bytes(size_t bytes);
  /// The pinned memory at which data ends and commands begin, once it is free to be written.
  std::byte* pinned_middle();
  void plan_launches();
  void send();
  void flush();
  /// Lets another GPU reach this one's memory directly, if the two are linked.
  void open_pool_to(int peer);

  const int gpu_;
  cudaStream_t const stream_;
  Launcher launcher_;
  cudaMemPool_t pool_ = nullptr;
  cudaEvent_t handover_ = nullptr;
  std::vector<int> peers_;
  std::vector<void*> released_;
  void* scratch_ = nullptr;
  size_t scratch_size_ = 0;

  /// The host fills one while the GPU copies the other. Data grows down from the middle and
  /// commands up, so that they make one copy and yet no list's length moves a command.
  Stage stages_[2];
  bool stage_is_free_ = true;
  /// Pinned memory that a kernel can write a small result to.
  void* inbox_ = nullptr;
  Prefetched prefetched_;
  /// Pinned too.
  void* prefetched_values_ = nullptr;
  std::byte* device_middle_ = nullptr;
  size_t staged_bytes_ = 0;
  uint32_t command_count_ = 0;
  /// Independent commands of one kind, with a `grid` of all their blocks, or a product.
  std::vector<Launch> groups_;
  Footprint open_footprint_ = Footprint::unknown();
  std::vector<Launch> launches_;
};

}  // namespace dynet::cuda
