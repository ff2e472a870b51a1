// The payload is laid out as a Boost binary archive of plain numbers: Boost's heading, the noise
// state, `rndeng` as text, the models and the objects. Each string and array in it is a length and
// then its bytes. That is the same in every Boost, so it is read and written without one.

#include "dynet_lite/train/checkpoint.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <sstream>

#include <boost/archive/basic_archive.hpp>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/noise/random_state.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/distributed/job.h"
#include "dynet_lite/params/formats/weights.h"
#include "dynet_lite/train/checkpoint_frame.h"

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

template <class... Parts>
void require_sound(bool condition, const Parts&... parts) {
  detail::require<std::runtime_error>(condition, parts...);
}

/// Reads memory that it does not own.
class Source : public std::streambuf {
 public:
  explicit Source(std::span<char> bytes) {
    setg(bytes.data(), bytes.data(), bytes.data() + bytes.size());
  }
};

std::string_view as_text(std::span<const char> bytes) { return {bytes.data(), bytes.size()}; }

/// Keeps a copy of what is wanted of the payload, so that nothing which happens to the file later
/// can leave a load half done.
class Reader {
 public:
  explicit Reader(detail::FrameReader& frame)
      : frame_(frame), kept_(detail::host_device(), frame.left()) {}

  void heading() {
    require_sound(frame_.left() >= kBoostSignature.size() &&
                      as_text(take(kBoostSignature.size(), true)) == kBoostSignature,
                  "the checkpoint does not hold a Boost archive");
    number<uint16_t>();
    require_sound(
        as_text(take(kBoostNumbers.size(), true)) == kBoostNumbers,
        "the checkpoint is of another kind of machine; save its model as safetensors there");
  }
  template <class Number>
  Number number() {
    Number value{};
    std::memcpy(&value, take(sizeof value, true).data(), sizeof value);
    return value;
  }
  /// Empty unless they are `wanted`.
  std::span<char> bytes(bool wanted) { return take(number<uint64_t>(), wanted); }
  std::string_view text() { return as_text(bytes(true)); }

 private:
  std::span<char> take(uint64_t count, bool wanted) {
    require_sound(count <= frame_.left(), "a length runs past the end");
    char* const place = static_cast<char*>(kept_.data()) + used_;
    frame_.take(wanted ? place : nullptr, count);
    if (!wanted) return {};
    used_ += count;
    return {place, count};
  }

  detail::FrameReader& frame_;
  /// The pages that go unused cost nothing.
  detail::Buffer kept_;
  size_t used_ = 0;
};

void write_plain(std::streambuf& sink, std::string_view bytes) {
  sink.sputn(bytes.data(), std::ssize(bytes));
}

template <class Number>
void write_number(std::streambuf& sink, Number number) {
  write_plain(sink, {reinterpret_cast<const char*>(&number), sizeof number});
}

void write_bytes(std::streambuf& sink, std::string_view bytes) {
  write_number<uint64_t>(sink, bytes.size());
  write_plain(sink, bytes);
}

struct SavedParameter {
  std::string_view name, shape;
  float pending_decay;
  std::string_view weights;
};

/// Saves the weights as they are stored, since applying a pending decay would round them.
void write_model(std::streambuf& sink, const ParameterCollection& model) {
  write_number<uint64_t>(sink, model.get_storage().all_params.size());
  for (const auto& parameter : model.get_storage().all_params) {
    write_bytes(sink, detail::relative_name(model, *parameter));
    write_bytes(sink, join(parameter->whole_dim()));
    write_number<float>(sink, parameter->pending_decay);
    const detail::HostView<float> weights(*parameter->device, parameter->whole_values().v,
                                          parameter->size());
    write_bytes(sink,
                {reinterpret_cast<const char*>(weights.data()), parameter->size() * sizeof(float)});
  }
}

