#include "dynet_lite/params/formats/waiting_drafts.h"

#include <pthread.h>

#include <cstdio>
#include <exception>
#include <map>
#include <mutex>
#include <utility>

#include "dynet_lite/devices/system/system.h"

namespace dynet::detail::waiting_drafts {
namespace {

struct Waiting {
  OutputFile* draft;
  /// A forked child may read its parent's draft, but does not publish it.
  pid_t process;
};

std::mutex mutex;

/// By target. It is never destroyed, as a saver may be a static object.
std::map<std::string, Waiting>* drafts = nullptr;

void settle_all(bool ended_well) {
  const std::lock_guard lock(mutex);
  for (const auto& [target, waiting] : *drafts) {
    if (waiting.process == getpid()) settle(*waiting.draft, ended_well);
  }
  drafts->clear();
}

/// Null if there is none. The caller holds the mutex.
const Waiting* find(const std::string& target) {
  return drafts != nullptr && drafts->contains(target) ? &drafts->at(target) : nullptr;
}

[[maybe_unused]] const int kHeldAcrossForks =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });

}  // namespace

void enter(OutputFile& draft) {
  const std::lock_guard lock(mutex);
  if (drafts == nullptr) {
    drafts = new std::map<std::string, Waiting>;
    os::at_exit(settle_all);
  }
  (*drafts)[draft.target()] = {&draft, getpid()};
}

bool withdraw(const OutputFile& draft) noexcept {
  const std::lock_guard lock(mutex);
  const Waiting* waiting = find(draft.target());
  if (waiting == nullptr || waiting->draft != &draft) return false;
  const bool own = waiting->process == getpid();
  drafts->erase(draft.target());
  return own;
}

void supersede_by(const OutputFile& file) noexcept {
  const std::lock_guard lock(mutex);
  if (drafts != nullptr) drafts->erase(file.target());
}

void settle(OutputFile& draft, bool ended_well) noexcept {
  try {
    if (ended_well) return draft.publish();
    std::fprintf(stderr, "%s: an error ended the saving; the old file is unchanged\n",
                 draft.target().c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "TextFileSaver: %s\n", error.what());
  }
  if (draft.is_draft()) draft.undo();
}

Descriptor open(const std::string& path) {
  const std::lock_guard lock(mutex);
  const Waiting* waiting = drafts == nullptr ? nullptr : find(target_of(path));
  return waiting != nullptr ? waiting->draft->duplicate() : Descriptor();
}

void publish(const std::string& path) {
  const std::lock_guard lock(mutex);
  const Waiting* waiting = find(target_of(path));
  if (waiting == nullptr) return;
  OutputFile& draft = *waiting->draft;
  drafts->erase(draft.target());
  draft.publish();
}

}  // namespace dynet::detail::waiting_drafts
