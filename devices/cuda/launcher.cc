#include "dynet_lite/devices/cuda/launcher.h"

#include <algorithm>
#include <utility>

#include "dynet_lite/devices/cuda/check.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet::cuda {
namespace {

constexpr size_t kShortestGraph = 3;
/// A graph costs several times its launches to make. By this use, too, every kernel in it has been
/// loaded, which should not happen during a capture.
constexpr uint64_t kUseThatCaptures = 3;

}  // namespace

void Launcher::issue(const std::vector<Launch>& launches) {
  if (launches.size() < kShortestGraph) return issue_each(launches);
  Known& known = remember(launches);
  if (known.uses == kUseThatCaptures) known.graph = capture(launches);
  if (known.graph == nullptr) return issue_each(launches);
  check(cudaGraphLaunch(known.graph, stream_), gpu_, "launch a graph");
}

void Launcher::issue_each(const std::vector<Launch>& launches) const {
  for (const auto& [kind, commands, count, grid, product, generated] : launches) {
    if (product && blas_) {
      blas_->multiply(*product);
    } else if (generated) {
      launch_member_kernel(gpu_, generated->kernel, generated->arrays, grid, generated->threads,
                           stream_);
    } else {
      check(launch(kind, commands, count, grid, stream_), gpu_, "launch a kernel");
    }
  }
}

Launcher::Known& Launcher::remember(const std::vector<Launch>& launches) {
  auto known = std::ranges::find(known_, launches, &Known::launches);
  if (known == known_.end()) {
    known = std::ranges::min_element(known_, {}, &Known::last_use);
    if (known->graph != nullptr) {
      check(cudaStreamSynchronize(stream_), gpu_, "finish its work");  // It may still be running.
      check(cudaGraphExecDestroy(std::exchange(known->graph, nullptr)), gpu_, "free a graph");
    }
    known->launches = launches;
    known->uses = 0;
  }
  known->last_use = ++clock_;
  ++known->uses;
  return *known;
}

cudaGraphExec_t Launcher::capture(const std::vector<Launch>& launches) const {
  cudaGraph_t graph = nullptr;
  // This mode leaves other threads free to use CUDA meanwhile.
  check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal), gpu_, "begin a graph");
  try {
    issue_each(launches);
  } catch (...) {
    // The stream must leave the capture, and the first error is the one to report.
    if (cudaStreamEndCapture(stream_, &graph) == cudaSuccess)
      static_cast<void>(cudaGraphDestroy(graph));
    throw;
  }
  check(cudaStreamEndCapture(stream_, &graph), gpu_, "end a graph");
  cudaGraphExec_t runnable = nullptr;
  const cudaError_t status = cudaGraphInstantiateWithFlags(&runnable, graph, 0);
  check(cudaGraphDestroy(graph), gpu_, "free a graph");
  try {
    check(status, gpu_, "prepare a graph");
  } catch (const out_of_memory&) {
    return nullptr;
  }
  return runnable;
}

}  // namespace dynet::cuda
