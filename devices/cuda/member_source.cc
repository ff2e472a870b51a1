#include "dynet_lite/devices/cuda/member_source.h"

#include <algorithm>

#include "dynet_lite/devices/source/trace_writer.h"

namespace dynet::cuda {

using detail::join;
using detail::Trace;

namespace {

using Role = Trace::Array::Role;

/// What any GPU gives a block unasked.
constexpr size_t kSharedFloats = (size_t{48} << 10) / sizeof(float);

constexpr const char* kPreamble =
    "typedef int int32_t;\n"
    "typedef unsigned uint32_t;\n"
    "typedef unsigned long long uint64_t;\n"
    "#define INFINITY __uint_as_float(0x7F800000u)\n"
    "#define NAN __uint_as_float(0x7FC00000u)\n"
    "struct MemberArray {\n"
    "  float* values;\n"
    "  uint64_t stride;\n"
    "};\n\n";

/// Temporaries lie in shared memory, and so do as many of the smaller inputs as fit.
std::optional<Trace::Placement> place_in_shared_memory(const Trace& trace) {
  for (size_t largest = kSharedFloats; largest > 0; largest /= 2) {
    const auto is_shared = [&](const Trace::Array& array) {
      return array.role == Role::kTemporary || (array.role == Role::kInput && array.size < largest);
    };
    Trace::Placement placement = trace.place(is_shared, 4);
    if (placement.size <= kSharedFloats) return placement;
  }
  return std::nullopt;
}

/// Whole warps, enough for a result each of the widest product.
uint32_t threads_for(const Trace& trace) {
  size_t results = 1;
  for (const Trace::Step& step : trace.steps) {
    if (const auto* product = std::get_if<detail::Product>(&step.primitive))
      results = std::max(results, product->m * product->n * product->batch);
  }
  return std::min<size_t>((results + 31) / 32 * 32, 256);
}

class KernelWriter final : public source::TraceWriter {
 public:
  KernelWriter(const Trace& trace, const Trace::Placement& placement, source::Code& code,
               uint32_t threads)
      : TraceWriter(trace, source::Language::kCuda, code, threads),
        placement_(placement),
        argument_of_(trace.arrays.size()) {
    // That allows 128 registers. With no number of blocks, NVRTC spills to stay well below.
    code.open("extern \"C\" __global__ void __launch_bounds__(", threads, ", ", 512 / threads,
              ") member(const MemberArray* arrays)");
    code.line("__shared__ __align__(16) float work[", std::max<size_t>(placement.size, 1), "];");
    for (size_t i = 0; i <= trace.inputs.size(); ++i) {
      const bool is_input = i < trace.inputs.size();
      if (is_input && !trace.reads_input(i)) continue;
      const Span<float> values = is_input ? trace.inputs[i] : trace.outputs[0];
      const size_t array = trace.locate(values.data()).array;
      argument_of_[array] = i;
      code.line("float* const array", i, " = arrays[", i, "].values + blockIdx.x * arrays[", i,
                "].stride;");
      if (placement.offsets[array] == Trace::Placement::kElsewhere) continue;
      code.line("for (int32_t i = threadIdx.x; i < ", values.size(), "; i += ", threads, ") work[",
                placement.offsets[array], " + i] = array", i, "[i];");
    }
    code.line("__syncthreads();");
  }

 private:
  std::string element(size_t array, const source::Index& index,
                      const std::string& /*row*/) override {
    const size_t offset = placement_.offsets[array];
    if (offset != Trace::Placement::kElsewhere)
      return join("work[", index.plus(offset).text(), ']');
    return join("array", argument_of_[array], '[', index.text(), ']');
  }

  const Trace::Placement& placement_;
  std::vector<size_t> argument_of_;
};

}  // namespace

std::optional<MemberSource> member_source(const Trace& trace) {
  const std::optional<Trace::Placement> placement = place_in_shared_memory(trace);
  if (!placement) return std::nullopt;
  const uint32_t threads = threads_for(trace);
  source::Code code;
  try {
    KernelWriter(trace, *placement, code, threads).write_steps();
  } catch (const detail::OpFailure&) {
    return std::nullopt;
  }
  code.close();
  const std::string helpers =
      source::helpers_for(code.text, source::Language::kCuda, source::kAllNoiseKinds);
  return MemberSource{kPreamble + source::with_prefix(helpers + code.text, "member_"), threads};
}

}  // namespace dynet::cuda
