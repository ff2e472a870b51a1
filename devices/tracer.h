#pragma once

#include "dynet_lite/devices/arena.h"
#include "dynet_lite/devices/trace.h"

namespace dynet::detail {

/// Stands in for the CPU, and appends each primitive to a trace in place of running it. It writes
/// softmax, convolution and pooling in simpler ones. It is for a forward pass of one node at a
/// time, and throws an OpFailure for any primitive that only other passes use.
class Tracer final : public Device {
 public:
  explicit Tracer(Trace& target);

  void* allocate(size_t bytes, bool shared) override;
  void release(void* memory, size_t bytes, bool shared) override;
  void copy(void* to, const void* from, size_t bytes) override;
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
  void softmax(const Softmax& softmax, float* y) override;
  void softmax_gradient(const Softmax& softmax, const float* dy, Output dx) override;
  void convolve(const Convolution& convolution, float* y) override;
  void convolve_gradient(const Convolution& convolution, const float* dy, float* dx,
                         float* dfilter) override;
  void max_pool(const Window& window, const float* x, float* y) override;
  void max_pool_gradient(const Window& window, const float* x, const float* dy, Output dx) override;
  void squared_gradient_norms(Span<UpdateTarget> targets, double* sums) override;
  void update(Span<Update> updates) override;
  void repeat(const Loop& loop, FunctionRef<void()> body) override;
  void fold_in(const float* draws, size_t count, const uint32_t* step, float* to) override;

  /// The function that the user called, for the steps that follow.
  const char* function = "";

 private:
  void add(const Trace::Primitive& primitive) { trace_.steps.push_back({primitive, function}); }
  /// A new array of one value.
  float* filled(size_t count, float value);
  /// Writes the largest along the middle axis of {inner, extent, outer}, or a NaN.
  void take_largest(const float* x, size_t inner, size_t extent, size_t outer, float* largest);
  /// The images amid enough zeros for every window.
  const float* padded(const Window& window, const float* x);

  Trace& trace_;
  Arena memory_;
};

}  // namespace dynet::detail
