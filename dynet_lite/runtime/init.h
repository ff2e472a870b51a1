#pragma once

#include <string>
#include <vector>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/graph/flags.h"
#include "dynet_lite/params/weight_decay.h"

namespace dynet {

/// The library's settings. Most have a flag, which is named here.
struct DynetParams {
  /// --dynet-seed. 0 stands for a random one.
  unsigned random_seed = 0;
  /// --dynet-mem. Has no effect: memory grows as needed.
  std::string mem_descriptor = "512";
  /// --dynet-weight-decay: the λ of new collections.
  float weight_decay = 0;
  /// --dynet-autobatch.
  int autobatch = 1;
  /// --dynet-profiling.
  int profiling = 0;
  /// --dynet-threads. 0 stands for all the CPUs that the process may use.
  unsigned threads = 0;
  /// Whether forked processes share the weights of new parameters.
  bool shared_parameters = false;

  /// --dynet-gpus: use the first so many GPUs. The first GPU in use is the default device.
  bool ngpus_requested = false;
  int requested_gpus = -1;
  /// --dynet-devices or --dynet-gpu-ids. Element i of the mask is nonzero if it names GPU i. The
  /// CPU can always be used, whether it is named or not.
  bool ids_requested = false;
  bool cpu_requested = false;
  std::vector<int> gpu_mask = std::vector<int>(256);
};

/// Reads the --dynet- flags and removes them from the arguments. Throws on one that is unknown or
/// malformed, and then removes none.
DynetParams extract_dynet_params(int& argc, char**& argv, bool shared_parameters = false);

/// Applies the settings, and writes back the seed if it was chosen at random. The library works
/// without this call, on the defaults.
void initialize(DynetParams& params);
/// Reads the --dynet- flags, removes them from the arguments, and applies them.
void initialize(int& argc, char**& argv, bool shared_parameters = false);

/// Goes back to the default settings. It also frees the memory that is kept for later graphs.
void cleanup();

/// Restarts `rndeng` and every thread's noise from a seed.
void reset_rng(unsigned seed);

}  // namespace dynet
