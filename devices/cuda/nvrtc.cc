#include "dynet_lite/devices/cuda/nvrtc.h"

#include <cuda_runtime_api.h>
#include <nvrtc.h>

#include <algorithm>
#include <vector>

#include "dynet_lite/devices/cuda/shared_library.h"
#include "dynet_lite/devices/util/scope_exit.h"

namespace dynet::cuda {
namespace {

using detail::join;

struct Nvrtc {
  Nvrtc() {
    if (!library.is_loaded()) return;
    library.find(count_capabilities, "nvrtcGetNumSupportedArchs");
    library.find(list_capabilities, "nvrtcGetSupportedArchs");
    library.find(create, "nvrtcCreateProgram");
    library.find(destroy, "nvrtcDestroyProgram");
    library.find(compile, "nvrtcCompileProgram");
    library.find(log_size, "nvrtcGetProgramLogSize");
    library.find(read_log, "nvrtcGetProgramLog");
    library.find(cubin_size, "nvrtcGetCUBINSize");
    library.find(read_cubin, "nvrtcGetCUBIN");
    library.find(describe, "nvrtcGetErrorString");
  }

  void check(nvrtcResult status, const std::string& log = "") const {
    if (status != NVRTC_SUCCESS)
      detail::fail<std::runtime_error>("GPU: cannot compile a scan: ", describe(status), ' ', log);
  }

  bool knows(int capability) const {
    if (!library.is_loaded()) return false;
    int count = 0;
    check(count_capabilities(&count));
    std::vector<int> known(count);
    check(list_capabilities(known.data()));
    return std::ranges::count(known, capability) > 0;
  }

  // All of CUDA 11 from 11.2 on has that name.
  SharedLibrary library{CUDART_VERSION < 12000 ? "libnvrtc.so.11.2"
                                               : join("libnvrtc.so.", CUDART_VERSION / 1000)};
  decltype(&nvrtcGetNumSupportedArchs) count_capabilities{};
  decltype(&nvrtcGetSupportedArchs) list_capabilities{};
  decltype(&nvrtcCreateProgram) create{};
  decltype(&nvrtcDestroyProgram) destroy{};
  decltype(&nvrtcCompileProgram) compile{};
  decltype(&nvrtcGetProgramLogSize) log_size{};
  decltype(&nvrtcGetProgramLog) read_log{};
  decltype(&nvrtcGetCUBINSize) cubin_size{};
  decltype(&nvrtcGetCUBIN) read_cubin{};
  decltype(&nvrtcGetErrorString) describe{};
};

}  // namespace

std::optional<Cubin> compile_cubin(const std::string& source, int capability) {
  static const Nvrtc nvrtc;
  if (!nvrtc.knows(capability)) return std::nullopt;
  nvrtcProgram program = nullptr;
  nvrtc.check(nvrtc.create(&program, source.c_str(), "member.cu", 0, nullptr, nullptr));
  const detail::ScopeExit destroy([&] { static_cast<void>(nvrtc.destroy(&program)); });
  const auto read = [&](const auto& size_of, const auto& copy) {
    size_t size = 0;
    nvrtc.check(size_of(program, &size));
    std::string bytes(size, '\0');
    nvrtc.check(copy(program, bytes.data()));
    return bytes;
  };
  // The arithmetic is the CPU's: nothing fused unasked, and no denormals.
  const std::string target = join("--gpu-architecture=sm_", capability);
  const char* options[] = {target.c_str(), "--fmad=false", "--ftz=true", "--ptxas-options=-v"};
  const nvrtcResult status = nvrtc.compile(program, std::size(options), options);
  const std::string log = read(nvrtc.log_size, nvrtc.read_log);
  nvrtc.check(status, log);
  return Cubin{read(nvrtc.cubin_size, nvrtc.read_cubin), log};
}

}  // namespace dynet::cuda
