#include "dynet_lite/train/checkpoint.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>
#include <sstream>
#include <utility>

#include <boost/archive/basic_archive.hpp>

#include "dynet_lite/devices/noise/random_state.h"
#include "dynet_lite/devices/noise/user_engine.h"
#include "dynet_lite/params/files/input_file.h"
#include "dynet_lite/params/formats/weights.h"
#include "dynet_lite/train/checkpoint_file.h"
#include "dynet_lite/train/communicator.h"
#include "dynet_lite/train/memory_archive.h"
#include "dynet_lite/train/rank_random.h"

namespace dynet {

using detail::CheckpointFile;
using detail::excerpt;
using detail::join;
using detail::kBoostSignature;
using detail::RandomState;
using detail::ThreadNumbering;

namespace {

/// The oldest files lack the item of the threads.
constexpr std::string_view kThreadsItem = "\x01threads";
constexpr std::string_view kRanksItem = "\x01ranks";

template <class... Parts>
void require_sound(bool condition, const Parts&... parts) {
  detail::require<std::runtime_error>(condition, parts...);
}

void check_model(const ParameterCollection& model,
                 const std::vector<CheckpointFile::Weights>& saved) {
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
            saved[i].values.size == parameter.size() * sizeof(float),
        "the checkpoint has ", excerpt(join(saved[i].name.text(), ' ', saved[i].shape.text())),
        " where the model has ", parameter.name, ' ', parameter.whole_dim());
  }
  if (saved.size() == parameters.size()) return;
  detail::fail("the model has no place for the checkpoint's ",
               excerpt(saved[parameters.size()].name.text()));
}

void restore_model(const ParameterCollection& model,
                   const std::vector<CheckpointFile::Weights>& saved) {
  for (size_t i = 0; i < saved.size(); ++i) {
    ParameterStorageBase& parameter = *model.get_storage().all_params[i];
    parameter.restore(saved[i].values.data, saved[i].pending_decay);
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
void populate_item(const CheckpointFile::Bytes& bytes, const Populate& populate) {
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
    if (item.name.text().starts_with(detail::kOwnItem)) continue;
    others += (others.empty() ? "; it has " : ", ") + excerpt(item.name.text());
  }
  detail::fail("the checkpoint has no ", kind, " \"", name, '"', others);
}

}  // namespace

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
  CheckpointFile file;
  uint64_t checksum = 0;
  ranks.propagate_errors([&] { checksum = file.read(path, names_); });
  // No rank changes anything until all have found the same sound file.
  ranks.barrier("Checkpoint::load", [&](detail::Fingerprint& fingerprint) {
    fingerprint.add("a checkpoint with the checksum ", checksum);
  });
  ranks.propagate_errors([&] {
    restore(file, path);
    const auto* item = find_item(file.objects, kRanksItem);
    if (resumes_a_run())
      detail::restore_rank_random(ranks, item != nullptr ? item->state.text() : "", checksum);
  });
  ranks.barrier("Checkpoint::load");
}

void Checkpoint::write(const std::string& path, const std::string& rank_states) const {
  const detail::CommonRandomScope common;
  CheckpointFile file;
  const auto add_object = [&](std::string_view name, std::string state) {
    file.objects.push_back({file.keep(std::string(name)), file.keep(std::move(state))});
  };
  file.noise = noise_state();
  file.engine = file.keep(join(*rndeng));
  const ThreadNumbering threads = detail::thread_numbering();
  add_object(kThreadsItem, join(threads.seed, ' ', threads.next));
  for (const Object& object : objects_) add_object(object.name, bytes_of(object.save));
  if (!rank_states.empty()) add_object(kRanksItem, rank_states);
  for (const auto& [name, model] : models_) {
    file.models.push_back({file.keep(name), {}});
    for (const auto& parameter : model.get_storage().all_params) {
      const CheckpointFile::Bytes weights{reinterpret_cast<char*>(parameter->whole_values().v),
                                          parameter->size() * sizeof(float), parameter->device};
      file.models.back().parameters.push_back(
          {file.keep(std::string(detail::relative_name(model, *parameter))),
           file.keep(join(parameter->whole_dim())), parameter->pending_decay, weights});
    }
  }
  file.write(path);
}

void Checkpoint::populate_objects(const CheckpointFile& file) {
  // Each object is saved first, to be put back if it or a later one fails. A trainer's state is
  // large, and needs no such copy if it comes last.
  std::vector<Object> order = objects_;
  std::ranges::stable_sort(order, {}, &Object::all_or_nothing);
  std::vector<std::string> backups;
  for (const Object& object : order) {
    item_named(file.objects, "object", object.name);
    if (!object.all_or_nothing || &object != &order.back())
      backups.push_back(bytes_of(object.save));
  }
  for (size_t i = 0; i < order.size(); ++i) {
    try {
      populate_item(item_named(file.objects, "object", order[i].name).state, order[i].populate);
    } catch (...) {
      for (size_t j = std::min(i + 1, backups.size()); j-- > 0;) {
        populate_from(backups[j], order[j].populate);
      }
      detail::fail("cannot restore \"", order[i].name,
                   "\": ", detail::message_of(std::current_exception()));
    }
  }
}

void Checkpoint::restore(const CheckpointFile& file, const std::string& path) {
  const detail::CommonRandomScope common;
  RandomState random{file.noise, {}};
  ThreadNumbering threads = ThreadNumbering::fresh_after(file.noise);
  std::optional<RandomState> old_random;
  try {
    populate_from(file.engine.text(), [&](std::istream& in) { in >> random.engine; });
    if (const auto* item = find_item(file.objects, kThreadsItem)) {
      populate_from(item->state.text(),
                    [&](std::istream& in) { in >> threads.seed >> threads.next; });
    }
    for (const auto& [name, model] : models_)
      check_model(model, item_named(file.models, "model", name).parameters);
    if (resumes_a_run()) {
      old_random = RandomState::current();
      // Set here only to be checked, and again below, as an object may draw while it loads.
      set_noise_state(random.noise);
      populate_objects(file);
    }
    for (const auto& [name, model] : models_)
      restore_model(model, item_named(file.models, "model", name).parameters);
  } catch (const std::exception& error) {
    if (old_random) old_random->make_current();
    detail::fail<std::runtime_error>(path, ": ", error.what());
  }
  if (resumes_a_run()) {
    detail::resume_thread_numbering(threads);
    random.make_current();
  }
}

}  // namespace dynet
