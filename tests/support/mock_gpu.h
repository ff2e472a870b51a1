#pragma once

#include <atomic>
#include <cstdint>

#include "dynet_lite/devices/device.h"

namespace dynet::test {

/// A GPU for the code above the seam. The CPU's kernels compute for it, but its addresses carry a
/// tag: the host faults on them, and its primitives abort on any address that is not its own.
class MockGpu final : public Device {
 public:
  /// "GPU:0" or "GPU:1". They are never destroyed.
  static MockGpu& get(int ordinal);

  void* allocate(size_t bytes, bool shared) override;
  void release(void* memory, size_t bytes, bool shared) override;
  void copy(void* to, const void* from, size_t bytes) override;
  void fill(float* to, size_t count, float value) override;
  void fill_noise(float* to, size_t count, const detail::Distribution& distribution,
                  const detail::NoiseKey& key, uint64_t first, size_t streams) override;
  void move(const detail::Runs& runs) override;
  void gather(Span<const float*> blocks, size_t length, float* packed) override;
  void scatter(const float* packed, size_t length, Span<detail::Block> blocks) override;
  void run(const detail::Program& program) override;
  void multiply(const detail::Product& product) override;
  void add_offsets(const detail::Offsets& offsets, float* y) override;
  void select(const detail::Selection& selection, const float* source, float* picked) override;
  void add_selected(const detail::Selection& selection, const float* picked,
                    float* source) override;
  void rank(const detail::Ranking& ranking, const float* x, uint32_t* indices) override;
  void rank_pairs(const detail::PairRanking& ranking, float* advantages) override;
  void softmax(const detail::Softmax& softmax, float* y) override;
  void softmax_gradient(const detail::Softmax& softmax, const float* dy,
                        detail::Output dx) override;
  void convolve(const detail::Convolution& convolution, float* y) override;
  void convolve_gradient(const detail::Convolution& convolution, const float* dy, float* dx,
                         float* dfilter) override;
  void max_pool(const detail::Window& window, const float* x, float* y) override;
  void max_pool_gradient(const detail::Window& window, const float* x, const float* dy,
                         detail::Output dx) override;
  void squared_gradient_norms(Span<detail::UpdateTarget> targets, double* sums) override;
  void update(Span<detail::Update> updates) override;

  /// What a real GPU would pay for.
  struct Counts {
    /// The times that the host waited for a result.
    std::atomic<size_t> reads{0};
    std::atomic<size_t> bytes_read{0};
    std::atomic<size_t> bytes_written{0};
    /// Primitives and copies.
    std::atomic<size_t> launches{0};
  } counts;
  void reset_counts();
  /// A larger allocation throws out_of_memory.
  size_t largest_allocation = SIZE_MAX;

 private:
  MockGpu(int ordinal, const char* device_name);

  /// The CPU, for one more launch.
  Device& launch();
  bool owns(const void* address) const;
  /// What the CPU's kernels take in the place of an address, or of a struct that holds some.
  template <class T>
  T* real(T* address) const;
  detail::Output real(detail::Output output) const;
  detail::Selection real(detail::Selection selection) const;
  detail::Softmax real(detail::Softmax softmax) const;
  detail::Convolution real(detail::Convolution convolution) const;
  detail::UpdateTarget real(detail::UpdateTarget target) const;

  uintptr_t tag_;
};

}  // namespace dynet::test
