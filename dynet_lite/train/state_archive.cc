#include "dynet_lite/train/state_archive.h"

#include <bit>
#include <istream>
#include <optional>
#include <ostream>

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>

#include "dynet_lite/devices/device.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet {
namespace {

static_assert(std::endian::native == std::endian::little, "saved numbers are little-endian");

/// Boost's header holds its version, for which an older Boost would refuse the archive.
constexpr unsigned kArchiveFlags = boost::archive::no_header | boost::archive::no_codecvt;

}  // namespace

struct StateArchive::Boost {
  std::optional<boost::archive::binary_oarchive> out;
  std::optional<boost::archive::binary_iarchive> in;
};

StateArchive::StateArchive(std::ostream& out, const char* caller)
    : boost_(std::make_unique<Boost>()), caller_(caller), reads_(false) {
  detail::require<std::runtime_error>(!out.fail(), caller, ": the stream could not be written");
  boost_->out.emplace(out, kArchiveFlags);
}

StateArchive::StateArchive(std::istream& in, const char* caller)
    : boost_(std::make_unique<Boost>()), caller_(caller), reads_(true) {
  detail::require<std::runtime_error>(!in.fail(), caller, ": the saved state is cut short");
  boost_->in.emplace(in, kArchiveFlags);
}

StateArchive::~StateArchive() = default;

void StateArchive::transfer_bytes(void* memory, size_t count) {
  try {
    if (boost_->in) boost_->in->load_binary(memory, count);
    if (boost_->out) boost_->out->save_binary(memory, count);
  } catch (const boost::archive::archive_exception&) {
    detail::fail<std::runtime_error>(
        caller_, reads_ ? ": the saved state is cut short" : ": the stream could not be written");
  }
}

void StateArchive::raw(Device& device, void* memory, size_t bytes) {
  if (device.type == DeviceType::CPU) return transfer_bytes(memory, bytes);
  std::vector<char> on_host(bytes);
  if (!reads_) device.copy(on_host.data(), memory, bytes);
  transfer_bytes(on_host.data(), bytes);
  if (reads_) device.copy(memory, on_host.data(), bytes);
}

void StateArchive::transfer(bool& flag) {
  uint8_t byte = flag ? 1 : 0;  // A damaged byte would be neither true nor false.
  raw(&byte, 1);
  flag = byte != 0;
}

void StateArchive::expect_count(size_t count) {
  const size_t saved = bounded_count(count, SIZE_MAX);
  detail::require<std::runtime_error>(saved == count, caller_, ": the saved state has ", saved,
                                      " numbers where ", count, " are needed; load it with the ",
                                      "model and options that saved it");
}

size_t StateArchive::bounded_count(size_t count, size_t limit) {
  uint64_t saved = count;
  raw(&saved, 1);
  detail::require<std::runtime_error>(saved <= limit, caller_, ": the saved state has ", saved,
                                      " items where at most ", limit, " fit; it is damaged, or ",
                                      "of another model");
  return saved;
}

}  // namespace dynet
