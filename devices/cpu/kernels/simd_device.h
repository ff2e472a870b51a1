#pragma once

#include "dynet_lite/devices/cpu/host_memory.h"
#include "dynet_lite/devices/functor.h"
#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/devices/scratch.h"
#include "dynet_lite/devices/threads.h"

namespace dynet::cpu::DYNET_ISA {

using namespace detail;

/// The CPU's primitives on one instruction set. Each file of this folder defines a few.
class SimdDevice final : public HostMemoryDevice {
 public:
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
  bool lower(const Program& program, Executable& executable) override;
  bool lower(const Product& product, Executable& executable) override;
  void multiply_lanes(const LaneProduct& lanes) override;
  void pack_lanes(const float* matrices, size_t stride, size_t count, size_t rows, size_t columns,
                  float* to) override;
  void transpose(const float* from, size_t from_stride, size_t rows, size_t columns, float* to,
                 size_t to_stride) override;
};

// What one kernel asks of another. These run on the calling thread.

/// Device::multiply, for a batch of one.
void multiply_here(const Product& product);
/// Device::fill_noise, for one stream.
void noise_run(float* to, size_t count, const Distribution& distribution, const NoiseKey& key,
               uint64_t first);
/// Runs steps `begin` to `end`, counted through all copies, of a program without sums.
void run_part(const Program& program, size_t begin, size_t end);
/// Makes each logistic(a) * b and logistic(a) * tanh(b) one step. The results keep their bits.
void fuse_gates(Program& program);
/// The vector loops of the built-in functors, by Functor::index.
extern const FunctorLoops* const kFunctorLoops;

}  // namespace dynet::cpu::DYNET_ISA
