#pragma once

#include "dynet_lite/devices/arena.h"
#include "dynet_lite/devices/trace.h"
#include "dynet_lite/devices/util/error.h"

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
  void fill(float* to, size_t count, float value) override {
    if (count > 0) add(Trace::Fill{to, count, value});
  }
  void move(const Runs& runs) override;
  void run(const Program& program) override;
  void multiply(const Product& product) override { add(product); }
  void select(const Selection& selection, const float* source, float* picked) override {
    add(Trace::Select{selection, const_cast<float*>(source), picked, false});
  }
  void add_selected(const Selection& selection, const float* picked, float* source) override {
    add(Trace::Select{selection, source, const_cast<float*>(picked), true});
  }
  void rank(const Ranking& ranking, const float* x, uint32_t* indices) override {
    add(Trace::Rank{ranking, x, indices});
  }
  void softmax(const Softmax& softmax, float* y) override;
  void convolve(const Convolution& convolution, float* y) override;
  void convolve_gradient(const Convolution& convolution, const float* dy, float* dx,
                         float* dfilter) override;
  void max_pool(const Window& window, const float* x, float* y) override;
  void repeat(const Loop& loop, FunctionRef<void()> body) override;
  void fold_in(const float* draws, size_t count, const uint32_t* step, float* to) override;

  // Only other passes use these.
  void fill_noise(float*, size_t, const Distribution&, const NoiseKey&, uint64_t, size_t) override {
    reject();
  }
  void gather(Span<const float*>, size_t, float*) override { reject(); }
  void scatter(const float*, size_t, Span<Block>) override { reject(); }
  void add_offsets(const Offsets&, float*) override { reject(); }
  void softmax_gradient(const Softmax&, const float*, Output) override { reject(); }
  void max_pool_gradient(const Window&, const float*, const float*, Output) override { reject(); }
  void squared_gradient_norms(Span<UpdateTarget>, double*) override { reject(); }
  void update(Span<Update>) override { reject(); }

  /// The function that the user called, for the steps that follow.
  const char* function = "";

 private:
  [[noreturn]] static void reject() { refuse("it cannot be compiled"); }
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
