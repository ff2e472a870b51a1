// How long a model takes to load, from files that the system has in its cache.
// Usage: load_model [MEGABYTES]    The size of each file; 100 by default.
//
// The text part uses only DyNet's API, so that the same source times DyNet. A checkpoint is timed
// beside a plain read of its file, into new memory and into memory that is in use already.

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include <dynet/dynet.h>
#include <dynet/io.h>
#include <dynet/model.h>

#if __has_include(<dynet_lite/checkpoint.h>)
#include <dynet_lite/checkpoint.h>
#define HAS_CHECKPOINTS
#endif

namespace {

template <class Action>
double median_milliseconds(int runs, const Action& action) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times(runs);
  for (double& time : times) {
    const auto start = Clock::now();
    action();
    time = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// Half of the weights in a table, and the rest in square matrices.
void add_weights(dynet::ParameterCollection& model, size_t count) {
  constexpr unsigned kWidth = 256;
  model.add_lookup_parameters(count / 2 / kWidth, {kWidth});
  while (model.parameter_count() < count) model.add_parameters({kWidth, kWidth});
}

void time_text(const std::string& path, size_t bytes) {
  constexpr size_t kBytesPerNumber = 16;
  dynet::ParameterCollection model;
  add_weights(model, bytes / kBytesPerNumber);
  const double save = median_milliseconds(1, [&] { dynet::TextFileSaver(path).save(model); });
  const double load = median_milliseconds(3, [&] { dynet::TextFileLoader(path).populate(model); });
  std::cout << "text_save_ms " << save << "\ntext_load_ms " << load << '\n';
}

#ifdef HAS_CHECKPOINTS
void time_checkpoint(const std::string& path, size_t bytes) {
  constexpr int kRuns = 9;
  dynet::ParameterCollection model;
  add_weights(model, bytes / sizeof(float));
  dynet::Checkpoint checkpoint;
  checkpoint.add("model", model).save(path);

  const auto size = static_cast<std::streamsize>(std::filesystem::file_size(path));
  const auto read_into = [&](char* to) { std::ifstream(path, std::ios::binary).read(to, size); };
  std::vector<char> used(size);
  const double load = median_milliseconds(kRuns, [&] { checkpoint.load(path); });
  const double read_used = median_milliseconds(kRuns, [&] { read_into(used.data()); });
  const double read_new =
      median_milliseconds(kRuns, [&] { read_into(std::unique_ptr<char[]>(new char[size]).get()); });
  std::cout << "checkpoint_load_ms " << load << "\nread_into_used_memory_ms " << read_used
            << "\nread_into_new_memory_ms " << read_new << "\ncheckpoint_speed_over_faster_read "
            << std::min(read_used, read_new) / load << '\n';
}
#endif

}  // namespace

int main(int argc, char** argv) {
  dynet::initialize(argc, argv);
  const size_t bytes = (argc > 1 ? std::stoul(argv[1]) : 100) * 1'000'000;
  const std::string path =
      std::filesystem::temp_directory_path() / ("load_model-" + std::to_string(getpid()));
  time_text(path, bytes);
#ifdef HAS_CHECKPOINTS
  time_checkpoint(path, bytes);
#endif
  std::filesystem::remove(path);
}
