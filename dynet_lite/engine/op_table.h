#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <vector>

#include "dynet_lite/devices/arena.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// How to make an op: its type and settings as plain words, which are also its identity.
template <class OpType, class... Settings>
class Recipe {
 public:
  explicit Recipe(const Settings&... settings) {
    uint64_t* next = words_;
    pack(next, &make);
    (pack(next, settings), ...);
  }
  Span<uint64_t> words() const { return {words_, std::size(words_)}; }

 private:
  template <class T>
  static constexpr size_t kWords = (sizeof(T) + 7) / 8;  // NOLINT(bugprone-sizeof-expression)

  template <class T>
  static void pack(uint64_t*& next, const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    // Through whole words, since a load that spans a narrow store would stall on it.
    uint64_t words[kWords<T>] = {};
    std::memcpy(words, &value, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    for (size_t i = 0; i < kWords<T>; ++i) next[i] = words[i];
    next += kWords<T>;
  }
  template <class T>
  static T unpack(const uint64_t*& next) {
    T value;
    std::memcpy(static_cast<void*>(&value), next, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    next += kWords<T>;
    return value;
  }
  static Op* make(Arena& arena, [[maybe_unused]] const uint64_t* settings) {
    static_assert(std::is_trivially_destructible_v<OpType>);
    // Braces, because they unpack from left to right.
    return new (arena.allocate(sizeof(OpType))) OpType{unpack<Settings>(settings)...};
  }

  uint64_t words_[(1 + ... + kWords<Settings>)];
};

/// The ops and shapes that a workspace's graphs have used. Adding a node of a kind seen before
/// costs one lookup, and checks no shape again. Entries are compared whole, not by their hash.
class OpTable {
 public:
  /// A state to come back to.
  struct Mark {
    size_t entries = 0, ops = 0;
    Arena::Mark memory;
  };

  /// The op of that recipe on arguments of those shapes. Throws if they do not fit it.
  /// Inlined, so that its loops have a length that the compiler knows.
  [[gnu::always_inline]] const Op& find(Span<uint64_t> recipe, Span<const Shape*> arguments) {
    const uint64_t hash = hash_of(recipe, arguments);
    const void* found = lookup(hash, recipe, arguments);
    return found != nullptr ? *static_cast<const Op*>(found) : make(hash, recipe, arguments);
  }
  /// The LeafOp OpType(settings...).
  template <class OpType, class... Settings>
  [[gnu::always_inline]] const Op& find_leaf(Settings... settings) {
    return find(Recipe<OpType, Settings...>(settings...).words(), {});
  }
  Span<uint64_t> recipe_of(const Op& op) const { return recipes_[op.id]; }

  size_t size() const { return recipes_.size(); }
  /// Whether ever-changing settings or shapes have made it large enough to start again.
  bool is_full() const { return bytes() > kFullBytes; }
  size_t bytes() const { return memory_.used(); }
  Mark mark() const { return {entries_.size(), recipes_.size(), memory_.mark()}; }
  /// Removes the ops and shapes that were made since the mark.
  void rewind(const Mark& mark);
  /// Removes all, and frees their memory.
  void release_memory();

 private:
  static constexpr size_t kFullBytes = size_t{4} << 20;
  static constexpr size_t kFirstSlots = 1024;

  /// An op, or a shape under the recipe of its fields.
  struct Entry {
    Span<uint64_t> recipe;
    Span<const Shape*> arguments;
    const void* item;
  };
  struct Slot {
    uint64_t hash = 0;
    const Entry* entry = nullptr;
  };

  /// A cheap step for each word, and one good mix at the end.
  [[gnu::always_inline]] static uint64_t hash_of(Span<uint64_t> recipe,
                                                 Span<const Shape*> arguments) {
    uint64_t hash = 0;
    for (const uint64_t word : recipe) hash = std::rotl(hash, 23) * 5 + word;
    for (const Shape* shape : arguments)
      hash = std::rotl(hash, 23) * 5 + std::bit_cast<uintptr_t>(shape);
    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
    return hash >> 32 ^ hash;
  }

  /// A loop: these are a few words, for which calling memcmp costs more.
  template <class T>
  [[gnu::always_inline]] static bool same(Span<T> kept, Span<T> sought) {
    if (kept.size() != sought.size()) return false;
    bool equal = true;
    for (size_t i = 0; i < sought.size(); ++i) equal &= kept[i] == sought[i];
    return equal;
  }

  [[gnu::always_inline]] const void* lookup(uint64_t hash, Span<uint64_t> recipe,
                                            Span<const Shape*> arguments) const {
    const size_t mask = slots_.size() - 1;
    for (size_t i = hash & mask; slots_[i].entry != nullptr; i = (i + 1) & mask) {
      if (slots_[i].hash != hash) continue;
      const Entry& entry = *slots_[i].entry;
      if (same(entry.recipe, recipe) && same(entry.arguments, arguments)) return entry.item;
    }
    return nullptr;
  }

  const Entry& insert(uint64_t hash, Span<uint64_t> recipe, Span<const Shape*> arguments,
                      const void* item);
  /// The first slot from the hash's own that holds `entry`, which is null for a free one.
  Slot& slot_of(uint64_t hash, const Entry* entry);
  const Op& make(uint64_t hash, Span<uint64_t> recipe, Span<const Shape*> arguments);
  const Shape* find_shape(const Shape& shape);

  Arena memory_{host_device()};
  /// Open addressing; at most half full.
  std::vector<Slot> slots_ = std::vector<Slot>(kFirstSlots);
  /// In the order in which they were placed, so that taking out the last breaks no other's chain.
  std::vector<Slot> entries_;
  /// By Op::id.
  std::vector<Span<uint64_t>> recipes_;
  std::vector<Dim> dims_;
};

}  // namespace dynet::detail
