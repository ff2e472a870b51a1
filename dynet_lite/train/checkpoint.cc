// The payload is a Boost binary archive: the noise state, `rndeng` as text, the models and the
// objects. Each string and array in it is a length and then its bytes, and is read where it lies.

#include "dynet_lite/train/checkpoint.h"

#include <algorithm>
#include <limits>
#include <map>
#include <sstream>

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/noise/random_state.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/params/files/weights.h"
#include "dynet_lite/train/checkpoint_frame.h"
#include "dynet_lite/train/mpi/job.h"

namespace dynet {

using boost::archive::binary_iarchive;
using boost::archive::binary_oarchive;
using detail::excerpt;
using detail::InputFile;
using detail::join;
using detail::RandomState;

namespace {

template <class... Parts>
void require_sound(bool condition, const Parts&... parts) {
  detail::require<std::runtime_error>(condition, parts...);
}

/// Reads memory that it does not own.
class Source : public std::streambuf {
 public:
  explicit Source(std::string_view bytes) {
    char* begin = const_cast<char*>(bytes.data());
    setg(begin, begin, begin + bytes.size());
  }

  std::string_view take(uint64_t count) {
    require_sound(count <= static_cast<uint64_t>(egptr() - gptr()), "a length runs past the end");
    setg(eback(), gptr() + count, egptr());
    return {gptr() - count, count};
  }
};

/// Boost would allocate whatever length stands before its signature.
std::string_view with_signature(std::string_view payload) {
  using namespace std::string_view_literals;
  require_sound(payload.starts_with("\x16\0\0\0\0\0\0\0serialization::archive"sv),
                "the checkpoint does not hold a Boost archive");
  return payload;
}

class Reader {
 public:
  explicit Reader(std::string_view payload) : source_(with_signature(payload)), archive_(source_) {}

  template <class Number>
  Number number() {
    Number value{};
    archive_ >> value;
    return value;
  }
  std::string_view bytes() { return source_.take(number<uint64_t>()); }

 private:
  Source source_;
  binary_iarchive archive_;
};

void write_count(binary_oarchive& archive, const uint64_t count) { archive << count; }

void write_bytes(binary_oarchive& archive, std::string_view bytes) {
  write_count(archive, bytes.size());
  archive.save_binary(bytes.data(), bytes.size());
}

struct SavedParameter {
  std::string_view name, shape;
  float pending_decay;
  std::string_view weights;
};

/// Saves the weights as they are stored, since applying a pending decay would round them.
void write_model(binary_oarchive& archive, const ParameterCollection& model) {
  write_count(archive, model.get_storage().all_params.size());
  for (const auto& parameter : model.get_storage().all_params) {
    write_bytes(archive, detail::relative_name(model, *parameter));
    write_bytes(archive, join(parameter->whole_dim()));
    archive << std::as_const(parameter->pending_decay);
    const detail::HostView<float> weights(*parameter->device, parameter->whole_values().v,
                                          parameter->size());
    write_bytes(archive,
                {reinterpret_cast<const char*>(weights.data()), parameter->size() * sizeof(float)});
  }
}

std::vector<SavedParameter> read_model(Reader& reader) {
  std::vector<SavedParameter> parameters;
  for (auto count = reader.number<uint64_t>(); count > 0; --count) {
    parameters.push_back({reader.bytes(), reader.bytes(), reader.number<float>(), reader.bytes()});
  }
  return parameters;
}

void check_model(const ParameterCollection& model, const std::vector<SavedParameter>& saved) {
  const auto& parameters = model.get_storage().all_params;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const ParameterStorageBase& parameter = *parameters[i];
    require_sound(i < saved.size(), "there is nothing for ", parameter.name,
                  ": the checkpoint has ", saved.size(), " parameters and the model ",
                  parameters.size());
    require_sound(saved[i].name == detail::relative_name(model, parameter) &&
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

void populate_from(std::string_view bytes, const std::function<void(std::istream&)>& populate) {
  Source source(bytes);
  std::istream in(&source);
  in.imbue(std::locale::classic());
  populate(in);
  require_sound(!in.fail(), "what was saved does not read as this kind of object");
}

template <class Item>
const Item& find_item(const std::map<std::string_view, Item>& items, const char* kind,
                      const std::string& name) {
  const auto found = items.find(name);
  if (found != items.end()) return found->second;
  std::string others;
  for (const auto& item : items)
    others += (others.empty() ? "; it has " : ", ") + excerpt(item.first);
  detail::fail("the checkpoint has no ", kind, " \"", name, '"', others);
}

}  // namespace

/// A parsed payload, as views into the file.
struct Checkpoint::Contents {
  explicit Contents(std::string_view payload) {
    Reader reader(payload);
    random.noise = {reader.number<uint64_t>(), reader.number<uint32_t>(),
                    reader.number<uint64_t>()};
    populate_from(reader.bytes(), [&](std::istream& in) { in >> random.engine; });
    for (auto count = reader.number<uint64_t>(); count > 0; --count) {
      const std::string_view name = reader.bytes();
      models[name] = read_model(reader);
    }
    for (auto count = reader.number<uint64_t>(); count > 0; --count) {
      const std::string_view name = reader.bytes();
      objects[name] = reader.bytes();
    }
  }

  RandomState random;
  std::map<std::string_view, std::vector<SavedParameter>> models;
  std::map<std::string_view, std::string_view> objects;
};

void Checkpoint::reserve_name(const std::string& name) {
  detail::require(std::ranges::find(names_, name) == names_.end(), "Checkpoint::add: the name \"",
                  name, "\" is taken; give each item its own");
  names_.push_back(name);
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
  std::vector<std::string> states;
  states.reserve(objects_.size());
  for (const Object& object : objects_) states.push_back(bytes_of(object.save));

  detail::write_framed(path, [&](std::streambuf& sink) {
    binary_oarchive archive(sink);
    archive << noise.seed << noise.thread << noise.draws;
    write_bytes(archive, engine);
    write_count(archive, models_.size());
    for (const auto& [name, model] : models_) {
      write_bytes(archive, name);
      write_model(archive, model);
    }
    write_count(archive, objects_.size());
    for (size_t i = 0; i < objects_.size(); ++i) {
      write_bytes(archive, objects_[i].name);
      write_bytes(archive, states[i]);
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
      populate_from(contents.objects.at(order[i].name), order[i].populate);
    } catch (const std::exception& error) {
      for (size_t j = std::min(i + 1, backups.size()); j-- > 0;) {
        populate_from(backups[j], order[j].populate);
      }
      detail::fail("cannot restore \"", order[i].name, "\": ", error.what());
    }
  }
}

std::string Checkpoint::read(const std::string& path, const char* extra_object) {
  const InputFile file(path);
  const std::string_view payload = detail::verified_payload(file);
  const RandomState old_random = RandomState::current();
  try {
    const Contents contents(payload);
    for (const auto& [name, model] : models_) {
      check_model(model, find_item(contents.models, "model", name));
    }
    // Set here only to be checked, and again below, as an object may draw while it loads.
    set_noise_state(contents.random.noise);
    populate_objects(contents);
    for (const auto& [name, model] : models_) restore_model(model, contents.models.at(name));
    contents.random.make_current();
    if (extra_object == nullptr || !contents.objects.contains(extra_object)) return {};
    return std::string(contents.objects.at(extra_object));
  } catch (const std::exception& error) {
    old_random.make_current();
    file.fail(error.what());
  }
}

}  // namespace dynet
