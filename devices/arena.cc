#include "dynet_lite/devices/arena.h"

#include <algorithm>
#include <cstdint>

#include "dynet_lite/devices/util/error.h"

namespace dynet::detail {

void Arena::enter(size_t chunk) {
  const bool exists = chunk < chunks_.size();
  base_ = exists ? static_cast<std::byte*>(chunks_[chunk].data()) : nullptr;
  capacity_ = exists ? chunks_[chunk].bytes() : 0;
  level_ = {chunk, 0};
  below_ = 0;
  for (size_t i = 0; i < chunk; ++i) below_ += chunks_[i].bytes();
}

void Arena::add_chunk(size_t least_bytes) {
  constexpr size_t kFirstChunk = size_t{64} << 10;
  // As much as all the chunks so far, so that the total doubles.
  size_t bytes = chunks_.empty() ? kFirstChunk : 0;
  for (const Buffer& chunk : chunks_) bytes += chunk.bytes();
  // Room to grow into is given up when memory is short.
  for (;; bytes /= 2) {
    try {
      chunks_.emplace_back(*device_, std::max(bytes, least_bytes));
      return;
    } catch (const out_of_memory&) {
      if (bytes <= least_bytes) throw;
    }
  }
}

void* Arena::allocate_in_next_chunk(size_t bytes) {
  size_t chunk = chunks_.empty() ? 0 : level_.chunk + 1;
  while (chunk < chunks_.size() && chunks_[chunk].bytes() < bytes) ++chunk;
  if (chunk == chunks_.size()) add_chunk(bytes);
  enter(chunk);
  level_.used = bytes;
  return base_;
}

void Arena::trim() {
  const Mark level = level_;
  chunks_.resize(used() > 0 ? level.chunk + 1 : 0);
  enter(level.chunk);
  level_ = level;
}

void Arena::drop_guards() {
#ifdef DYNET_LITE_GUARD_ARENAS
  if (device_->type != DeviceType::CPU) return;
  for (const Buffer& chunk : chunks_) ASAN_UNPOISON_MEMORY_REGION(chunk.data(), chunk.bytes());
#endif
}

bool Arena::owns(const void* address) const {
  return std::any_of(chunks_.begin(), chunks_.end(), [&](const Buffer& chunk) {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(chunk.data()) <
           chunk.bytes();
  });
}

}  // namespace dynet::detail
