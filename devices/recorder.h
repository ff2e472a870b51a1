#pragma once

#include "dynet_lite/devices/executable.h"
#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/devices/update.h"

namespace dynet::detail {

/// Stands in for the CPU, and appends each primitive to an executable in place of running it. So
/// whatever is written in primitives can be compiled. The arrays must outlive the executable.
class Recorder final : public Device {
 public:
  explicit Recorder(Executable& target);

  void run(const Program& program) override;
  void multiply(const Product& product) override;
  void multiply_and_run(const Product& product, const Program& epilogue) override;
  void repeat(const Loop& loop, FunctionRef<void()> body) override;

  void* allocate(size_t bytes, bool shared) override { return cpu_.allocate(bytes, shared); }
  void release(void* memory, size_t bytes, bool shared) override {
    cpu_.release(memory, bytes, shared);
  }

  void copy(void* to, const void* from, size_t bytes) override {
    record<&Device::copy>(to, from, bytes);
  }
  void fill(float* to, size_t count, float value) override {
    record<&Device::fill>(to, count, value);
  }
  void fill_noise(float* to, size_t count, const Distribution& distribution, const NoiseKey& key,
                  uint64_t first, size_t streams) override {
    record<&Device::fill_noise>(to, count, distribution, key, first, streams);
  }
  void move(const Runs& runs) override { record<&Device::move>(runs); }
  void gather(Span<const float*> blocks, size_t length, float* packed) override {
    record<&Device::gather>(keep(blocks), length, packed);
  }
  void scatter(const float* packed, size_t length, Span<Block> blocks) override {
    record<&Device::scatter>(packed, length, keep(blocks));
  }
  void add_offsets(const Offsets& offsets, float* y) override {
    record<&Device::add_offsets>(offsets, y);
  }
  void select(const Selection& selection, const float* source, float* picked) override {
    record<&Device::select>(selection, source, picked);
  }
  void add_selected(const Selection& selection, const float* picked, float* source) override {
    record<&Device::add_selected>(selection, picked, source);
  }
  void rank(const Ranking& ranking, const float* x, uint32_t* indices) override {
    record<&Device::rank>(ranking, x, indices);
  }
  void softmax(const Softmax& softmax, float* y) override { record<&Device::softmax>(softmax, y); }
  void softmax_gradient(const Softmax& softmax, const float* dy, Output dx) override {
    record<&Device::softmax_gradient>(softmax, dy, dx);
  }
  void convolve(const Convolution& convolution, float* y) override {
    record<&Device::convolve>(convolution, y);
  }
  void convolve_gradient(const Convolution& convolution, const float* dy, float* dx,
                         float* dfilter) override {
    record<&Device::convolve_gradient>(convolution, dy, dx, dfilter);
  }
  void max_pool(const Window& window, const float* x, float* y) override {
    record<&Device::max_pool>(window, x, y);
  }
  void max_pool_gradient(const Window& window, const float* x, const float* dy,
                         Output dx) override {
    record<&Device::max_pool_gradient>(window, x, dy, dx);
  }
  void squared_gradient_norms(Span<UpdateTarget> targets, double* sums) override {
    record<&Device::squared_gradient_norms>(keep(targets), sums);
  }
  void update(Span<Update> updates) override { record<&Device::update>(keep(updates)); }
  void fold_in(const float* draws, size_t count, const uint32_t* step, float* to) override {
    record<&Device::fold_in>(draws, count, step, to);
  }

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
