#include "dynet_lite/devices/arena.h"

#include <algorithm>
#include <cstdint>

#include "dynet_lite/devices/error.h"

namespace dynet::detail {

void Arena::enter(size_t chunk) {
  const bool exists = chunk < chunks_.size();
  base_ = exists ? static_cast<std::byte*>(chunks_[chunk].data()) : nullptr;
  capacity_ = exists ? chunks_[chunk].bytes() : 0;
  level_ = {chunk, 0};
}

void Arena::add_chunk(size_t least_bytes) {
  // Room to grow into is given up when memory is short.
  for (size_t bytes = next_chunk_bytes_;; bytes /= 2) {
    try {
      chunks_.emplace_back(*device_, std::max(bytes, least_bytes));
      break;
    } catch (const out_of_memory&) {
      if (bytes <= least_bytes) throw;
    }
  }
  // As much as all the chunks so far, so that the total doubles.
  next_chunk_bytes_ = 0;
  for (const Buffer& buffer : chunks_) next_chunk_bytes_ += buffer.bytes();
}

void* Arena::allocate_in_next_chunk(size_t bytes) {
  size_t chunk = chunks_.empty() ? 0 : level_.chunk + 1;
  while (chunk < chunks_.size() && chunks_[chunk].bytes() < bytes) ++chunk;
  if (chunk == chunks_.size()) add_chunk(bytes);
  enter(chunk);
  level_.used = bytes;
  return base_;
}

size_t Arena::used() const {
  size_t bytes = level_.used;
  for (size_t chunk = 0; chunk < level_.chunk; ++chunk) bytes += chunks_[chunk].bytes();
  return bytes;
}

bool Arena::owns(const void* address) const {
  return std::any_of(chunks_.begin(), chunks_.end(), [&](const Buffer& chunk) {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(chunk.data()) <
           chunk.bytes();
  });
}

}  // namespace dynet::detail
