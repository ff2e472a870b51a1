#pragma once

// A checkpoint file, in little-endian order: the magic number (8 bytes), the format version (8),
// the payload's length (8), the payload, and the payload's XXH3 checksum (8). The payload is a
// Boost binary archive of plain numbers, in which each string or array is a length and then its
// bytes.

#include <cstdint>
#include <deque>
#include <functional>
#include <set>
#include <streambuf>
#include <string>
#include <string_view>
#include <vector>

#include "dynet_lite/devices/buffer.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/devices/util/function_ref.h"
#include "dynet_lite/train/state_archive.h"

namespace dynet::detail {

/// How a Boost binary archive begins. Its version follows, in two bytes.
inline constexpr std::string_view kBoostSignature{"\x16\0\0\0\0\0\0\0serialization::archive", 30};
/// The names of the library's own objects begin with this.
inline constexpr char kOwnItem = '\x01';

/// The contents of a checkpoint file.
class CheckpointFile {
 public:
  /// Bytes that the file object owns, or weights that are being saved from a device.
  struct Bytes {
    std::string_view text() const { return {data, size}; }

    char* data = nullptr;
    uint64_t size = 0;
    Device* device = &host_device();
  };
  /// The weights are saved as they are stored, since applying a pending decay would round them.
  struct Weights {
    Bytes name, shape;
    float pending_decay = 1;
    Bytes values;
  };
  struct Model {
    Bytes name;
    std::vector<Weights> parameters;
  };
  struct Object {
    Bytes name, state;
  };

  /// Replaces the file in one step.
  void write(const std::string& path);
  /// Copies the wanted items from a file, so that nothing which happens to it later can leave a
  /// load half done. The other items are listed, but have no bytes. Returns the checksum, once
  /// verified.
  uint64_t read(const std::string& path, const std::set<std::string>& wanted);
  /// Takes a string that is to be written.
  Bytes keep(std::string text);

  NoiseState noise;
  /// `rndeng`, as text.
  Bytes engine;
  std::vector<Model> models;
  std::vector<Object> objects;

 private:
  /// `transfer_bytes` takes a Bytes, and the name of the item of which it is the bulk, or null.
  void transfer_state(StateArchive& archive,
                      FunctionRef<void(Bytes&, const Bytes*)> transfer_bytes);

  std::deque<std::string> written_;
  Buffer read_;
};

/// Writes a file around a payload. `write_payload` is called twice, first only to measure.
void write_framed(const std::string& path,
                  const std::function<void(std::streambuf&)>& write_payload);

}  // namespace dynet::detail
