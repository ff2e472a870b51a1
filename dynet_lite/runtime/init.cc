#include "dynet_lite/runtime/init.h"

#include <random>

#include "dynet_lite/devices/gpus.h"
#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/devices/noise/user_engine.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/engine/workspace_pool.h"
#include "dynet_lite/params/storage.h"

namespace dynet {

namespace {

using detail::require;

Device* open_gpu(size_t ordinal) {
  const std::vector<Device*>& substitutes = detail::substitute_gpus();
  const size_t count = substitutes.empty() ? detail::gpu_count() : substitutes.size();
  if (count == 0) {
    detail::fail<std::runtime_error>(
        "initialize: a GPU was asked for, but there is none: ", detail::why_no_gpu(),
        ", or leave out --dynet-gpus and --dynet-devices");
  }
  require<std::runtime_error>(ordinal < count, "initialize: there is no GPU:", ordinal,
                              "; ask for GPU:0 to GPU:", count - 1);
  return substitutes.empty() ? &detail::gpu_device(static_cast<int>(ordinal))
                             : substitutes[ordinal];
}

std::vector<Device*> open_gpus(const DynetParams& params) {
  std::vector<Device*> gpus;
  for (size_t i = 0; i < params.gpu_mask.size(); ++i) {
    if (params.gpu_mask[i] != 0) gpus.push_back(open_gpu(i));
  }
  require(gpus.empty() || params.requested_gpus < 0 || params.requested_gpus == std::ssize(gpus),
          "initialize: --dynet-gpus asks for ", params.requested_gpus,
          " GPUs but --dynet-devices names ", gpus.size(), "; give only one of the two");
  while (std::ssize(gpus) < params.requested_gpus) gpus.push_back(open_gpu(gpus.size()));
  return gpus;
}

void apply_settings(const DynetParams& params) {
  const L2WeightDecay decay(params.weight_decay);
  get_device_manager()->use_gpus(open_gpus(params));
  detail::set_thread_count(params.threads);
  default_weight_decay_lambda = decay.get_lambda();
  autobatch_flag = params.autobatch;
  profiling_flag = params.profiling;
  detail::share_parameters = params.shared_parameters;
}

}  // namespace

void initialize(DynetParams& params) {
  apply_settings(params);
  while (params.random_seed == 0) params.random_seed = std::random_device()();
  reset_rng(params.random_seed);
}

void initialize(int& argc, char**& argv, bool shared_parameters) {
  DynetParams params = extract_dynet_params(argc, argv, shared_parameters);
  initialize(params);
}

void cleanup() {
  detail::release_idle_workspaces();
  apply_settings(DynetParams());
}

void reset_rng(unsigned seed) {
  rndeng->seed(seed);
  detail::set_noise_seed(seed);
}

}  // namespace dynet
