#include "dynet_lite/devices/arena.h"

#include <algorithm>

namespace dynet::detail {

void Arena::enter(size_t chunk) {
  const bool exists = chunk < chunks_.size();
  base_ = exists ? static_cast<std::byte*>(chunks_[chunk].data()) : nullptr;
  capacity_ = exists ? chunks_[chunk].bytes() : 0;
  level_ = {chunk, 0};
}

void* Arena::allocate_in_next_chunk(size_t bytes) {
  size_t chunk = chunks_.empty() ? 0 : level_.chunk + 1;
  while (chunk < chunks_.size() && chunks_[chunk].bytes() < bytes) ++chunk;
  if (chunk == chunks_.size()) {
    chunks_.emplace_back(*device_, std::max(bytes, next_chunk_bytes_));
    // As much as all the chunks so far, so that the total doubles.
    next_chunk_bytes_ = 0;
    for (const Buffer& buffer : chunks_) next_chunk_bytes_ += buffer.bytes();
  }
  enter(chunk);
  level_.used = bytes;
  return base_;
}

size_t Arena::used() const {
  size_t bytes = level_.used;
  for (size_t chunk = 0; chunk < level_.chunk; ++chunk) bytes += chunks_[chunk].bytes();
  return bytes;
}

}  // namespace dynet::detail
