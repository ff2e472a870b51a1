// A trainer's saved state: two lines of text, with the version and the rule's name, and then the
// fields that transfer_state lists.

#include <istream>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>

#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/files/input_file.h"
#include "dynet_lite/train/memory_archive.h"
#include "dynet_lite/train/trainer.h"

namespace dynet {
namespace {

constexpr std::string_view kHeading = "dynet_lite trainer ";
constexpr int kTrainerVersion = 2;

std::string read_line(std::istream& in) {
  char line[128] = {};
  (in >> std::ws).getline(line, sizeof line);
  return line;
}

/// Returns the version.
int read_heading(std::istream& in, const char* rule) {
  const std::string line = read_line(in);
  for (int version = 1; version <= kTrainerVersion; ++version) {
    if (line != detail::join(kHeading, version)) continue;
    const std::string name = read_line(in);
    detail::require<std::runtime_error>(
        name == rule, "Trainer::populate: another kind of trainer was saved: expected \"", rule,
        "\", found ", detail::excerpt(name));
    return version;
  }
  detail::fail<std::runtime_error>(
      "Trainer::populate: the state begins ", detail::excerpt(line), ", which ",
      line.starts_with(kHeading) ? "a later dynet_lite wrote; upgrade to read it"
                                 : "no dynet_lite trainer writes; give what Trainer::save wrote");
}

}  // namespace

void Trainer::transfer_counters(StateArchive& archive) {
  archive(learning_rate, clips, updates, clips_since_status, updates_since_status);
  for (unsigned* counter : settings().counters) archive(*counter);
  const size_t parameters = model->get_storage().all_params.size();
  archive.transfer_size(states_, parameters);
  for (detail::ParameterState& state : states_) archive(state.steps, state.is_constant);
  average_.transfer_counters(archive, parameters);
}

void Trainer::transfer_state(StateArchive& archive) {
  transfer_counters(archive);
  archive(clip_threshold, clipping_enabled, sparse_updates_enabled);
  for (real* number : settings().numbers) archive(*number);
  for (size_t i = 0; i < states_.size(); ++i) {
    const ParameterStorageBase& parameter = *model->get_storage().all_params[i];
    for (Tensor& moment : states_[i].moments)
      detail::transfer_tensor(archive, moment, parameter, detail::host_device());
  }
  average_.transfer_state(archive, *model);
}

void Trainer::save(std::ostream& out) {
  adopt_shadows();
  out << detail::join(kHeading, kTrainerVersion, '\n', settings().name, '\n');
  StateArchive archive(out, "Trainer::save");
  transfer_state(archive);
  detail::require<std::runtime_error>(!out.flush().fail(),
                                      "Trainer::save: the stream could not be written");
}

void Trainer::populate(std::istream& in) {
  const int version = read_heading(in, settings().name);
  StateArchive archive(in, "Trainer::populate");
  detail::MemoryArchive memory;
  // With the tensors set aside, a backup of all the rest is a few numbers.
  auto old_states = std::exchange(states_, {});
  auto old_average = std::exchange(average_, {});
  const auto transfer = [&](StateArchive& numbers) { transfer_state(numbers); };
  std::string_view backup;
  try {
    backup = memory.pack(transfer);
    version == 1 ? read_state_version_1(archive) : transfer_state(archive);
    for (const double count : {clips, updates, clips_since_status, updates_since_status}) {
      detail::require<std::runtime_error>(count >= 0 && count <= 0x1p53,
                                          "Trainer::populate: the saved counts are damaged");
    }
    average_.check_loaded();
    install_loaded_moments();
  } catch (...) {
    states_.clear();
    average_ = {};
    if (!backup.empty()) memory.unpack(backup, transfer);
    states_ = std::move(old_states);
    average_ = std::move(old_average);
    throw;
  }
}

// The moments were read to the host, so that a failure left the trainer's own untouched.
void Trainer::install_loaded_moments() {
  states_.resize(model->get_storage().all_params.size());
  std::vector<detail::ParameterState> loaded = states_;
  allocate_moments();
  for (size_t i = 0; i < states_.size(); ++i) {
    for (size_t k = 0; k < states_[i].moments.size(); ++k) {
      Tensor& moment = states_[i].moments[k];
      const Tensor saved = std::move(loaded[i].moments[k]);  // Freed as soon as it is copied.
      if (moment.v == nullptr) continue;
      saved.v != nullptr ? TensorTools::copy_elements(moment, saved) : TensorTools::zero(moment);
    }
  }
}

void Trainer::populate(std::istream& in, real rate) {
  populate(in);
  learning_rate = rate;
}

}  // namespace dynet
