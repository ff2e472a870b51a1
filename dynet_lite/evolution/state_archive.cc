#include "dynet_lite/evolution/state_archive.h"

#include <bit>
#include <cstdint>
#include <istream>
#include <ostream>

#include "dynet_lite/devices/util/error.h"

namespace dynet {

static_assert(std::endian::native == std::endian::little, "saved numbers are little-endian");

void StateArchive::expect_count(size_t count) {
  uint64_t saved = count;
  transfer(saved);
  detail::require<std::runtime_error>(saved == count, "ESTrainer: the saved state has ", saved,
                                      " numbers where this search has ", count,
                                      "; load it with the model and options that saved it");
}

void StateArchive::bytes(void* memory, size_t count) {
  const auto length = static_cast<std::streamsize>(count);
  if (out_ != nullptr) {
    out_->write(static_cast<const char*>(memory), length);
    detail::require<std::runtime_error>(out_->good(), "ESTrainer: could not write its state");
  } else {
    in_->read(static_cast<char*>(memory), length);
    detail::require<std::runtime_error>(in_->gcount() == length,
                                        "ESTrainer: the saved state is cut short");
  }
}

}  // namespace dynet
