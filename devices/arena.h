#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#ifdef DYNET_LITE_GUARD_ARENAS
#include <sanitizer/asan_interface.h>
#endif

#include "dynet_lite/devices/buffer.h"

namespace dynet::detail {

/// A pool that hands out memory by bumping a pointer and grows on demand. What it has handed out
/// never moves, and no destructor is run.
class Arena {
 public:
  /// A level to come back to.
  struct Mark {
    size_t chunk = 0;
    size_t used = 0;
  };

#ifdef DYNET_LITE_GUARD_ARENAS
  static constexpr bool kHasGuards = true;
#else
  static constexpr bool kHasGuards = false;
#endif

  explicit Arena(Device& device) : device_(&device) {}

  /// Anything as long as a cache line starts on one.
  void* allocate(size_t bytes) {
#ifdef DYNET_LITE_GUARD_ARENAS  // AddressSanitizer sees an overrun into the poisoned gap.
    if (device_->type != DeviceType::CPU) return bump(bytes);
    auto* block = static_cast<std::byte*>(bump(bytes + kCacheLine));
    ASAN_UNPOISON_MEMORY_REGION(block, bytes);
    ASAN_POISON_MEMORY_REGION(block + bytes, kCacheLine);
    return block;
#else
    return bump(bytes);
#endif
  }

  float* floats(size_t count) { return static_cast<float*>(allocate(count * sizeof(float))); }

  template <class T, class... Arguments>
  T* create(Arguments&&... arguments) {
    static_assert(std::is_trivially_destructible_v<T>);
    return new (allocate(sizeof(T))) T(std::forward<Arguments>(arguments)...);
  }

  /// For an arena in host memory.
  template <class T>
  T* copy_of(Span<T> items) {
    const size_t bytes = items.size() * sizeof(T);  // NOLINT(bugprone-sizeof-expression)
    void* memory = allocate(bytes);
    if (bytes > 0) std::memcpy(memory, items.data(), bytes);
    return static_cast<T*>(memory);
  }

  Mark mark() const { return level_; }
  /// Takes back all that was handed out since the mark, and the memory stays readable. Or, unless
  /// `trim` has come between, goes forward to a level that it has had before.
  void rewind(Mark mark) {
    if (used() > peak_) peak_ = used();
    if (mark.chunk != level_.chunk) enter(mark.chunk);
    level_ = mark;
  }
  void reset() { rewind({}); }
  /// Bytes up to the present level, gaps included.
  size_t used() const { return below_ + level_.used; }
  /// The most that `used` has been since the last call.
  size_t take_peak() { return std::max(used(), std::exchange(peak_, 0)); }
  /// Frees the chunks that hold nothing.
  void trim();
  /// Lets AddressSanitizer pass any use of its memory, which a recording makes without asking.
  void drop_guards();
  /// Whether an address lies in one of its chunks.
  bool owns(const void* address) const;

 private:
  static constexpr size_t kCacheLine = 64;

  void* bump(size_t bytes) {
    const size_t alignment = bytes >= kCacheLine ? kCacheLine : alignof(std::max_align_t);
    const size_t start = (level_.used + alignment - 1) & ~(alignment - 1);
    if (start + bytes > capacity_) return allocate_in_next_chunk(bytes);
    level_.used = start + bytes;
    return base_ + start;
  }
  void* allocate_in_next_chunk(size_t bytes);
  void add_chunk(size_t least_bytes);
  void enter(size_t chunk);

  Device* device_;
  std::vector<Buffer> chunks_;
  Mark level_;
  std::byte* base_ = nullptr;
  size_t capacity_ = 0;
  /// The bytes of the chunks before the present one.
  size_t below_ = 0;
  size_t peak_ = 0;
};

/// Rewinds an arena at the end of a scope.
class ArenaScope {
 public:
  explicit ArenaScope(Arena& arena) : arena_(arena), mark_(arena.mark()) {}
  ArenaScope(const ArenaScope&) = delete;
  ArenaScope& operator=(const ArenaScope&) = delete;
  ~ArenaScope() { arena_.rewind(mark_); }

 private:
  Arena& arena_;
  Arena::Mark mark_;
};

}  // namespace dynet::detail
