// The payload of a checkpoint is a Boost binary archive of plain numbers, whose fields
// Payload::transfer_state lists. Each string and array in it is a length and then its bytes.

#include "dynet_lite/train/checkpoint.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <limits>
#include <optional>
#include <sstream>
#include <utility>

#include <boost/archive/basic_archive.hpp>

#include "dynet_lite/devices/noise/random_state.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/params/formats/weights.h"
#include "dynet_lite/train/checkpoint_frame.h"
#include "dynet_lite/train/communicator.h"
#include "dynet_lite/train/memory_archive.h"
#include "dynet_lite/train/rank_random.h"

namespace dynet {

using detail::excerpt;
using detail::join;
using detail::RandomState;
using detail::ThreadNumbering;

namespace {

using namespace std::string_view_literals;

/// Boost's heading: this, its version in two bytes, and the sizes and byte order of its numbers.
constexpr std::string_view kBoostSignature = "\x16\0\0\0\0\0\0\0serialization::archive"sv;
constexpr uint16_t kWrittenBoostVersion = 18;
constexpr std::string_view kBoostNumbers = "\4\x08\4\x08\1\0\0\0"sv;

/// The library's own objects begin with this. The oldest files lack that of the threads.
constexpr char kOwnItem = '\x01';
constexpr std::string_view kThreadsItem = "\x01threads";
constexpr std::string_view kRanksItem = "\x01ranks";

template <class... Parts>
void require_sound(bool condition, const Parts&... parts) {
  detail::require<std::runtime_error>(condition, parts...);
}

/// Bytes that something else owns. Only weights that are being saved lie on a device.
struct Bytes {
  std::string_view text() const { return {data, size}; }

  char* data = nullptr;
  uint64_t size = 0;
  Device* device = &detail::host_device();
};

/// The weights are saved as they are stored, since applying a pending decay would round them.
struct SavedParameter {
  Bytes name, shape;
  float pending_decay = 1;
  Bytes weights;
};

struct SavedModel {
  Bytes name;
  std::vector<SavedParameter> parameters;
};

struct SavedObject {
  Bytes name, state;
};

/// Transfers the length of a list, and calls transfer(item) for each. A list that is read grows an
/// item at a time, so a damaged length ends with the file.
template <class Item, class Transfer>
void transfer_list(StateArchive& archive, std::vector<Item>& items, const Transfer& transfer) {
  uint64_t count = items.size();
  archive(count);
  for (size_t i = 0; i < count; ++i) transfer(archive.reads() ? items.emplace_back() : items[i]);
}

void check_model(const ParameterCollection& model, const std::vector<SavedParameter>& saved) {
  const auto& parameters = model.get_storage().all_params;
  // In the oldest files a name may come twice, and from there on the model's names are others.
  std::set<std::string_view> names;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const ParameterStorageBase& parameter = *parameters[i];
    require_sound(i < saved.size(), "there is nothing for ", parameter.name,
                  ": the checkpoint has ", saved.size(), " parameters and the model ",
                  parameters.size());
    names.insert(saved[i].name.text());
    require_sound(
        (saved[i].name.text() == detail::relative_name(model, parameter) || names.size() <= i) &&
            saved[i].shape.text() == join(parameter.whole_dim()) &&
            saved[i].weights.size == parameter.size() * sizeof(float),
        "the checkpoint has ", excerpt(join(saved[i].name.text(), ' ', saved[i].shape.text())),
        " where the model has ", parameter.name, ' ', parameter.whole_dim());
  }
  if (saved.size() == parameters.size()) return;
  detail::fail("the model has no place for the checkpoint's ",
               excerpt(saved[parameters.size()].name.text()));
}

void restore_model(const ParameterCollection& model, const std::vector<SavedParameter>& saved) {
  for (size_t i = 0; i < saved.size(); ++i) {
    ParameterStorageBase& parameter = *model.get_storage().all_params[i];
    parameter.device->copy(parameter.whole_values().v, saved[i].weights.data,
                           saved[i].weights.size);
    parameter.pending_decay = saved[i].pending_decay;
    parameter.mark_weights_changed();
    if (parameter.shared) parameter.apply_pending_decay();
    if (parameter.has_grad()) parameter.clear();
  }
}

std::string bytes_of(const std::function<void(std::ostream&)>& save) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.precision(std::numeric_limits<double>::max_digits10);
  save(out);
  require_sound(!out.fail(), "Checkpoint: an item's save left its stream in a failed state");
  return std::move(out).str();
}

using Populate = std::function<void(std::istream&)>;

/// Returns whether all the bytes were read.
bool populate_from(std::string_view bytes, const Populate& populate) {
  detail::MemorySource source;
  source.open(bytes);
  std::istream in(&source);
  in.imbue(std::locale::classic());
  populate(in);
  require_sound(!in.fail(), "what was saved does not read as this kind of object");
  return source.in_avail() <= 0;
}

