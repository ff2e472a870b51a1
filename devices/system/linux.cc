#include <fcntl.h>
#include <linux/limits.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "dynet_lite/devices/system/system.h"

namespace dynet::os {
namespace {

using Path = std::filesystem::path;

constexpr size_t kLongestMessage = 1 << 16;

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// Version 2 keeps "quota period" in one file and version 1 in two. No quota is "max" or -1.
unsigned quota_of_group(const Path& folder) {
  long quota = 0;
  long period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::clamp<long>(quota / period, 1, UINT_MAX) : UINT_MAX;
}

/// The lines are "number:controllers:group", and that of version 2 names no controller.
Path own_group(const Path& root, bool version_2) {
  std::ifstream lines(root / "proc/self/cgroup");
  std::string number, controllers, group;
  while (getline(lines, number, ':') && getline(lines, controllers, ':') && getline(lines, group)) {
    if (version_2 ? controllers.empty() : lists_cpu(controllers)) return group;
  }
  return {};
}

/// The least quota from the group at `folder` down to the one that is `below` it.
unsigned least_quota(Path folder, const Path& below) {
  unsigned cpus = quota_of_group(folder);
  for (const Path& part : below) {
    if (part == "..") break;
    folder /= part;
    cpus = std::min(cpus, quota_of_group(folder));
  }
  return cpus;
}

std::array<char, 32> path_of_descriptor(int descriptor) {
  std::array<char, 32> path;
  std::snprintf(path.data(), path.size(), "/proc/self/fd/%d", descriptor);
  return path;
}

}  // namespace

CpuSet allowed_cpus() {
  CpuSet cpus;
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return cpus;
  for (size_t cpu = 0; cpu < cpus.size(); ++cpu) cpus[cpu] = CPU_ISSET(cpu, &mask);
  return cpus;
}

unsigned cpu_quota(const std::string& root) {
  unsigned cpus = UINT_MAX;
  std::ifstream mounts(Path(root) / "proc/self/mountinfo");
  for (std::string line; getline(mounts, line);) {
    // A container often mounts its own group as the top one.
    std::string skipped, top_group, mount_point, type, options;
    std::istringstream fields(line);
    fields >> skipped >> skipped >> skipped >> top_group >> mount_point;
    while (fields >> skipped && skipped != "-") continue;
    fields >> type >> skipped >> options;
    const bool version_2 = type == "cgroup2";
    if (!version_2 && !(type == "cgroup" && lists_cpu(options))) continue;
    const Path below = own_group(root, version_2).lexically_relative(top_group);
    cpus = std::min(cpus, least_quota(root / Path(mount_point).relative_path(), below));
  }
  return cpus;
}

unsigned usable_cpus() {
  const CpuSet allowed = allowed_cpus();
  const unsigned cpus = allowed.any() ? allowed.count() : std::thread::hardware_concurrency();
  return std::clamp(cpus, 1U, cpu_quota());
}

size_t l2_cache_bytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  return std::max(0L, sysconf(_SC_LEVEL2_CACHE_SIZE));
#else
  return 0;
#endif
}

void prefer_huge_pages(void* memory, size_t bytes) { madvise(memory, bytes, MADV_HUGEPAGE); }

void zero_lazily(void* memory, size_t bytes) {
  const size_t page = sysconf(_SC_PAGESIZE);
  char* const start = static_cast<char*>(memory);
  const size_t head = std::min(bytes, -reinterpret_cast<uintptr_t>(start) % page);
  size_t dropped = (bytes - head) / page * page;
  // A few pages are not worth their faults, and locked ones cannot be dropped.
  if (dropped < 4 * page || madvise(start + head, dropped, MADV_DONTNEED) != 0) dropped = 0;
  std::fill(start, start + head, 0);
  std::fill(start + head + dropped, start + bytes, 0);
}

int open_unnamed_file(const std::string& folder, mode_t mode) {
  const int descriptor = open(folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
  if (descriptor < 0 || access(path_of_descriptor(descriptor).data(), F_OK) == 0) {
    return descriptor;
  }
  close(descriptor);  // Without /proc it could never be named.
  return -1;
}

bool name_file(int descriptor, const std::string& path) {
  const auto unnamed = path_of_descriptor(descriptor);
  return linkat(AT_FDCWD, unnamed.data(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool names_a_descriptor(const std::string& path) {
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

int64_t nanosecond_of_last_write(const struct stat& status) {
  return status.st_mtim.tv_sec * int64_t{1'000'000'000} + status.st_mtim.tv_nsec;
}

void copy_extended_attributes(const std::string& path, int descriptor) {
  fremovexattr(descriptor, "system.posix_acl_access");  // A new file inherits its folder's.
  std::string names(XATTR_LIST_MAX, '\0');
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t length = listxattr(path.c_str(), names.data(), names.size());
  for (const char* name = names.data(); name - names.data() < length; name += strlen(name) + 1) {
    const ssize_t size = getxattr(path.c_str(), name, value.data(), value.size());
    if (size >= 0) fsetxattr(descriptor, name, value.data(), size, 0);
  }
}

void at_exit(void (*function)(bool)) {
  const auto call = [](int status, void* argument) {
    reinterpret_cast<void (*)(bool)>(argument)(status == 0);
  };
  on_exit(call, reinterpret_cast<void*>(function));
}

bool open_socket_pair(int (&ends)[2]) {
  return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
}

void send_message(int socket, std::string_view message) {
  const size_t size = std::min(message.size(), kLongestMessage);
  while (send(socket, message.data(), size, MSG_NOSIGNAL) < 0 && errno == EINTR) continue;
}

std::string receive_message(int socket) {
  std::string message(kLongestMessage, 0);
  ssize_t size = 0;
  do {
    size = recv(socket, message.data(), message.size(), 0);
  } while (size < 0 && errno == EINTR);
  message.resize(std::max<ssize_t>(size, 0));
  return message;
}

}  // namespace dynet::os