std::vector<SavedParameter> read_model(Reader& reader, bool wanted) {
  std::vector<SavedParameter> parameters;
  for (auto count = reader.number<uint64_t>(); count > 0; --count) {
    parameters.push_back(
        {reader.text(), reader.text(), reader.number<float>(), as_text(reader.bytes(wanted))});
  }
  return parameters;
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
    names.insert(saved[i].name);
    require_sound((saved[i].name == detail::relative_name(model, parameter) || names.size() <= i) &&
                      saved[i].shape == join(parameter.whole_dim()) &&
                      saved[i].weights.size() == parameter.size() * sizeof(float),
                  "the checkpoint has ", excerpt(join(saved[i].name, ' ', saved[i].shape)),
                  " where the model has ", parameter.name, ' ', parameter.whole_dim());
  }
  if (saved.size() == parameters.size()) return;
  detail::fail("the model has no place for the checkpoint's ",
               excerpt(saved[parameters.size()].name));
}

void restore_model(const ParameterCollection& model, const std::vector<SavedParameter>& saved) {
  for (size_t i = 0; i < saved.size(); ++i) {
    ParameterStorageBase& parameter = *model.get_storage().all_params[i];
    parameter.device->copy(parameter.whole_values().v, saved[i].weights.data(),
                           saved[i].weights.size());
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
bool populate_from(std::span<char> bytes, const Populate& populate) {
  Source source(bytes);
  std::istream in(&source);
  in.imbue(std::locale::classic());
  populate(in);
  require_sound(!in.fail(), "what was saved does not read as this kind of object");
  return source.in_avail() <= 0;
}

/// Boost refuses an archive of any later version, though its layout hardly ever changes. So such a
/// one is read as if it were of this version, and must then fit the object to the byte.
void populate_item(std::span<char> bytes, const Populate& populate) {
  const uint16_t own = boost::archive::BOOST_ARCHIVE_VERSION();
  uint16_t version = 0;
  if (as_text(bytes).starts_with(kBoostSignature) &&
      bytes.size() >= kBoostSignature.size() + sizeof own) {
    std::memcpy(&version, &bytes[kBoostSignature.size()], sizeof version);
    if (version > own) std::memcpy(&bytes[kBoostSignature.size()], &own, sizeof own);
  }
  try {
    require_sound(populate_from(bytes, populate) || version == 0,
                  "more was saved than this object reads; load it into the type that saved it");
  } catch (const std::exception& error) {
    if (version <= own) throw;
    detail::fail(error.what(), "; a newer Boost wrote it (archive version ", version,
                 ", and this one's is ", own, "), so build with that Boost or leave the item out");
  }
}

template <class Item>
const Item& find_item(const std::map<std::string_view, Item>& items, const char* kind,
                      const std::string& name) {
  const auto found = items.find(name);
  if (found != items.end()) return found->second;
  std::string others;
  for (const auto& item : items) {
    if (item.first.starts_with(kOwnItem)) continue;
    others += (others.empty() ? "; it has " : ", ") + excerpt(item.first);
  }
  detail::fail("the checkpoint has no ", kind, " \"", name, '"', others);
}

}  // namespace

/// A parsed payload. Items that were not asked for are listed, but have no bytes.
struct Checkpoint::Contents {
  Contents(detail::FrameReader& frame, const std::set<std::string>& wanted) : reader(frame) {
    try {
      parse(wanted);
    } catch (const std::exception& error) {
      frame.verify();  // Damage is the likelier cause.
      frame.file().fail(error.what());
    }
    frame.verify();
  }

  void parse(const std::set<std::string>& wanted) {
    reader.heading();
    random.noise = {reader.number<uint64_t>(), reader.number<uint32_t>(),
                    reader.number<uint64_t>()};
    populate_from(reader.bytes(true), [&](std::istream& in) { in >> random.engine; });
    for (auto count = reader.number<uint64_t>(); count > 0; --count) {
      const std::string_view name = reader.text();
      models[name] = read_model(reader, wanted.contains(std::string(name)));
    }
    for (auto count = reader.number<uint64_t>(); count > 0; --count) {
      const std::string_view name = reader.text();
      objects[name] =
          reader.bytes(name.starts_with(kOwnItem) || wanted.contains(std::string(name)));
    }
    threads = ThreadNumbering::fresh_after(random.noise);
    if (!objects.contains(kThreadsItem)) return;
    populate_from(objects.at(kThreadsItem),
                  [&](std::istream& in) { in >> threads.seed >> threads.next; });
  }

  /// Owns the bytes that the rest points to.
  Reader reader;
  RandomState random;
  ThreadNumbering threads;
  std::map<std::string_view, std::vector<SavedParameter>> models;
  std::map<std::string_view, std::span<char>> objects;
};

std::set<std::string> Checkpoint::unused_name(const std::string& name) const {
  detail::require(!names_.contains(name), "Checkpoint::add: the name \"", name,
                  "\" is taken; give each item its own");
  return {name};
}

void Checkpoint::save(const std::string& path) const {
  if (detail::current_job()) return save_in(*detail::current_job(), path);
  write(path);
}

void Checkpoint::load(const std::string& path) {
  if (detail::current_job()) return load_in(*detail::current_job(), path);
  read(path, nullptr);
}

void Checkpoint::write(const std::string& path) const {
  const NoiseState noise = noise_state();
  const std::string engine = join(*rndeng);
  const ThreadNumbering threads = detail::thread_numbering();
  std::vector<std::string> states;
  states.reserve(objects_.size());
  for (const Object& object : objects_) states.push_back(bytes_of(object.save));

  detail::write_framed(path, [&](std::streambuf& sink) {
    write_plain(sink, kBoostSignature);
    write_number(sink, kWrittenBoostVersion);
    write_plain(sink, kBoostNumbers);
    write_number(sink, noise.seed);
    write_number(sink, noise.thread);
    write_number(sink, noise.draws);
    write_bytes(sink, engine);
    write_number<uint64_t>(sink, models_.size());
    for (const auto& [name, model] : models_) {
      write_bytes(sink, name);
      write_model(sink, model);
    }
    write_number<uint64_t>(sink, 1 + objects_.size());
    write_bytes(sink, kThreadsItem);
    write_bytes(sink, join(threads.seed, ' ', threads.next));
    for (size_t i = 0; i < objects_.size(); ++i) {
      write_bytes(sink, objects_[i].name);
      write_bytes(sink, states[i]);
    }
  });
}

void Checkpoint::populate_objects(const Contents& contents) {
  // Each object is saved first, to be put back if it or a later one fails. A trainer's state is
  // large, and needs no such copy if it comes last.
  std::vector<Object> order = objects_;
  std::ranges::stable_sort(order, {}, &Object::all_or_nothing);
  std::vector<std::string> backups;
  for (const Object& object : order) {
    find_item(contents.objects, "object", object.name);
    if (!object.all_or_nothing || &object != &order.back())
      backups.push_back(bytes_of(object.save));
  }
  for (size_t i = 0; i < order.size(); ++i) {
    try {
      populate_item(contents.objects.at(order[i].name), order[i].populate);
    } catch (...) {
      for (size_t j = std::min(i + 1, backups.size()); j-- > 0;) {
        populate_from(backups[j], order[j].populate);
      }
      detail::fail("cannot restore \"", order[i].name,
                   "\": ", detail::message_of(std::current_exception()));
    }
  }
}

std::string Checkpoint::read(const std::string& path, const char* extra_object) {
  detail::FrameReader frame(path);
  const Contents contents(frame, names_);
  std::string extra;
  std::optional<RandomState> old_random;
  try {
    for (const auto& [name, model] : models_) {
      check_model(model, find_item(contents.models, "model", name));
    }
    if (extra_object != nullptr && contents.objects.contains(extra_object)) {
      extra = as_text(contents.objects.at(extra_object));
    }
    if (resumes_a_run()) {
      old_random = RandomState::current();
      // Set here only to be checked, and again below, as an object may draw while it loads.
      set_noise_state(contents.random.noise);
      populate_objects(contents);
    }
    for (const auto& [name, model] : models_) restore_model(model, contents.models.at(name));
  } catch (const std::exception& error) {
    if (old_random) old_random->make_current();
    frame.file().fail(error.what());
  }
  if (resumes_a_run()) {
    detail::resume_thread_numbering(contents.threads);
    contents.random.make_current();
  }
  return extra;
}

}  // namespace dynet