/// Boost refuses an archive of any later version, though its layout hardly ever changes. So such a
/// one is read as if it were of this version, and must then fit the object to the byte.
void populate_item(const Bytes& bytes, const Populate& populate) {
  const uint16_t own = boost::archive::BOOST_ARCHIVE_VERSION();
  uint16_t version = 0;
  if (bytes.text().starts_with(kBoostSignature) &&
      bytes.size >= kBoostSignature.size() + sizeof own) {
    std::memcpy(&version, bytes.data + kBoostSignature.size(), sizeof version);
    if (version > own) std::memcpy(bytes.data + kBoostSignature.size(), &own, sizeof own);
  }
  try {
    require_sound(populate_from(bytes.text(), populate) || version == 0,
                  "more was saved than this object reads; load it into the type that saved it");
  } catch (const std::exception& error) {
    if (version <= own) throw;
    detail::fail(error.what(), "; a newer Boost wrote it (archive version ", version,
                 ", and this one's is ", own, "), so build with that Boost or leave the item out");
  }
}

/// Null if no item has the name.
template <class Item>
const Item* find_item(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, [](const Item& i) { return i.name.text(); });
  return found != items.end() ? &*found : nullptr;
}

template <class Item>
const Item& item_named(const std::vector<Item>& items, const char* kind, const std::string& name) {
  if (const Item* found = find_item(items, name)) return *found;
  std::string others;
  for (const Item& item : items) {
    if (item.name.text().starts_with(kOwnItem)) continue;
    others += (others.empty() ? "; it has " : ", ") + excerpt(item.name.text());
  }
  detail::fail("the checkpoint has no ", kind, " \"", name, '"', others);
}

}  // namespace

/// What a checkpoint file holds.
class Checkpoint::Payload {
 public:
  Payload() = default;
  /// Copies the wanted items from a file, so that nothing which happens to it later can leave a
  /// load half done. The other items are listed, but have no bytes.
  Payload(detail::FrameReader& frame, const std::set<std::string>& wanted)
      : copies_(detail::host_device(), frame.left()), frame_(&frame), wanted_(&wanted) {
    try {
      std::istream in(&frame);
      StateArchive archive(in, "Checkpoint::load");
      transfer_state(archive);
    } catch (const std::exception& error) {
      frame.verify();  // Damage is the likelier cause.
      frame.file().fail(error.what());
    }
    frame.verify();
  }

  void transfer_state(StateArchive& archive) {
    uint16_t boost_version = kWrittenBoostVersion;
    transfer_constant(archive, kBoostSignature, "the checkpoint does not hold a Boost archive");
    archive(boost_version);
    transfer_constant(
        archive, kBoostNumbers,
        "the checkpoint is of another kind of machine; save its model as safetensors there");
    archive(noise.seed, noise.thread, noise.draws);
    transfer(archive, engine);
    transfer_list(archive, models, [&](SavedModel& model) {
      transfer(archive, model.name);
      transfer_list(archive, model.parameters, [&](SavedParameter& parameter) {
        transfer(archive, parameter.name);
        transfer(archive, parameter.shape);
        archive(parameter.pending_decay);
        transfer(archive, parameter.weights, is_wanted(model.name));
      });
    });
    transfer_list(archive, objects, [&](SavedObject& object) {
      transfer(archive, object.name);
      transfer(archive, object.state, is_wanted(object.name));
    });
  }

  /// Takes a string that is to be saved.
  Bytes keep(std::string text) {
    std::string& kept = strings_.emplace_back(std::move(text));
    return {kept.data(), kept.size()};
  }

  NoiseState noise;
  /// `rndeng`, as text.
  Bytes engine;
  std::vector<SavedModel> models;
  std::vector<SavedObject> objects;

 private:
  bool is_wanted(const Bytes& name) const {
    return wanted_ == nullptr || name.text().starts_with(kOwnItem) ||
           wanted_->contains(std::string(name.text()));
  }

  void transfer_constant(StateArchive& archive, std::string_view expected, const char* otherwise) {
    std::string found(expected);
    require_sound(frame_ == nullptr || found.size() <= frame_->left(), otherwise);
    archive.raw(found.data(), found.size());
    require_sound(found == expected, otherwise);
  }

  void transfer(StateArchive& archive, Bytes& bytes, bool wanted = true) {
    archive(bytes.size);
    if (frame_ != nullptr) {
      require_sound(bytes.size <= frame_->left(), "a length runs past the end");
      if (!wanted) return frame_->take(nullptr, std::exchange(bytes.size, 0));
      bytes.data = static_cast<char*>(copies_.data()) + std::exchange(used_, used_ + bytes.size);
    }
    archive.raw(*bytes.device, bytes.data, bytes.size);
  }

  /// These own the bytes that are saved, and that are loaded. Unused pages cost nothing.
  std::deque<std::string> strings_;
  detail::Buffer copies_;
  size_t used_ = 0;
  /// Null when saving.
  detail::FrameReader* frame_ = nullptr;
  const std::set<std::string>* wanted_ = nullptr;
};

