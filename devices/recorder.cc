#include "dynet_lite/devices/recorder.h"

#include <functional>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/program.h"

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

void Recorder::repeat(const Loop& loop, FunctionRef<void()> body) {
  const size_t first = executable.size();
  body();
  executable.enclose(first, loop);
}

}  // namespace dynet::detail
