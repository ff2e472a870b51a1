#include "dynet_lite/params/formats/pending_saves.h"

#include <pthread.h>

#include <cstdio>
#include <exception>
#include <map>
#include <mutex>
#include <utility>

#include "dynet_lite/devices/system/system.h"

namespace dynet::detail::pending_saves {
namespace {

struct Pending {
  OutputFile* file;
  /// A forked child may read its parent's file, but does not commit it.
  pid_t process;
};

std::mutex mutex;

/// It is never destroyed, as a saver may be a static object.
std::map<std::string, Pending>* by_target = nullptr;

void finish_all(bool succeeded) {
  const std::lock_guard lock(mutex);
  for (const auto& [target, pending] : *by_target) {
    if (pending.process == getpid()) finish(*pending.file, succeeded);
  }
  by_target->clear();
}

/// Null if there is none. The caller holds the mutex.
const Pending* find(const std::string& target) {
  return by_target != nullptr && by_target->contains(target) ? &by_target->at(target) : nullptr;
}

[[maybe_unused]] const int kHeldAcrossForks =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });

}  // namespace

void add(OutputFile& file) {
  const std::lock_guard lock(mutex);
  if (by_target == nullptr) {
    by_target = new std::map<std::string, Pending>;
    os::at_exit(finish_all);
  }
  (*by_target)[file.target()] = {&file, getpid()};
}

bool remove(const OutputFile& file) noexcept {
  const std::lock_guard lock(mutex);
  const Pending* pending = find(file.target());
  if (pending == nullptr || pending->file != &file) return false;
  const bool own = pending->process == getpid();
  by_target->erase(file.target());
  return own;
}

void supersede(const OutputFile& newer) noexcept {
  const std::lock_guard lock(mutex);
  if (by_target != nullptr) by_target->erase(newer.target());
}

void finish(OutputFile& file, bool succeeded) noexcept {
  try {
    if (succeeded) return file.replace_target();
    std::fprintf(stderr, "%s: an error ended the saving; the old file is unchanged\n",
                 file.target().c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "TextFileSaver: %s\n", error.what());
  }
  if (file.is_temporary()) file.roll_back();
}

Descriptor open(const std::string& path) {
  const std::lock_guard lock(mutex);
  const Pending* pending = by_target == nullptr ? nullptr : find(target_of(path));
  return pending != nullptr ? pending->file->duplicate() : Descriptor();
}

void commit(const std::string& path) {
  const std::lock_guard lock(mutex);
  const Pending* pending = find(target_of(path));
  if (pending == nullptr) return;
  OutputFile& file = *pending->file;
  by_target->erase(file.target());
  file.replace_target();
}

}  // namespace dynet::detail::pending_saves
