// Trainer::save and populate. The form is two lines of text, with a version and the rule's name,
// and then little-endian fields in the order of the functions below.

#include <bit>
#include <istream>
#include <ostream>
#include <string_view>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/error.h"
#include "dynet_lite/params/files/input_file.h"
#include "dynet_lite/train/trainer.h"

namespace dynet {
namespace {

using detail::WeightAverage;

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kHeading = "dynet_lite trainer 1";

template <class... Parts>
void require_saved(bool condition, const Parts&... parts) {
  detail::require<std::runtime_error>(condition, "Trainer::populate: ", parts...);
}

template <class T>
void write(std::ostream& out, const T& value) {
  out.write(reinterpret_cast<const char*>(&value), sizeof value);
}

void write(std::ostream& out, const Tensor& tensor) {
  write(out, tensor.v != nullptr ? tensor.d.size() : 0U);
  if (tensor.v == nullptr) return;
  const detail::HostView<float> values(detail::device_of(tensor), tensor.v, tensor.d.size());
  out.write(reinterpret_cast<const char*>(values.data()), tensor.d.size() * sizeof(float));
}

void read_bytes(std::istream& in, void* to, size_t count) {
  in.read(static_cast<char*>(to), static_cast<std::streamsize>(count));
  require_saved(!in.fail(), "the saved state is cut short");
}

template <class T>
T read(std::istream& in) {
  T value{};
  read_bytes(in, &value, sizeof value);
  return value;
}

void expect_line(std::istream& in, std::string_view expected, const char* cause) {
  char line[128] = {};
  (in >> std::ws).getline(line, sizeof line);
  require_saved(line == expected, cause, ": expected \"", expected, "\", found ",
                detail::excerpt(line));
}

uint32_t read_count(std::istream& in, size_t available) {
  const auto count = read<uint32_t>(in);
  require_saved(count <= available, "the saved state is for ", count,
                " parameters, where the model has ", available);
  return count;
}

Tensor& whole(ShadowParameters& shadow) { return shadow.h; }
Tensor& whole(ShadowLookupParameters& shadow) { return shadow.all_h; }

template <class Shadow, class Storage>
Shadow read_shadow(std::istream& in, const Storage& parameter, bool present = true) {
  const auto size = read<uint32_t>(in);
  require_saved(size == (present ? parameter.size() : 0), "the saved state has ", size,
                " numbers for ", parameter.name, ", which is ", parameter.whole_dim());
  if (!present) return {};
  std::vector<float> values(size);
  read_bytes(in, values.data(), size * sizeof(float));
  Shadow shadow(parameter);
  parameter.device->copy(whole(shadow).v, values.data(), size * sizeof(float));
  return shadow;
}

template <class Shadow>
void write_shadows(std::ostream& out, std::vector<Shadow>& shadows) {
  write(out, static_cast<uint32_t>(shadows.size()));
  for (Shadow& shadow : shadows) write(out, whole(shadow));
}

template <class Shadow, class List>
std::vector<Shadow> read_shadows(std::istream& in, const List& parameters) {
  std::vector<Shadow> shadows(read_count(in, parameters.size()));
  for (size_t i = 0; i < shadows.size(); ++i) shadows[i] = read_shadow<Shadow>(in, *parameters[i]);
  return shadows;
}

void write_average(std::ostream& out, const WeightAverage& average) {
  write(out, average.kind);
  write(out, average.beta);
  write(out, average.period);
  write(out, average.phase);
  write(out, average.swap);
  write(out, static_cast<uint32_t>(average.entries.size()));
  for (const WeightAverage::Entry& entry : average.entries) {
    write(out, entry.samples);
    write(out, entry.mean.h);
    write(out, entry.saved.h);
    write(out, entry.saved_decay);
  }
}

WeightAverage read_average(std::istream& in, const ParameterCollection& model) {
  WeightAverage average;
  average.kind = read<MovingAverage>(in);
  average.beta = read<float>(in);
  average.period = read<uint32_t>(in);
  average.phase = read<uint32_t>(in);
  average.swap = read<WeightAverage::Swap>(in);
  require_saved(average.kind >= MovingAverage::None && average.kind <= MovingAverage::Exponential &&
                    average.phase < average.period &&
                    average.swap <= WeightAverage::Swap::kWeightsLost,
                "the saved moving average is damaged");
  const auto& parameters = model.get_storage().all_params;
  average.entries.resize(read_count(in, parameters.size()));
  for (size_t i = 0; i < average.entries.size(); ++i) {
    WeightAverage::Entry& entry = average.entries[i];
    entry.samples = read<uint64_t>(in);
    const bool saved = entry.samples > 0 && average.swap == WeightAverage::Swap::kWeightsSaved;
    entry.mean = read_shadow<ShadowParameters>(in, *parameters[i], entry.samples > 0);
    entry.saved = read_shadow<ShadowParameters>(in, *parameters[i], saved);
    entry.saved_decay = read<float>(in);
  }
  return average;
}

std::vector<real*> with_common_numbers(Trainer& trainer, std::vector<real*> numbers) {
  numbers.insert(numbers.begin(),
                 {&trainer.learning_rate, &trainer.clip_threshold, &trainer.clips, &trainer.updates,
                  &trainer.clips_since_status, &trainer.updates_since_status});
  return numbers;
}

template <class T>
std::vector<T> read_values(std::istream& in, const std::vector<T*>& members) {
  std::vector<T> values(members.size());
  for (T& value : values) value = read<T>(in);
  return values;
}

template <class T>
void assign(const std::vector<T*>& members, const std::vector<T>& values) {
  for (size_t i = 0; i < members.size(); ++i) *members[i] = values[i];
}

}  // namespace

void Trainer::save(std::ostream& out) {
  const Settings own = settings();
  out << kHeading << '\n' << own.name << '\n';
  for (const real* number : with_common_numbers(*this, own.numbers)) write(out, *number);
  for (const unsigned* counter : own.counters) write(out, *counter);
  write<uint8_t>(out, clipping_enabled);
  write<uint8_t>(out, sparse_updates_enabled);
  for (const Moment& moment : moments()) {
    if (moment.parameters != nullptr) write_shadows(out, *moment.parameters);
    if (moment.tables != nullptr) write_shadows(out, *moment.tables);
  }
  write_average(out, average_);
  detail::require<std::runtime_error>(!out.flush().fail(),
                                      "Trainer::save: the stream could not be written");
}

void Trainer::populate(std::istream& in) {
  const Settings own = settings();
  const std::vector<real*> numbers = with_common_numbers(*this, own.numbers);
  const Moments targets = moments();

  expect_line(in, kHeading, "this is not a trainer that this version of dynet_lite saved");
  expect_line(in, own.name, "another kind of trainer was saved");
  const std::vector<real> saved_numbers = read_values(in, numbers);
  const std::vector<unsigned> saved_counters = read_values(in, own.counters);
  const bool clipping = read<uint8_t>(in) != 0;
  const bool sparse = read<uint8_t>(in) != 0;
  std::vector<ShadowParameters> parameters[std::tuple_size_v<Moments>];
  std::vector<ShadowLookupParameters> tables[std::tuple_size_v<Moments>];
  for (size_t i = 0; i < targets.size(); ++i) {
    if (targets[i].parameters != nullptr)
      parameters[i] = read_shadows<ShadowParameters>(in, model->parameters_list());
    if (targets[i].tables != nullptr)
      tables[i] = read_shadows<ShadowLookupParameters>(in, model->lookup_parameters_list());
  }
  average_ = read_average(in, *model);

  assign(numbers, saved_numbers);
  assign(own.counters, saved_counters);
  clipping_enabled = clipping;
  sparse_updates_enabled = sparse;
  for (size_t i = 0; i < targets.size(); ++i) {
    if (targets[i].parameters != nullptr) *targets[i].parameters = std::move(parameters[i]);
    if (targets[i].tables != nullptr) *targets[i].tables = std::move(tables[i]);
  }
  aux_allocated = alloc_impl();
  aux_allocated_lookup = alloc_lookup_impl();
}

void Trainer::populate(std::istream& in, real rate) {
  populate(in);
  learning_rate = rate;
}

}  // namespace dynet
