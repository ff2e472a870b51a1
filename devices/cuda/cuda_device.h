#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "dynet_lite/devices/cuda/queue.h"
#include "dynet_lite/devices/device.h"

namespace dynet::cuda {

/// The primitives on one GPU. Each records commands and returns; only reading a value waits.
class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int gpu);

  void* allocate(size_t bytes, bool shared) override;
  void release(void* memory, size_t bytes, bool shared) override;
  void copy(void* to, const void* from, size_t bytes) override;
  void prefetch(const float* values, size_t count) override;
  void fill(float* to, size_t count, float value) override;
  void fill_noise(float* to, size_t count, const Distribution& distribution, const NoiseKey& key,
                  uint64_t first, size_t streams) override;
  void move(const Runs& runs) override;
  void gather(Span<const float*> blocks, size_t length, float* packed) override;
  void scatter(const float* packed, size_t length, Span<Block> blocks) override;
  void run(const Program& program) override;
  void multiply(const Product& product) override;
  void add_offsets(const Offsets& offsets, float* y) override;
  void select(const Selection& selection, const float* source, float* picked) override;
  void add_selected(const Selection& selection, const float* picked, float* source) override;
  void rank(const Ranking& ranking, const float* x, uint32_t* indices) override;
  void rank_pairs(const PairRanking& ranking, float* advantages) override;
  void softmax(const Softmax& softmax, float* y) override;
  void softmax_gradient(const Softmax& softmax, const float* dy, Output dx) override;
  void convolve(const Convolution& convolution, float* y) override;
  void convolve_gradient(const Convolution& convolution, const float* dy, float* dx,
                         float* dfilter) override;
  void max_pool(const Window& window, const float* x, float* y) override;
  void max_pool_gradient(const Window& window, const float* x, const float* dy, Output dx) override;
  void squared_gradient_norms(Span<UpdateTarget> targets, double* sums) override;
  void update(Span<Update> updates) override;
  std::unique_ptr<MemberKernel> compile(const Trace& trace) override;

 private:
  class GeneratedKernel;

  template <class Kernel>
  void add(const Kernel& kernel, const Footprint& footprint = Footprint::unknown()) {
    const std::lock_guard lock(mutex_);
    queue_.add(kernel, footprint);
  }

  /// Guards all below. A primitive holds it throughout, so that the scratch is its own.
  std::mutex mutex_;
  Queue queue_;
  /// By their source.
  std::map<std::string, void*> generated_kernels_;
  // Kept between calls for their memory.
  std::vector<const Block*> block_order_;
  std::vector<Block> sorted_blocks_;
  std::vector<double> block_sums_;
};

/// Device::move, for a queue whose device is locked.
void add_move(Queue& queue, const Runs& runs);

}  // namespace dynet::cuda
