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
  void check(nvrtcResult status, const std::string& log = "") const {
    if (status != NVRTC_SUCCESS)
      detail::fail<std::runtime_error>("GPU: cannot compile a scan: ", describe(status), ' ', log);
  }

  bool knows(int capability) const {
    int count = 0;
    check(count_capabilities(&count));
    std::vector<int> known(count);
    check(list_capabilities(known.data()));
    return std::ranges::count(known, capability) > 0;
  }

  const SharedLibrary& library;
  decltype(&nvrtcGetNumSupportedArchs) count_capabilities =
      library.find("nvrtcGetNumSupportedArchs");
  decltype(&nvrtcGetSupportedArchs) list_capabilities = library.find("nvrtcGetSupportedArchs");
  decltype(&nvrtcCreateProgram) create = library.find("nvrtcCreateProgram");
  decltype(&nvrtcDestroyProgram) destroy = library.find("nvrtcDestroyProgram");
  decltype(&nvrtcCompileProgram) compile = library.find("nvrtcCompileProgram");
  decltype(&nvrtcGetProgramLogSize) log_size = library.find("nvrtcGetProgramLogSize");
  decltype(&nvrtcGetProgramLog) read_log = library.find("nvrtcGetProgramLog");
  decltype(&nvrtcGetCUBINSize) cubin_size = library.find("nvrtcGetCUBINSize");
  decltype(&nvrtcGetCUBIN) read_cubin = library.find("nvrtcGetCUBIN");
  decltype(&nvrtcGetErrorString) describe = library.find("nvrtcGetErrorString");
};

}  // namespace

std::optional<Cubin> compile_cubin(const std::string& source, int capability) {
  // All of CUDA 11 from 11.2 on has that name.
  static const SharedLibrary library(
      CUDART_VERSION < 12000 ? "libnvrtc.so.11.2" : join("libnvrtc.so.", CUDART_VERSION / 1000));
  if (!library.is_loaded()) return std::nullopt;
  static const Nvrtc nvrtc{library};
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
