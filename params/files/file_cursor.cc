#include "dynet_lite/params/files/file_cursor.h"

#include <algorithm>

namespace dynet::detail {
namespace {

constexpr size_t kCursorBlock = 1 << 15;

}  // namespace

FileCursor::FileCursor(const InputFile& file, uint64_t start, uint64_t end)
    : file_(file), unread_(start), end_(std::min(end, file.size())) {}

void FileCursor::move_to(uint64_t offset) {
  if (offset >= position() && offset <= unread_) return skip(offset - position());
  ahead_ = {};
  unread_ = offset;
}

void FileCursor::take(char* to, size_t count) {
  if (count < kCursorBlock) peek(count);
  const size_t buffered = ahead_.copy(to, count);
  skip(buffered);
  if (buffered < count) unread_ += file_.read(unread_, to + buffered, count - buffered);
}

void FileCursor::read_more(size_t count) {
  if (unread_ >= end_) return;
  const size_t kept = ahead_.size();
  const size_t wanted = std::min<uint64_t>(std::max(count - kept, kCursorBlock), end_ - unread_);
  buffer_.erase(0, buffer_.size() - kept);
  buffer_.resize(kept + wanted);
  const size_t got = file_.read(unread_, buffer_.data() + kept, wanted);
  buffer_.resize(kept + got);
  ahead_ = buffer_;
  unread_ += got;
  if (got < wanted) end_ = unread_;
}

}  // namespace dynet::detail
