#pragma once

#include <istream>
#include <sstream>
#include <string_view>

#include "dynet_lite/train/state_archive.h"

namespace dynet::detail {

/// A stream buffer that reads memory which it does not own.
class MemorySource : public std::streambuf {
 public:
  /// Starts to read `bytes`.
  void open(std::string_view bytes) {
    char* const begin = const_cast<char*>(bytes.data());
    setg(begin, begin, begin + bytes.size());
  }
};

/// Packs and unpacks one message after another. It allocates only for a longer one than before.
class MemoryArchive {
 public:
  /// The message that transfer(StateArchive&) writes. It lasts until the next call.
  template <class Transfer>
  std::string_view pack(const Transfer& transfer) {
    out_.seekp(0);
    transfer(writer_);
    return out_.view().substr(0, out_.tellp());
  }
  /// Has transfer(StateArchive&) read a message.
  template <class Transfer>
  void unpack(std::string_view message, const Transfer& transfer) {
    source_.open(message);
    transfer(reader_);
  }

 private:
  std::ostringstream out_;
  MemorySource source_;
  std::istream in_{&source_};
  StateArchive writer_{out_};
  StateArchive reader_{in_};
};

}  // namespace dynet::detail
