// Trainer::save and populate. The form is two lines of text, with a version and the rule's name,
// and then little-endian fields in the order of the functions below. Version 1 has its counts as
// floats, an exponential average that starts from 0, and no fingerprints or histories.

#include <algorithm>
#include <bit>
#include <istream>
#include <ostream>
#include <string_view>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/files/input_file.h"
#include "dynet_lite/train/trainer.h"

namespace dynet {
namespace {

using detail::WeightAverage;

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kHeading = "dynet_lite trainer ";
constexpr int kTrainerVersion = 2;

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

std::string read_line(std::istream& in) {
  char line[128] = {};
  (in >> std::ws).getline(line, sizeof line);
  return line;
}

int read_version(std::istream& in) {
  const std::string line = read_line(in);
  for (int version = 1; version <= kTrainerVersion; ++version) {
    if (line == std::string(kHeading) + std::to_string(version)) return version;
  }
  detail::fail<std::runtime_error>(
      "Trainer::populate: the state begins ", detail::excerpt(line), ", which ",
      line.starts_with(kHeading) ? "a later dynet_lite wrote; upgrade to read it"
                                 : "no dynet_lite trainer writes; give what Trainer::save wrote");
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
  while (shadows.size() < parameters.size()) shadows.emplace_back(*parameters[shadows.size()]);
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
    write(out, entry.samples > 0 ? entry.mean.h : Tensor());
    write(out, entry.saved.h);
    write(out, entry.saved_decay);
    write(out, entry.fingerprint);
  }
}

WeightAverage read_average(std::istream& in, const ParameterCollection& model, int version) {
  WeightAverage average;
  average.kind = read<MovingAverage>(in);
  average.beta = read<float>(in);
  average.period = read<uint32_t>(in);
  average.phase = read<uint32_t>(in);
  average.swap = read<WeightAverage::Swap>(in);
  require_saved(average.kind >= MovingAverage::None && average.kind <= MovingAverage::Exponential &&
                    average.beta >= 0 && average.beta < 1 && average.phase < average.period &&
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
    if (version > 1) {
      entry.fingerprint = read<uint64_t>(in);
    } else if (entry.samples > 0) {
      TensorTools::scale(entry.mean.h, 1 / average.weight_of(entry.samples), 0);
    }
  }
  return average;
}

std::vector<double*> counts_of(Trainer& trainer) {
  return {&trainer.clips, &trainer.updates, &trainer.clips_since_status,
          &trainer.updates_since_status};
}

template <class History>
void write_histories(std::ostream& out, const std::vector<History>& histories) {
  write(out, static_cast<uint32_t>(histories.size()));
  for (const History& history : histories) {
    write(out, history.steps);
    write<uint8_t>(out, history.is_constant);
  }
}

template <class History>
std::vector<History> read_histories(std::istream& in, size_t available) {
  std::vector<History> histories(read_count(in, available));
  for (History& history : histories) history = {read<uint64_t>(in), read<uint8_t>(in) != 0};
  return histories;
}

/// Version 1 gave every parameter the trainer's count of steps. Those whose given moment is still
/// 0 throughout have taken none.
template <class History, class Shadow>
std::vector<History> guess_histories(std::vector<Shadow>& moments, size_t count, double updates) {
  std::vector<History> histories(count, {static_cast<uint64_t>(updates), false});
  for (size_t i = 0; i < moments.size(); ++i) {
    const Tensor& moment = whole(moments[i]);
    if (moment.device->squared_gradient_norm({.gradient = moment.v, .row_size = moment.d.size()}) ==
        0)
      histories[i].steps = 0;
  }
  return histories;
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
  out << kHeading << std::to_string(kTrainerVersion) << '\n' << own.name << '\n';
  write(out, learning_rate);
  write(out, clip_threshold);
  for (const double* count : counts_of(*this)) write(out, *count);
  for (const real* number : own.numbers) write(out, *number);
  for (const unsigned* counter : own.counters) write(out, *counter);
  write<uint8_t>(out, clipping_enabled);
  write<uint8_t>(out, sparse_updates_enabled);
  for (const Moment& moment : moments()) {
    if (moment.parameters != nullptr) write_shadows(out, *moment.parameters);
    if (moment.tables != nullptr) write_shadows(out, *moment.tables);
  }
  write_average(out, average_);
  write_histories(out, histories_);
  write_histories(out, table_histories_);
  detail::require<std::runtime_error>(!out.flush().fail(),
                                      "Trainer::save: the stream could not be written");
}

void Trainer::populate(std::istream& in) {
  const Settings own = settings();
  const std::vector<double*> counts = counts_of(*this);
  const Moments targets = moments();

  const int version = read_version(in);
  const std::string name = read_line(in);
  require_saved(name == own.name, "another kind of trainer was saved: expected \"", own.name,
                "\", found ", detail::excerpt(name));
  const auto rate = read<real>(in);
  const auto threshold = read<real>(in);
  std::vector<double> saved_counts(counts.size());
  for (double& count : saved_counts) {
    count = version > 1 ? read<double>(in) : read<real>(in);
    require_saved(count >= 0 && count <= 0x1p53, "the saved counts are damaged");
  }
  const std::vector<real> saved_numbers = read_values(in, own.numbers);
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
  WeightAverage average = read_average(in, *model, version);
  const size_t table_count = model->lookup_parameters_list().size();
  // Adam's second moment is the last to decay to 0.
  const size_t slowest = targets[1].parameters != nullptr ? 1 : 0;
  const double saved_updates = saved_counts[1];
  auto histories =
      version > 1 ? read_histories<History>(in, model->size())
                  : guess_histories<History>(parameters[slowest], model->size(), saved_updates);
  auto table_histories =
      version > 1 ? read_histories<History>(in, table_count)
                  : guess_histories<History>(tables[slowest], table_count, saved_updates);

  average_ = std::move(average);
  histories_ = std::move(histories);
  table_histories_ = std::move(table_histories);
  learning_rate = rate;
  clip_threshold = threshold;
  assign(counts, saved_counts);
  assign(own.numbers, saved_numbers);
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