std::set<std::string> Checkpoint::unused_name(const std::string& name) const {
  detail::require(!names_.contains(name), "Checkpoint::add: the name \"", name,
                  "\" is taken; give each item its own");
  return {name};
}

void Checkpoint::save(const std::string& path) const {
  detail::Communicator& ranks = *detail::world();
  const std::string rank_states = detail::gather_rank_random(ranks, "Checkpoint::save");
  ranks.propagate_errors([&] {
    if (ranks.rank() == 0) write(path, rank_states);
  });
  ranks.barrier("Checkpoint::save");  // No rank goes on until the file is there.
}

void Checkpoint::load(const std::string& path) {
  detail::Communicator& ranks = *detail::world();
  // No rank changes anything until all have found the same sound file.
  uint64_t checksum = 0;
  ranks.barrier("Checkpoint::load", [&](detail::Fingerprint& fingerprint) {
    checksum = detail::FrameReader(path).verify();
    fingerprint.add("a checkpoint with the checksum ", checksum);
  });
  ranks.propagate_errors([&] {
    const std::string rank_states = read(path);
    if (resumes_a_run()) detail::restore_rank_random(ranks, rank_states, checksum);
  });
  ranks.barrier("Checkpoint::load");
}

void Checkpoint::write(const std::string& path, const std::string& rank_states) const {
  const detail::CommonRandomScope common;
  Payload payload;
  const auto add_object = [&](std::string_view name, std::string state) {
    payload.objects.push_back({payload.keep(std::string(name)), payload.keep(std::move(state))});
  };
  payload.noise = noise_state();
  payload.engine = payload.keep(join(*rndeng));
  const ThreadNumbering threads = detail::thread_numbering();
  add_object(kThreadsItem, join(threads.seed, ' ', threads.next));
  for (const Object& object : objects_) add_object(object.name, bytes_of(object.save));
  if (!rank_states.empty()) add_object(kRanksItem, rank_states);
  for (const auto& [name, model] : models_) {
    payload.models.push_back({payload.keep(name), {}});
    for (const auto& parameter : model.get_storage().all_params) {
      const Bytes weights{reinterpret_cast<char*>(parameter->whole_values().v),
                          parameter->size() * sizeof(float), parameter->device};
      payload.models.back().parameters.push_back(
          {payload.keep(std::string(detail::relative_name(model, *parameter))),
           payload.keep(join(parameter->whole_dim())), parameter->pending_decay, weights});
    }
  }
  detail::write_framed(path, [&](std::streambuf& sink) {
    std::ostream out(&sink);
    StateArchive archive(out, "Checkpoint::save");
    payload.transfer_state(archive);
  });
}

void Checkpoint::populate_objects(const Payload& payload) {
  // Each object is saved first, to be put back if it or a later one fails. A trainer's state is
  // large, and needs no such copy if it comes last.
  std::vector<Object> order = objects_;
  std::ranges::stable_sort(order, {}, &Object::all_or_nothing);
  std::vector<std::string> backups;
  for (const Object& object : order) {
    item_named(payload.objects, "object", object.name);
    if (!object.all_or_nothing || &object != &order.back())
      backups.push_back(bytes_of(object.save));
  }
  for (size_t i = 0; i < order.size(); ++i) {
    try {
      populate_item(item_named(payload.objects, "object", order[i].name).state, order[i].populate);
    } catch (...) {
      for (size_t j = std::min(i + 1, backups.size()); j-- > 0;) {
        populate_from(backups[j], order[j].populate);
      }
      detail::fail("cannot restore \"", order[i].name,
                   "\": ", detail::message_of(std::current_exception()));
    }
  }
}

std::string Checkpoint::read(const std::string& path) {
  const detail::CommonRandomScope common;
  detail::FrameReader frame(path);
  const Payload payload(frame, names_);
  RandomState random{payload.noise, {}};
  ThreadNumbering threads = ThreadNumbering::fresh_after(payload.noise);
  std::string rank_states;
  std::optional<RandomState> old_random;
  try {
    populate_from(payload.engine.text(), [&](std::istream& in) { in >> random.engine; });
    if (const SavedObject* item = find_item(payload.objects, kThreadsItem)) {
      populate_from(item->state.text(),
                    [&](std::istream& in) { in >> threads.seed >> threads.next; });
    }
    if (const SavedObject* item = find_item(payload.objects, kRanksItem))
      rank_states = item->state.text();
    for (const auto& [name, model] : models_)
      check_model(model, item_named(payload.models, "model", name).parameters);
    if (resumes_a_run()) {
      old_random = RandomState::current();
      // Set here only to be checked, and again below, as an object may draw while it loads.
      set_noise_state(random.noise);
      populate_objects(payload);
    }
    for (const auto& [name, model] : models_)
      restore_model(model, item_named(payload.models, "model", name).parameters);
  } catch (const std::exception& error) {
    if (old_random) old_random->make_current();
    frame.file().fail(error.what());
  }
  if (resumes_a_run()) {
    detail::resume_thread_numbering(threads);
    random.make_current();
  }
  return rank_states;
}

}  // namespace dynet
