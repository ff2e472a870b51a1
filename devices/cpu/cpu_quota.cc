#include "dynet_lite/devices/cpu/cpu_quota.h"

#include <sched.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <fstream>
#include <thread>

namespace dynet::cpu {
namespace {

unsigned cpus_in_affinity() {
#ifdef __linux__
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

/// Version 2 keeps "quota period" in one file and version 1 in two. No quota is "max" or -1.
unsigned cpus_in_quota(const std::filesystem::path& group) {
  long quota = 0;
  long period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::max(1L, quota / period) : UINT_MAX;
}

/// The process's version 2 group, relative to the root.
std::filesystem::path own_group() {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::/")) return line.substr(4);
  }
  return {};
}

}  // namespace

unsigned usable_cpus(const std::string& cgroup_root) {
  std::filesystem::path group = cgroup_root;
  unsigned cpus = std::min(cpus_in_affinity(), cpus_in_quota(group));
  for (const std::filesystem::path& part : own_group()) {
    group /= part;
    cpus = std::min(cpus, cpus_in_quota(group));
  }
  return cpus;
}

}  // namespace dynet::cpu
