#include "dynet_lite/train/checkpoint_file.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <istream>
#include <ostream>
#include <utility>

#include "dynet_lite/params/files/file_cursor.h"
#include "dynet_lite/params/files/output_file.h"

namespace dynet::detail {
namespace {

constexpr uint64_t kVersion = 1;
constexpr size_t kField = sizeof(uint64_t);
constexpr size_t kHeaderSize = 3 * kField;
/// Small enough to be in the cache still when it is summed.
constexpr size_t kPiece = size_t{1} << 18;

/// The rest of Boost's heading: its version, and the sizes and byte order of its numbers.
constexpr uint16_t kWrittenBoostVersion = 18;
constexpr std::string_view kBoostNumbers{"\4\x08\4\x08\1\0\0\0", 8};
constexpr const char* kNoArchive = "the checkpoint does not hold a Boost archive";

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

/// Reads the payload in order, and sums it on the way. Nothing that it gives can be trusted until
/// `verify` has returned.
class PayloadSource : public std::streambuf {
 public:
  explicit PayloadSource(const InputFile& file)
      : cursor_(file, kHeaderSize), end_(end_of_payload(file)) {
    XXH3_64bits_reset(&checksum_);
  }

  uint64_t left() const { return end_ - cursor_.position(); }
  /// Passes over bytes, of which there must be as many left.
  void skip(uint64_t count) {
    std::vector<char> piece(std::min<uint64_t>(count, kPiece));
    for (uint64_t done = 0; done < count; done += kPiece)
      xsgetn(piece.data(), std::min<uint64_t>(count - done, kPiece));
  }
  /// Passes over the rest, and throws if the checksum does not match. Returns the checksum.
  uint64_t verify() {
    skip(left());
    const uint64_t checksum = XXH3_64bits_digest(&checksum_);
    cursor_.file().require(checksum == field_at(cursor_.peek(kField), 0),
                           "the checkpoint is damaged: its checksum does not match");
    return checksum;
  }

 private:
  std::streamsize xsgetn(char* to, std::streamsize wanted) override {
    const uint64_t count = std::min<uint64_t>(wanted, left());
    for (uint64_t done = 0; done < count; done += kPiece) {
      const size_t size = std::min<uint64_t>(count - done, kPiece);
      cursor_.take(to + done, size);
      XXH3_64bits_update(&checksum_, to + done, size);
    }
    return static_cast<std::streamsize>(count);
  }

  FileCursor cursor_;
  uint64_t end_;
  XXH3_state_t checksum_{};
};

void transfer_constant(StateArchive& archive, std::string_view expected, const char* otherwise) {
  std::string found(expected);
  archive.raw(found.data(), found.size());
  require(found == expected, otherwise);
}

/// Transfers the length of a list, and calls transfer(item) for each. A list that is read grows an
/// item at a time, so a damaged length ends with the file.
template <class Item, class Transfer>
void transfer_list(StateArchive& archive, std::vector<Item>& items, const Transfer& transfer) {
  uint64_t count = items.size();
  archive(count);
  for (size_t i = 0; i < count; ++i) transfer(archive.reads() ? items.emplace_back() : items[i]);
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

void CheckpointFile::transfer_state(StateArchive& archive,
                                    FunctionRef<void(Bytes&, const Bytes*)> transfer_bytes) {
  uint16_t boost_version = kWrittenBoostVersion;
  transfer_constant(archive, kBoostSignature, kNoArchive);
  archive(boost_version);
  transfer_constant(
      archive, kBoostNumbers,
      "the checkpoint is of another kind of machine; save its model as safetensors there");
  archive(noise.seed, noise.thread, noise.draws);
  transfer_bytes(engine, nullptr);
  transfer_list(archive, models, [&](Model& model) {
    transfer_bytes(model.name, nullptr);
    transfer_list(archive, model.parameters, [&](Weights& weights) {
      transfer_bytes(weights.name, nullptr);
      transfer_bytes(weights.shape, nullptr);
      archive(weights.pending_decay);
      transfer_bytes(weights.values, &model.name);
    });
  });
  transfer_list(archive, objects, [&](Object& object) {
    transfer_bytes(object.name, nullptr);
    transfer_bytes(object.state, &object.name);
  });
}

void CheckpointFile::write(const std::string& path) {
  write_framed(path, [&](std::streambuf& sink) {
    std::ostream out(&sink);
    StateArchive archive(out, "Checkpoint::save");
    transfer_state(archive, [&](Bytes& bytes, const Bytes* /*item*/) {
      archive(bytes.size);
      archive.raw(*bytes.device, bytes.data, bytes.size);
    });
  });
}

uint64_t CheckpointFile::read(const std::string& path, const std::set<std::string>& wanted) {
  const InputFile file(path, InputFile::Access::kAnywhere);
  PayloadSource source(file);
  read_ = Buffer(host_device(), source.left());  // The pages that go unused cost nothing.
  char* next = static_cast<char*>(read_.data());
  try {
    require(source.left() >= kBoostSignature.size(), kNoArchive);
    std::istream in(&source);
    StateArchive archive(in, "Checkpoint::load");
    transfer_state(archive, [&](Bytes& bytes, const Bytes* item) {
      archive(bytes.size);
      require(bytes.size <= source.left(), "a length runs past the end");
      const std::string name(item != nullptr ? item->text() : "");
      if (item != nullptr && !name.starts_with(kOwnItem) && !wanted.contains(name))
        return source.skip(std::exchange(bytes.size, 0));
      bytes.data = std::exchange(next, next + bytes.size);
      archive.raw(bytes.data, bytes.size);
    });
  } catch (const std::exception& error) {
    source.verify();  // Damage is the likelier cause.
    file.fail(error.what());
  }
  return source.verify();
}

CheckpointFile::Bytes CheckpointFile::keep(std::string text) {
  std::string& kept = written_.emplace_back(std::move(text));
  return {kept.data(), kept.size()};
}

}  // namespace dynet::detail
