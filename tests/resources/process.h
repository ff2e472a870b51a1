#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

namespace dynet::test {

inline size_t resident_bytes() {
  size_t mapped = 0;
  size_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

/// Allows the process `bytes` more of address space and so much CPU time.
inline bool cap_resources(size_t bytes, rlim_t cpu_seconds = 5) {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t total = pages * sysconf(_SC_PAGESIZE) + bytes;
  const rlimit memory{total, total};
  const rlimit seconds{cpu_seconds, cpu_seconds};
  return setrlimit(RLIMIT_AS, &memory) == 0 && setrlimit(RLIMIT_CPU, &seconds) == 0;
}

}  // namespace dynet::test
