#pragma once

// The temporary files of text models that lack some of the old file's entries, and so wait for
// their saver to end. A saver removes its file while it writes, so any thread may use one here.

#include <string>

#include "dynet_lite/params/files/output_file.h"

namespace dynet::detail::pending_saves {

/// Adds a file in place of any other for its path. It is committed if the program exits with 0.
void add(OutputFile& file);
/// Removes a file, and returns whether this process had added it.
bool remove(const OutputFile& file) noexcept;
/// Forgets the pending save to the path that `newer` has just replaced.
void supersede(const OutputFile& newer) noexcept;
/// Commits a removed file if its saver `succeeded`. Nobody is left to catch an exception, so it
/// says on the standard error stream if the old file stays.
void finish(OutputFile& file, bool succeeded) noexcept;

/// The pending save to a path, to read. It is not open if there is none.
Descriptor open(const std::string& path);
/// Commits the pending save to a path, if there is one.
void commit(const std::string& path);

}  // namespace dynet::detail::pending_saves
