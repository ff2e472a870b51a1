#pragma once

// Kernels that are compiled while the program runs, by NVRTC.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <string>

namespace dynet::cuda {

struct MemberArray;

/// The kernel `member` of a source, on a GPU that is current. It lasts as long as the process, and
/// is null if there is no cubin or the driver is too old for it.
void* load_member_kernel(int gpu, const std::string& source);

void launch_member_kernel(int gpu, void* kernel, const MemberArray* arrays, uint32_t members,
                          uint32_t threads, cudaStream_t stream);

}  // namespace dynet::cuda
