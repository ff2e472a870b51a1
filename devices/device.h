#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "dynet_lite/devices/primitives.h"
#include "dynet_lite/devices/util/function_ref.h"
#include "dynet_lite/devices/util/span.h"

namespace dynet {

namespace detail {
class Executable;
class MemberKernel;
class Trace;
struct Distribution;
struct Loop;
struct NoiseKey;
struct Program;
struct Update;
struct UpdateTarget;
}  // namespace detail

/// The kind of processor that a Device is.
enum class DeviceType { CPU, GPU };

/// Memory, and the primitives in which every op and trainer is written. Pointers are to the
/// device's memory unless said otherwise. Any thread may call any of them.
class Device {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device();

  /// Aligned to 64 bytes. `shared` memory stays common to a process and those it forks.
  /// Throws out_of_memory.
  virtual void* allocate(size_t bytes, bool shared) = 0;
  /// Frees what `allocate` gave for the same arguments.
  virtual void release(void* memory, size_t bytes, bool shared) = 0;
  /// Either side may be host memory; for a GPU, `from` may also be another GPU's.
  virtual void copy(void* to, const void* from, size_t bytes) = 0;
  /// A hint that the host will copy these values as they are now. If a GPU is waited for meanwhile,
  /// that copy needs no wait of its own. Only the latest hint counts.
  virtual void prefetch(const float* values, size_t count);

  /// Sets `count` floats to one value.
  virtual void fill(float* to, size_t count, float value) = 0;
  /// Elements first to first + count of the key's stream and of the next ones, side by side.
  virtual void fill_noise(float* to, size_t count, const detail::Distribution& distribution,
                          const detail::NoiseKey& key, uint64_t first, size_t streams) = 0;

  virtual void move(const detail::Runs& runs) = 0;
  /// Packs blocks side by side. The list is in host memory.
  virtual void gather(Span<const float*> blocks, size_t length, float* packed) = 0;
  /// Unpacks blocks, in order. The list is in host memory.
  virtual void scatter(const float* packed, size_t length, Span<detail::Block> blocks) = 0;

  /// Elementwise arithmetic, with broadcasts, slices, noise and sums.
  virtual void run(const detail::Program& program) = 0;
  virtual void multiply(const detail::Product& product) = 0;
  /// A product, then a program without sums whose step i reads no other element of the result than
  /// element i. So a device may run it on each part of the result as that is finished.
  virtual void multiply_and_run(const detail::Product& product, const detail::Program& epilogue);
  virtual void add_offsets(const detail::Offsets& offsets, float* y) = 0;

  virtual void select(const detail::Selection& selection, const float* source, float* picked) = 0;
  /// Adds each picked value to the place that select reads it from.
  virtual void add_selected(const detail::Selection& selection, const float* picked,
                            float* source) = 0;
  /// Writes {inner, k, outer} indices.
  virtual void rank(const detail::Ranking& ranking, const float* x, uint32_t* indices) = 0;

  /// For a GPU, so that it need not wait for the host to rank a population: writes, for each pair,
  /// the scale times its first member's utility less its second's.
  virtual void rank_pairs(const detail::PairRanking& ranking, float* advantages);

  virtual void softmax(const detail::Softmax& softmax, float* y) = 0;
  virtual void softmax_gradient(const detail::Softmax& softmax, const float* dy,
                                detail::Output dx) = 0;

  virtual void convolve(const detail::Convolution& convolution, float* y) = 0;
  /// Adds to each of the gradients that is not null.
  virtual void convolve_gradient(const detail::Convolution& convolution, const float* dy, float* dx,
                                 float* dfilter) = 0;
  virtual void max_pool(const detail::Window& window, const float* x, float* y) = 0;
  virtual void max_pool_gradient(const detail::Window& window, const float* x, const float* dy,
                                 detail::Output dx) = 0;

  /// The sum of the squares of each target's gradient. The list and the sums are in host memory.
  virtual void squared_gradient_norms(Span<detail::UpdateTarget> targets, double* sums) = 0;
  /// The sum of the squares of one target's gradient.
  double squared_gradient_norm(const detail::UpdateTarget& target);
  /// Optimizer steps on targets that do not overlap, each in one pass: it scales the gradient,
  /// applies the rule, decays the weights and clears the gradient. The list is in host memory.
  virtual void update(Span<detail::Update> updates) = 0;

  /// Runs the primitives that `body` gives this device, once for each step of a loop.
  virtual void repeat(const detail::Loop& loop, FunctionRef<void()> body);
  /// Copies `count` Draws, each with the key that it has at a step of a loop. All is host memory.
  virtual void fold_in(const float* draws, size_t count, const uint32_t* step, float* to);
  /// A kernel that runs a trace for each member of a population, or null if the device can make
  /// none. The trace has one output and no constants, and must outlive the kernel.
  virtual std::unique_ptr<detail::MemberKernel> compile(const detail::Trace& trace);

  /// Appends the kernels that `run` or `multiply` would choose to an executable. Returns false, and
  /// appends nothing, where choosing them takes no time worth saving.
  virtual bool lower(const detail::Program& program, detail::Executable& executable);
  virtual bool lower(const detail::Product& product, detail::Executable& executable);

  /// Its number and its kind.
  const int device_id;
  const DeviceType type;
  /// "CPU" or "GPU:0".
  const std::string name;

 protected:
  Device(int id, DeviceType kind, const char* device_name);
};

}  // namespace dynet
