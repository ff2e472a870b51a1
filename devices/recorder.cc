#include "dynet_lite/devices/recorder.h"

#include <functional>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/devices/update.h"

namespace dynet::detail {

Recorder::Recorder(Executable& target)
    : Device(0, DeviceType::CPU, "CPU"), executable(target), cpu_(host_device()) {}

const Program& Recorder::keep(const Program& program) {
  Program& kept = *executable.memory().create<Program>(program);
  for (size_t i = 0; i < kept.instruction_count; ++i) {
    Instruction& step = kept.instructions[i];
    const bool moves = step.opcode == Opcode::kRead || step.opcode == Opcode::kWrite;
    if (moves && step.layout != nullptr) step.layout = executable.keep(*step.layout);
  }
  return kept;
}

void Recorder::run(const Program& program) {
  if (!cpu_.lower(program, executable)) record<&Device::run>(std::cref(keep(program)));
}

void Recorder::multiply(const Product& product) {
  if (!cpu_.lower(product, executable)) record<&Device::multiply>(product);
}

void Recorder::multiply_and_run(const Product& product, const Program& epilogue) {
  if (cpu_.lower(product, executable)) return run(epilogue);
  record<&Device::multiply_and_run>(product, std::cref(keep(epilogue)));
}

void* Recorder::allocate(size_t bytes, bool shared) { return cpu_.allocate(bytes, shared); }

void Recorder::release(void* memory, size_t bytes, bool shared) {
  cpu_.release(memory, bytes, shared);
}

void Recorder::copy(void* to, const void* from, size_t bytes) {
  record<&Device::copy>(to, from, bytes);
}

void Recorder::fill(float* to, size_t count, float value) {
  record<&Device::fill>(to, count, value);
}

void Recorder::fill_noise(float* to, size_t count, const Distribution& distribution,
                          const NoiseKey& key, uint64_t first, size_t streams) {
  record<&Device::fill_noise>(to, count, distribution, key, first, streams);
}

void Recorder::move(const Runs& runs) { record<&Device::move>(runs); }

void Recorder::gather(Span<const float*> blocks, size_t length, float* packed) {
  record<&Device::gather>(keep(blocks), length, packed);
}

void Recorder::scatter(const float* packed, size_t length, Span<Block> blocks) {
  record<&Device::scatter>(packed, length, keep(blocks));
}

void Recorder::add_offsets(const Offsets& offsets, float* y) {
  record<&Device::add_offsets>(offsets, y);
}

void Recorder::select(const Selection& selection, const float* source, float* picked) {
  record<&Device::select>(selection, source, picked);
}

void Recorder::add_selected(const Selection& selection, const float* picked, float* source) {
  record<&Device::add_selected>(selection, picked, source);
}

void Recorder::rank(const Ranking& ranking, const float* x, uint32_t* indices) {
  record<&Device::rank>(ranking, x, indices);
}

void Recorder::softmax(const Softmax& softmax, float* y) { record<&Device::softmax>(softmax, y); }

void Recorder::softmax_gradient(const Softmax& softmax, const float* dy, Output dx) {
  record<&Device::softmax_gradient>(softmax, dy, dx);
}

void Recorder::convolve(const Convolution& convolution, float* y) {
  record<&Device::convolve>(convolution, y);
}

void Recorder::convolve_gradient(const Convolution& convolution, const float* dy, float* dx,
                                 float* dfilter) {
  record<&Device::convolve_gradient>(convolution, dy, dx, dfilter);
}

void Recorder::max_pool(const Window& window, const float* x, float* y) {
  record<&Device::max_pool>(window, x, y);
}

void Recorder::max_pool_gradient(const Window& window, const float* x, const float* dy, Output dx) {
  record<&Device::max_pool_gradient>(window, x, dy, dx);
}

void Recorder::squared_gradient_norms(Span<UpdateTarget> targets, double* sums) {
  record<&Device::squared_gradient_norms>(keep(targets), sums);
}

void Recorder::update(Span<Update> updates) { record<&Device::update>(keep(updates)); }

void Recorder::repeat(const Loop& loop, FunctionRef<void()> body) {
  const size_t first = executable.size();
  body();
  executable.enclose(first, loop);
}

void Recorder::fold_in(const float* draws, size_t count, const uint32_t* step, float* to) {
  record<&Device::fold_in>(draws, count, step, to);
}

}  // namespace dynet::detail
