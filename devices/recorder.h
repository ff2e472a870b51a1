#pragma once

#include "dynet_lite/devices/executable.h"

namespace dynet::detail {

/// Stands in for the CPU, and appends each primitive to an executable in place of running it. So
/// whatever is written in primitives can be compiled. The arrays must outlive the executable.
class Recorder final : public Device {
 public:
  explicit Recorder(Executable& target);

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
  void multiply_and_run(const Product& product, const Program& epilogue) override;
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

  Executable& executable;

 private:
  template <auto kPrimitive, class... Arguments>
  void record(const Arguments&... arguments) {
    executable.add([&cpu = cpu_, arguments...] { (cpu.*kPrimitive)(arguments...); });
  }
  template <class T>
  Span<T> keep(Span<T> list) {
    return {executable.memory().copy_of(list), list.size()};
  }
  const Program& keep(const Program& program);

  Device& cpu_;
};

}  // namespace dynet::detail
