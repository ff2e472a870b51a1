#include "cuda/simulator/races.h"

#include <algorithm>
#include <array>
#include <memory>
#include <unordered_map>

#include "cuda/simulator/simulator.h"

namespace dynet::simulator {
namespace {

constexpr uint32_t kSeveral = UINT32_MAX;

/// Who has read a word in this launch, or written it.
struct Access {
  uint32_t launch = 0, block = 0, barriers = 0, thread = 0;
};

struct History {
  Access read, written;
};

struct Page {
  static constexpr uintptr_t kWords = 1024;
  std::array<History, kWords> words;
};

struct Range {
  bool holds(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(first) < bytes;
  }

  const void* first = nullptr;
  size_t bytes = 0;
};

struct Detector {
  History& history_of(uintptr_t word) {
    const uintptr_t number = word / Page::kWords;
    auto& [known, page] = recent[number % recent.size()];
    if (known != number) page = &pages[known = number];
    return page->words[word % Page::kWords];
  }

  bool races_with(const Access& other, bool is_shared) const {
    if (other.launch != now.launch) return false;
    if (other.block != now.block) return !is_shared;
    return other.barriers == now.barriers && (other.thread != now.thread || now.thread == kSeveral);
  }

  void note(uintptr_t word, bool writes, bool is_shared) {
    History& history = history_of(word);
    insist(
        !races_with(history.written, is_shared) && !(writes && races_with(history.read, is_shared)),
        "no two threads use one element at a time, unless both read it");
    Access& last = writes ? history.written : history.read;
    Access next = now;
    if (!writes && races_with(last, is_shared))
      (last.block != now.block ? next.block : next.thread) = kSeveral;
    last = next;
  }

  Access now;
  Range shared, launch_stack, thread_stack;
  std::unordered_map<uintptr_t, Page> pages;
  std::array<std::pair<uintptr_t, Page*>, 64> recent{};
};

Detector* detector = nullptr;
thread_local bool is_in_launch = false;

void note_access(const void* address, size_t bytes, bool writes) {
  if (!is_in_launch) return;
  const auto first = reinterpret_cast<uintptr_t>(address);
  const bool is_shared = detector->shared.holds(address);
  const bool is_on_stack =
      detector->launch_stack.holds(address) || detector->thread_stack.holds(address);
  // Only copies of unaligned bytes make smaller accesses, each to a byte of its own.
  if ((is_on_stack && !is_shared) || bytes < 4) return;
  is_in_launch = false;  // The linker may have given the detector instrumented library code.
  for (uintptr_t word = first / 4; word < (first + bytes) / 4; ++word)
    detector->note(word, writes, is_shared);
  is_in_launch = true;
}

}  // namespace

void check_races() {
  static auto* const instance = new Detector;
  detector = instance;
}

RaceCheck::RaceCheck() {
  constexpr size_t kMostPages = 4096;
  if (detector == nullptr) return;
  if (detector->pages.size() > kMostPages) *detector = {};
  ++detector->now.launch;
  constexpr size_t kReach = size_t{128} << 10;
  detector->launch_stack = {static_cast<char*>(__builtin_frame_address(0)) - kReach, 2 * kReach};
}

RaceCheck::~RaceCheck() { is_in_launch = false; }

void begin_block(uint32_t block, const void* shared, size_t bytes) {
  if (detector == nullptr) return;
  detector->now.block = block;
  detector->shared = {shared, bytes};
  pass_barrier();
  is_in_launch = true;
}

void enter_thread(uint32_t thread, const void* stack, size_t bytes) {
  if (detector == nullptr) return;
  detector->now.thread = thread;
  detector->thread_stack = {stack, bytes};
}

void pass_barrier() {
  if (detector == nullptr) return;
  ++detector->now.barriers;
  detector->now.thread = kSeveral;
}

}  // namespace dynet::simulator

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
#pragma GCC diagnostic push
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wreserved-identifier"
#endif
extern "C" {
using dynet::simulator::note_access;

#define DEFINE_ACCESSES(kind, bytes)                                                     \
  void __tsan_##kind##read##bytes(void* address) { note_access(address, bytes, false); } \
  void __tsan_##kind##write##bytes(void* address) { note_access(address, bytes, true); }
DEFINE_ACCESSES(, 1)
DEFINE_ACCESSES(, 2)
DEFINE_ACCESSES(, 4)
DEFINE_ACCESSES(, 8)
DEFINE_ACCESSES(, 16)
DEFINE_ACCESSES(unaligned_, 4)
DEFINE_ACCESSES(unaligned_, 8)
DEFINE_ACCESSES(unaligned_, 16)

void __tsan_read_range(void* address, size_t bytes) { note_access(address, bytes, false); }
void __tsan_write_range(void* address, size_t bytes) { note_access(address, bytes, true); }
void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
}
#pragma GCC diagnostic pop
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
