#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "cuda/simulator/simulator.h"

using Work = std::function<void()>;

// The runtime's handles point to these, which its header leaves undefined.
struct CUgraph_st {
  std::vector<Work> nodes;
};
struct CUstream_st {
  int gpu;
  std::deque<Work> waiting = {};
  uint64_t done = 0;
  std::optional<CUgraph_st> capture = {};
  std::thread::id capturing_thread = {};
};
struct CUevent_st {
  int gpu;
  cudaStream_t stream = nullptr;
  uint64_t position = 0;
};
struct CUgraphExec_st {
  int gpu;
  CUgraph_st graph;
  size_t running = 0;
};
struct CUmemPoolHandle_st {
  int gpu;
};

namespace dynet::simulator {
namespace {

constexpr int kGpus = 2;
constexpr int kPinned = -1;

/// It ends just before a page that is never mapped.
struct Allocation {
  int gpu;
  size_t bytes;
  std::byte* pages;
  size_t page_bytes;
  /// The host has asked for that, and the stream has yet to get there.
  bool freed = false;
};

struct State {
  std::recursive_mutex mutex;
  Controls controls;
  std::map<const std::byte*, Allocation> allocations;
  /// Freed memory counts until its stream gets that far.
  size_t bytes_in_use[kGpus] = {};
  bool hides_memory = false;
  int openings[kGpus] = {};
  /// Whether each GPU's pool is open to the other.
  bool is_shared[kGpus] = {};
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}

thread_local int current_gpu = 0;
thread_local cudaError_t last_error = cudaSuccess;

const size_t& page_size() {
  static const auto size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return size;
}

Allocation* allocation_at(const void* first, size_t bytes) {
  const auto* address = static_cast<const std::byte*>(first);
  auto found = state().allocations.upper_bound(address);
  if (found == state().allocations.begin()) return nullptr;
  --found;
  const auto offset = static_cast<size_t>(address - found->first);
  if (offset >= found->second.bytes) return nullptr;
  insist(bytes <= found->second.bytes - offset, "a copy or a product stays within its allocation");
  return &found->second;
}

bool lies_on(int gpu, const void* first, size_t bytes) {
  const Allocation* allocation = allocation_at(first, bytes);
  return allocation != nullptr && allocation->gpu == gpu && !allocation->freed;
}

/// Not cuBLAS's workspace and the like, which would take most of the time.
bool is_hidden(size_t bytes) { return state().hides_memory && bytes < (size_t{16} << 20); }

void* map_memory(int gpu, size_t bytes) {
  const size_t padded = (bytes + 63) / 64 * 64;
  const size_t page_bytes = (padded + page_size() - 1) / page_size() * page_size();
  auto* pages = static_cast<std::byte*>(
      mmap(nullptr, page_bytes + page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  insist(mprotect(pages, page_bytes, PROT_READ | PROT_WRITE) == 0, "the host has enough memory");
  std::memset(pages, 0xFF, page_bytes);
  if (gpu != kPinned && is_hidden(bytes)) mprotect(pages, page_bytes, PROT_NONE);
  std::byte* first = pages + page_bytes - padded;
  state().allocations[first] = {gpu, bytes, pages, page_bytes};
  return first;
}

/// Hidden memory can be touched only while one of these exists.
class Opening {
 public:
  explicit Opening(int gpu) : gpu_(gpu) {
    if (state().openings[gpu_]++ == 0) protect(PROT_READ | PROT_WRITE);
  }
  ~Opening() {
    if (--state().openings[gpu_] == 0) protect(PROT_NONE);
  }

 private:
  void protect(int access) const {
    for (const auto& [first, allocation] : state().allocations) {
      if (allocation.gpu == gpu_ && is_hidden(allocation.bytes))
        mprotect(allocation.pages, allocation.page_bytes, access);
    }
  }

  int gpu_;
};

uint64_t end_of(cudaStream_t stream) { return stream->done + stream->waiting.size(); }

void run_until(cudaStream_t stream, uint64_t position) {
  if (stream == nullptr || stream->done >= position) return;
  const Opening opening(stream->gpu);
  while (stream->done < position) {
    const Work work = std::move(stream->waiting.front());
    stream->waiting.pop_front();
    ++stream->done;
    work();
  }
}

/// For work that this library never puts in a graph.
void append(cudaStream_t stream, Work work) {
  insist(stream->gpu == current_gpu, "the stream's GPU is current");
  insist(!stream->capture, "only launches are captured");
  stream->waiting.push_back(std::move(work));
}

}  // namespace

Controls& controls() { return state().controls; }

void hide_gpu_memory() { state().hides_memory = true; }

void insist(bool rule_holds, const char* rule) {
  if (rule_holds) return;
  std::fprintf(stderr, "CUDA simulator: a call broke the rule that %s\n", rule);
  std::abort();
}

bool is_on_gpu(const void* first, size_t bytes) { return lies_on(current_gpu, first, bytes); }

bool is_capturing(cudaStream_t stream) { return stream->capture.has_value(); }

cudaError_t api_call(const std::function<void()>& call) {
  const std::lock_guard lock(state().mutex);
  if (controls().calls_until_failure > 0 && --controls().calls_until_failure == 0) {
    return last_error = controls().failure;
  }
  call();
  return cudaSuccess;
}

void enqueue(cudaStream_t stream, Work work, size_t& count) {
  if (stream->capture) {
    insist(stream->gpu == current_gpu, "the stream's GPU is current");
    return stream->capture->nodes.push_back(std::move(work));
  }
  append(stream, std::move(work));
  ++count;
}

}  // namespace dynet::simulator

using namespace dynet::simulator;

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "simulated failure";
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaGetDeviceCount(int* count) {
  return api_call([&] { *count = kGpus; });
}

cudaError_t cudaSetDevice(int device) {
  insist(device >= 0 && device < kGpus, "the GPU exists");
  return api_call([&] { current_gpu = device; });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  insist(attribute == cudaDevAttrMemoryPoolsSupported, "the simulator knows the attribute");
  return api_call([&] { *value = 1; });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return api_call([&] { *stream = new CUstream_st{current_gpu}; });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  // A wait that fails has still waited: what it reports is the failure of some work.
  const std::lock_guard lock(state().mutex);
  insist(!stream->capture, "a capturing stream is not waited for");
  run_until(stream, end_of(stream));
  return api_call([] { ++controls().counts.waits; });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return api_call([&] { *event = new CUevent_st{current_gpu}; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return api_call([&] {
    insist(event->gpu == stream->gpu, "an event is recorded on its own GPU");
    append(stream, [] {});
    *event = {event->gpu, stream, end_of(stream)};
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return api_call([&] { run_until(event->stream, event->position); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return api_call(
      [&] { append(stream, [then = *event] { run_until(then.stream, then.position); }); });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  insist(properties->allocType == cudaMemAllocationTypePinned &&
             properties->location.type == cudaMemLocationTypeDevice,
         "a pool is of pinned memory on a GPU");
  return api_call([&] { *pool = new CUmemPoolHandle_st{properties->location.id}; });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr attribute,
                                    void* /*value*/) {
  insist(attribute == cudaMemPoolAttrReleaseThreshold, "the simulator knows the attribute");
  return api_call([] {});
}

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return api_call([&] { *can_access = device != peer ? 1 : 0; });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* list, size_t count) {
  insist(count == 1 && list->location.type == cudaMemLocationTypeDevice &&
             list->location.id != pool->gpu && list->flags == cudaMemAccessFlagsProtReadWrite,
         "a pool is opened to another GPU, for reading and writing");
  return api_call([&] { state().is_shared[pool->gpu] = true; });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t /*pool*/, size_t /*kept*/) {
  return api_call([] {});
}

cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  const std::lock_guard lock(state().mutex);
  size_t& in_use = state().bytes_in_use[pool->gpu];
  if (bytes > controls().memory_bytes || in_use + bytes > controls().memory_bytes) {
    return last_error = cudaErrorMemoryAllocation;
  }
  return api_call([&] {
    append(stream, [] {});
    in_use += bytes;
    *memory = map_memory(pool->gpu, bytes);
  });
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  return api_call([&] {
    const auto found = state().allocations.find(static_cast<std::byte*>(memory));
    insist(found != state().allocations.end() && !found->second.freed, "memory is freed once");
    found->second.freed = true;
    append(stream, [found] {
      munmap(found->second.pages, found->second.page_bytes + page_size());
      state().bytes_in_use[found->second.gpu] -= found->second.bytes;
      state().allocations.erase(found);
    });
  });
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  return api_call([&] { *memory = map_memory(kPinned, bytes); });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  return api_call([&] {
    *attributes = {};
    const Allocation* allocation = allocation_at(address, 0);
    if (allocation == nullptr) return;
    insist(!allocation->freed, "freed memory is not looked up");
    attributes->type = allocation->gpu == kPinned ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    attributes->device = allocation->gpu;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return api_call([&] {
    if (kind == cudaMemcpyHostToDevice) {
      insist(lies_on(kPinned, from, bytes) && is_on_gpu(to, bytes),
             "uploads are from pinned memory");
      ++controls().counts.uploads;
    } else {
      insist(kind == cudaMemcpyDeviceToHost && is_on_gpu(from, bytes) &&
                 allocation_at(to, 0) == nullptr,
             "the kind of a copy fits its pointers");
    }
    append(stream, [=] { std::memcpy(to, from, bytes); });
  });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_gpu, const void* from, int from_gpu, size_t bytes,
                                cudaStream_t stream) {
  return api_call([&] {
    insist(lies_on(to_gpu, to, bytes) && lies_on(from_gpu, from, bytes), "peers are named rightly");
    insist(state().is_shared[to_gpu] && state().is_shared[from_gpu], "linked pools are opened");
    append(stream, [=] {
      const Opening source(from_gpu);
      std::memcpy(to, from, bytes);
    });
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return api_call([&] {
    insist(!stream->capture, "captures do not nest");
    stream->capture.emplace();
    stream->capturing_thread = std::this_thread::get_id();
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  // It ends even if it fails.
  const std::lock_guard lock(state().mutex);
  insist(stream->capture && stream->capturing_thread == std::this_thread::get_id(),
         "a capture is ended by the thread that began it");
  const CUgraph_st captured = std::exchange(stream->capture, std::nullopt).value_or(CUgraph_st{});
  return api_call([&] { *graph = new CUgraph_st(captured); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* runnable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return api_call([&] {
    *runnable = new CUgraphExec_st{current_gpu, *graph};
    ++controls().counts.graphs_made;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return api_call([] {});
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable) {
  return api_call([&] {
    insist(runnable->running == 0, "a graph outlives its launches");
    delete runnable;
    ++controls().counts.graphs_destroyed;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream) {
  return api_call([&] {
    insist(runnable->gpu == stream->gpu, "a graph runs on its own GPU");
    ++runnable->running;
    append(stream, [runnable] {
      for (const Work& node : runnable->graph.nodes) node();
      --runnable->running;
    });
    ++controls().counts.graph_launches;
  });
}
