#pragma once

// The drafts of text models that lack some of the old file's entries, and so wait for their saver
// to end. A saver withdraws its draft while it writes, so any thread may use one that is here.

#include <string>

#include "dynet_lite/params/files/output_file.h"

namespace dynet::detail::waiting_drafts {

/// Takes the place of any other draft for that path. If it is still here when the program exits
/// with status 0, it is published.
void enter(OutputFile& draft);
/// Returns whether it was here.
bool withdraw(const OutputFile& draft) noexcept;
/// Lets go of the draft for that file's path, which a later save has overtaken.
void supersede_by(const OutputFile& file) noexcept;

/// Publishes a draft that has been withdrawn, if its saver `ended_well`. Nobody is left to catch an
/// exception, so it says on the standard error stream if the old file stays.
void settle(OutputFile& draft, bool ended_well) noexcept;

/// The draft for a path, to read. It is not open if there is none.
Descriptor open(const std::string& path);
/// Publishes the draft for a path, if there is one.
void publish(const std::string& path);

}  // namespace dynet::detail::waiting_drafts
