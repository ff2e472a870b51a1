#include "dynet_lite/train/checkpoint_frame.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <cstring>

#include "dynet_lite/params/files/output_file.h"

namespace dynet::detail {
namespace {

constexpr uint64_t kVersion = 1;
constexpr size_t kField = sizeof(uint64_t);
constexpr size_t kHeaderSize = 3 * kField;

void write_field(OutputFile& file, uint64_t value) {
  file.write({reinterpret_cast<const char*>(&value), kField});
}

uint64_t field_at(std::string_view bytes, size_t offset) {
  uint64_t value = 0;
  std::memcpy(&value, bytes.data() + offset, kField);
  return value;
}

/// Hands whatever is written to a function.
class Sink : public std::streambuf {
 public:
  explicit Sink(std::function<void(std::string_view)> take) : take_(std::move(take)) {}

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    take_({bytes, static_cast<size_t>(count)});
    return count;
  }

  std::function<void(std::string_view)> take_;
};

}  // namespace

void write_framed(const std::string& path,
                  const std::function<void(std::streambuf&)>& write_payload) {
  uint64_t length = 0;
  Sink counter([&](std::string_view bytes) { length += bytes.size(); });
  write_payload(counter);

  OutputFile file(path);
  file.write(kCheckpointMagic);
  write_field(file, kVersion);
  write_field(file, length);
  XXH3_state_t checksum{};
  XXH3_64bits_reset(&checksum);
  Sink writer([&](std::string_view bytes) {
    // Other processes may be changing shared weights, so the same copy is summed and written.
    constexpr size_t kPiece = size_t{1} << 18;
    for (size_t start = 0; start < bytes.size(); start += kPiece) {
      const std::string piece(bytes.substr(start, kPiece));
      XXH3_64bits_update(&checksum, piece.data(), piece.size());
      file.write(piece);
    }
  });
  write_payload(writer);
  write_field(file, XXH3_64bits_digest(&checksum));
  file.commit();
}

std::string_view verified_payload(const InputFile& file) {
  const std::string_view bytes = file.bytes();
  if (!kCheckpointMagic.starts_with(bytes.substr(0, kField))) {
    file.reject_known_format();
    file.fail("this is not a checkpoint: it begins ", excerpt(bytes));
  }
  file.require(bytes.size() >= kHeaderSize + kField, "the checkpoint is cut short, at ",
               bytes.size(), " bytes");
  const uint64_t version = field_at(bytes, kField);
  file.require(version == kVersion, "the checkpoint has format version ", version,
               ", but this dynet_lite reads version ", kVersion, "; it is newer, or damaged");
  const uint64_t length = field_at(bytes, 2 * kField);
  const std::string_view payload = bytes.substr(kHeaderSize, bytes.size() - kHeaderSize - kField);
  file.require(length == payload.size(), "the checkpoint is ",
               length > payload.size() ? "cut short" : "damaged", ": it holds ", payload.size(),
               " bytes where its header says ", length);
  file.require(XXH3_64bits(payload.data(), length) == field_at(bytes, kHeaderSize + length),
               "the checkpoint is damaged: its checksum does not match");
  return payload;
}

}  // namespace dynet::detail
