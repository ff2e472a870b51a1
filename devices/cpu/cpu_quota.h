#pragma once

#include <string>

namespace dynet::cpu {

/// The CPUs that this process may keep busy: those of its affinity mask, or fewer if a control
/// group under `cgroup_root` sets a quota.
unsigned usable_cpus(const std::string& cgroup_root = "/sys/fs/cgroup");

}  // namespace dynet::cpu
