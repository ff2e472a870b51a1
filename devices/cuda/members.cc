// A trace as one kernel for a whole population.

#include "dynet_lite/devices/cuda/cuda_device.h"
#include "dynet_lite/devices/cuda/member_source.h"

namespace dynet::cuda {

class CudaDevice::GeneratedKernel final : public MemberKernel {
 public:
  GeneratedKernel(CudaDevice& device, const Trace& trace, void* kernel, uint32_t threads)
      : device_(device), trace_(trace), kernel_(kernel), threads_(threads) {}

  void run(size_t members, Span<Input> inputs, float* out) override {
    arrays_.clear();
    for (size_t i = 0; i < inputs.size(); ++i)
      arrays_.push_back({inputs[i].values, inputs[i].varies ? trace_.inputs[i].size() : 0});
    arrays_.push_back({out, trace_.outputs[0].size()});
    const std::lock_guard lock(device_.mutex_);
    Queue& queue = device_.queue_;
    queue.make_room(arrays_.size() * sizeof(MemberArray));
    queue.add_generated({kernel_, queue.stage<MemberArray>(arrays_), threads_}, members);
  }

 private:
  CudaDevice& device_;
  const Trace& trace_;
  void* const kernel_;
  const uint32_t threads_;
  std::vector<MemberArray> arrays_;
};

std::unique_ptr<MemberKernel> CudaDevice::compile(const Trace& trace) {
  const std::optional<MemberSource> source = member_source(trace);
  if (!source) return nullptr;
  const std::lock_guard lock(mutex_);
  void*& kernel = generated_kernels_[source->text];
  queue_.activate();
  if (kernel == nullptr) kernel = load_member_kernel(queue_.gpu(), source->text);
  if (kernel != nullptr)
    return std::make_unique<GeneratedKernel>(*this, trace, kernel, source->threads);
  generated_kernels_.erase(source->text);
  return nullptr;
}

}  // namespace dynet::cuda
