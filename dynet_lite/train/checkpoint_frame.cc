#include "dynet_lite/train/checkpoint_frame.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include "dynet_lite/params/files/output_file.h"

namespace dynet::detail {
namespace {

constexpr uint64_t kVersion = 1;
constexpr size_t kField = sizeof(uint64_t);
constexpr size_t kHeaderSize = 3 * kField;
/// Small enough to be in the cache still when it is summed.
constexpr size_t kPiece = size_t{1} << 18;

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

/// Checks all of the frame but the checksum.
uint64_t end_of_payload(const InputFile& file) {
  const std::string start = file.read(0, InputFile::kSignatureSize);
  if (!kCheckpointMagic.starts_with(start.substr(0, kField))) {
    file.reject_known_format(start);
    file.fail("this is not a checkpoint: it begins ", excerpt(start));
  }
  file.require(file.size() >= kHeaderSize + kField, "the checkpoint is cut short, at ", file.size(),
               " bytes");
  const uint64_t version = field_at(start, kField);
  file.require(version == kVersion, "the checkpoint has format version ", version,
               ", but this dynet_lite reads version ", kVersion, "; it is newer, or damaged");
  const uint64_t length = field_at(start, 2 * kField);
  const uint64_t held = file.size() - kHeaderSize - kField;
  file.require(length == held, "the checkpoint is ", length > held ? "cut short" : "damaged",
               ": it holds ", held, " bytes where its header says ", length);
  return kHeaderSize + length;
}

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

struct FrameReader::Checksum {
  XXH3_state_t state{};
};

FrameReader::FrameReader(const std::string& path)
    : file_(path, InputFile::Access::kAnywhere),
      cursor_(file_, kHeaderSize),
      end_(end_of_payload(file_)),
      checksum_(std::make_unique<Checksum>()) {
  XXH3_64bits_reset(&checksum_->state);
}

FrameReader::~FrameReader() = default;

void FrameReader::take(char* to, uint64_t count) {
  std::vector<char> passed(to == nullptr ? std::min<uint64_t>(count, kPiece) : 0);
  for (uint64_t done = 0; done < count; done += kPiece) {
    const size_t size = std::min<uint64_t>(count - done, kPiece);
    char* const piece = to == nullptr ? passed.data() : to + done;
    cursor_.take(piece, size);
    XXH3_64bits_update(&checksum_->state, piece, size);
  }
}

std::streamsize FrameReader::xsgetn(char* to, std::streamsize count) {
  const uint64_t available = std::min<uint64_t>(count, left());
  take(to, available);
  return static_cast<std::streamsize>(available);
}

uint64_t FrameReader::verify() {
  take(nullptr, left());
  const uint64_t checksum = XXH3_64bits_digest(&checksum_->state);
  file_.require(checksum == field_at(cursor_.peek(kField), 0),
                "the checkpoint is damaged: its checksum does not match");
  return checksum;
}

}  // namespace dynet::detail
