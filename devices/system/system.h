// What the library needs of the operating system beyond POSIX. Each system has one file in this
// folder that defines all of it.
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace dynet::os {

using CpuSet = std::bitset<1024>;

/// The CPUs that this process may run on, or none if the system does not say.
CpuSet allowed_cpus();

/// The whole CPUs' worth of time that this process is granted, at least 1, or UINT_MAX if it has no
/// quota. The system's files are looked for under `root`.
unsigned cpu_quota(const std::string& root = "/");

/// The CPUs that this process can keep busy: those allowed, or fewer under a quota.
unsigned usable_cpus();

/// The size of a core's second cache, or 0 if the system does not say.
size_t l2_cache_bytes();

/// A hint for memory that starts at a page.
void prefer_huge_pages(void* memory, size_t bytes);

/// Sets private heap memory to 0, in a way that gives its whole pages back to the system.
void zero_lazily(void* memory, size_t bytes);

/// Opens for reading and writing a file in `folder` that vanishes unless it is given a name.
/// Returns its descriptor, or -1 where there are no such files.
int open_unnamed_file(const std::string& folder, mode_t mode);

/// Gives such a file a path that does not exist yet. On failure it returns false and sets errno.
bool name_file(int descriptor, const std::string& path);

/// Whether the path stands for a descriptor of this process, as /dev/stdout does.
bool names_a_descriptor(const std::string& path);

/// Since 1970.
int64_t nanosecond_of_last_write(const struct stat& status);

/// Gives an open file the access list and other extended attributes of the file at `path`, as far
/// as the process may.
void copy_extended_attributes(const std::string& path, int descriptor);

/// Has `exit` call the function, with whether the status is 0.
void at_exit(void (*function)(bool succeeded));

/// Two connected sockets that keep messages apart, and that an exec closes. On failure it returns
/// false and sets errno.
bool open_socket_pair(int (&ends)[2]);

/// Sends at most 64 KiB of the message. If the other side is gone, the next receive says so.
void send_message(int socket, std::string_view message);

/// Empty if the other side is gone.
std::string receive_message(int socket);

}  // namespace dynet::os
