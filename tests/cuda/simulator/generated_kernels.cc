// A generated kernel is compiled by NVRTC, to be checked, and by the host's compiler, to be run.
// Each of its threads is a coroutine that runs from one barrier to the next.

#include "dynet_lite/devices/cuda/generated_kernels.h"

#include <dlfcn.h>
#include <ucontext.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "cuda/simulator/races.h"
#include "cuda/simulator/simulator.h"
#include "dynet_lite/devices/cuda/nvrtc.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/float_mode.h"

namespace dynet::cuda {
namespace {

using namespace simulator;
using Kernel = void (*)(const MemberArray*);

/// What CUDA gives a kernel. Shared memory is a static array that each block spoils first.
constexpr const char* kBuiltIns = R"(
#define __global__
#define __device__
#define __launch_bounds__(threads, blocks)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static __attribute__((section("shared")))
extern "C" char __start_shared[], __stop_shared[];
extern "C" char* shared_memory(unsigned long* bytes) {
  *bytes = __stop_shared - __start_shared;
  return __start_shared;
}
struct Position { unsigned x; };
extern "C" Position simulated_thread(), simulated_block();
extern "C" void simulated_barrier();
#define threadIdx simulated_thread()
#define blockIdx simulated_block()
#define __syncthreads simulated_barrier
#define __float_as_uint(x) __builtin_bit_cast(unsigned, x)
#define __uint_as_float(x) __builtin_bit_cast(float, x)
extern "C" float acosf(float), acoshf(float), asinf(float), asinhf(float), atanf(float),
    atanhf(float), cosf(float), coshf(float), erff(float), fabsf(float), floorf(float),
    fmaf(float, float, float), lgammaf(float), powf(float, float), sinf(float), sinhf(float),
    sqrtf(float), tanf(float);
)";

struct Thread {
  std::vector<char> stack = std::vector<char>(size_t{64} << 10);
  ucontext_t context{};
  bool has_ended = false;
};

/// Launches take turns, under the simulator's lock.
struct Running {
  Kernel kernel;
  const MemberArray* arrays;
  uint32_t block = 0, thread = 0;
  std::vector<Thread> threads;
  ucontext_t scheduler{};
}* running = nullptr;

void run_thread() {
  running->kernel(running->arrays);
  running->threads[running->thread].has_ended = true;
}

void run_block(Running& launch) {
  for (Thread& thread : launch.threads) {
    thread.has_ended = false;
    getcontext(&thread.context);
    thread.context.uc_stack = {thread.stack.data(), 0, thread.stack.size()};
    thread.context.uc_link = &launch.scheduler;
    makecontext(&thread.context, run_thread, 0);
  }
  while (!launch.threads[0].has_ended) {
    for (launch.thread = launch.threads.size(); launch.thread-- > 0;) {
      Thread& thread = launch.threads[launch.thread];
      enter_thread(launch.thread, thread.stack.data(), thread.stack.size());
      swapcontext(&launch.scheduler, &thread.context);
      insist(thread.has_ended == launch.threads.back().has_ended, "all threads reach a barrier");
    }
    pass_barrier();
  }
}

void run_grid(void* library, const MemberArray* arrays, uint32_t blocks, uint32_t threads) {
  const detail::FloatModeScope no_denormals;
  size_t bytes = 0;
  char* shared = reinterpret_cast<char* (*)(size_t*)>(dlsym(library, "shared_memory"))(&bytes);
  Running launch{reinterpret_cast<Kernel>(dlsym(library, "member")), arrays, 0, 0,
                 std::vector<Thread>(threads)};
  running = &launch;
  const RaceCheck races;
  for (; launch.block < blocks; ++launch.block) {
    std::fill_n(shared, bytes, '\xFF');
    begin_block(launch.block, shared, bytes);
    run_block(launch);
  }
  running = nullptr;
}

/// Asks the real NVRTC, for an H100.
void insist_that_it_fits(const std::string& source) {
  constexpr int kMostRegisters = 128;
  const std::string log = compile_cubin(source, 90).value_or(Cubin{}).log;
  const size_t used = log.find("Used ");
  insist(used != std::string::npos, "NVRTC is installed, and reports the registers of a kernel");
  insist(std::stoi(log.substr(used + 5)) <= kMostRegisters, "a generated kernel has few registers");
  insist(log.find(" 0 bytes spill stores") != std::string::npos,
         "a generated kernel does not spill");
  insist(log.find("warning") == std::string::npos, "generated source draws no warning");
}

}  // namespace

extern "C" uint32_t simulated_thread() { return running->thread; }
extern "C" uint32_t simulated_block() { return running->block; }
extern "C" void simulated_barrier() {
  swapcontext(&running->threads[running->thread].context, &running->scheduler);
}

void* load_member_kernel(int /*gpu*/, const std::string& source) {
  if (!controls().has_nvrtc) return nullptr;
  ++controls().counts.compilations;
  check_races();
  insist_that_it_fits(source);
  std::string folder = std::filesystem::temp_directory_path() / "kernel-XXXXXX";
  insist(mkdtemp(folder.data()) != nullptr, "the host has a temporary folder");
  std::ofstream(folder + "/member.cc") << kBuiltIns << source;
  const std::string command = detail::join(
      "cd '", folder,
      "' && " HOST_COMPILER " -fPIC -ffp-contract=off -fsanitize=thread -c member.cc && ",
      HOST_COMPILER " -shared member.o -o member.so");
  insist(std::system(command.c_str()) == 0, "generated source compiles");
  void* library = dlopen((folder + "/member.so").c_str(), RTLD_NOW);
  insist(library != nullptr, "a program that loads kernels exports its symbols");
  std::filesystem::remove_all(folder);
  return library;
}

void launch_member_kernel(int /*gpu*/, void* kernel, const MemberArray* arrays, uint32_t members,
                          uint32_t threads, cudaStream_t stream) {
  const cudaError_t status = api_call([&] {
    insist(members > 0 && threads <= 1024, "a grid has blocks of at most 1,024 threads");
    insist(is_on_gpu(arrays, 1), "the list of arrays is on the GPU");
    enqueue(
        stream, [=] { run_grid(kernel, arrays, members, threads); }, controls().counts.generated);
  });
  detail::require<std::runtime_error>(status == cudaSuccess, "GPU: cannot launch a kernel");
}

}  // namespace dynet::cuda
