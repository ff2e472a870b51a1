#include "support/training.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <utility>

#include <dynet/globals.h>
#include <dynet/init.h>

#include "support/files.h"

namespace examples {
namespace {

std::atomic<int> caught_signal{0};

/// While it lives, a signal is only noted, so that the step under way can finish.
class DeferredSignal {
 public:
  explicit DeferredSignal(int number)
      : number_(number), before_(std::signal(number, [](int caught) { caught_signal = caught; })) {
    // A shell has its background jobs ignore Ctrl-C.
    if (before_ == SIG_IGN) std::signal(number, SIG_IGN);
  }
  DeferredSignal(const DeferredSignal&) = delete;
  DeferredSignal& operator=(const DeferredSignal&) = delete;
  ~DeferredSignal() { std::signal(number_, before_); }

 private:
  int number_;
  void (*before_)(int);
};

/// The library's flags that change what is learned.
std::string library_settings(std::vector<char*> words) {
  int count = static_cast<int>(words.size());
  words.push_back(nullptr);
  char** first = words.data();
  const dynet::DynetParams flags = dynet::extract_dynet_params(count, first);
  std::ostringstream text;
  if (flags.random_seed != 0) text << " --dynet-seed " << flags.random_seed;
  if (flags.weight_decay != 0) text << " --dynet-weight-decay " << flags.weight_decay;
  return text.str();
}

}  // namespace

void Training::Position::save(std::ostream& out) const {
  out << std::quoted(settings) << ' ' << loop << ' ' << step;
}

void Training::Position::populate(std::istream& in) { in >> std::quoted(settings) >> loop >> step; }

Training::Training(std::string path, std::string settings)
    : path_(std::move(path)), position_{std::move(settings)} {}

Training::Position Training::saved_position() const {
  // Loading a position brings back the file's random state, which a mere look must not do.
  const dynet::NoiseState noise = dynet::noise_state();
  const std::mt19937 engine = *dynet::rndeng;
  Position saved;
  dynet::Checkpoint().add("position", saved).load(path_);
  dynet::set_noise_state(noise);
  *dynet::rndeng = engine;
  return saved;
}

bool Training::file_is_ours() const {
  try {
    return saved_position().settings == position_.settings;
  } catch (const std::runtime_error&) {
    return false;
  }
}

bool Training::run(Loop loop, const Step& step) {
  if (position_.loop == 0) {
    position_.settings += " on files with the CRC " + std::to_string(checksum_of_files_read());
    if (std::filesystem::exists(path_)) {
      const Position saved = saved_position();
      if (saved.settings != position_.settings) {
        throw FileError(path_,
                        "this checkpoint is of another run; remove it, or name another with "
                        "--checkpoint\n  saved: " +
                            saved.settings + "\n  now:   " + position_.settings);
      }
      resumed_loop_ = saved.loop;
    }
  }
  ++position_.loop;
  position_.step = 0;
  if (position_.loop < resumed_loop_) {
    std::cout << "Done before " << path_ << " was saved.\n";
    return false;
  }
  loop.state.add("position", position_).add("metrics", metrics);
  if (position_.loop == resumed_loop_) {
    loop.state.load(path_);
    std::cout << "Resuming from " << path_ << " after " << position_.step << " steps.\n";
  }

  const DeferredSignal interrupt(SIGINT);
  const DeferredSignal terminate(SIGTERM);
  const std::string series = loop.label + ' ' + loop.measure;
  {
    dynet::Progress progress("  " + loop.label, loop.steps, position_.step);
    while (position_.step < loop.steps && caught_signal == 0) {
      const std::optional<double> value = step(position_.step);
      if (!value) break;
      metrics.add(series, position_.step++, *value);
      progress.step(*value, loop.measure);
    }
  }
  if (caught_signal != 0) save_and_stop(loop.state);
  return true;
}

void Training::save_and_stop(const dynet::Checkpoint& state) const {
  // Another run may have taken the name since this one began.
  const bool taken = std::filesystem::exists(path_) && !file_is_ours();
  const std::string path = taken ? path_ + '.' + std::to_string(getpid()) : path_;
  state.save(path);
  std::cout << "Saved " << path << " after " << position_.step << " steps. The same command "
            << (taken ? "with --checkpoint " + path + ' ' : "") << "resumes." << std::endl;
  // Dying of the signal stops a script that started the program, as an exit status would not.
  std::signal(caught_signal, SIG_DFL);
  std::raise(caught_signal);
  std::abort();
}

void Training::finish() const {
  if (resumed_loop_ && file_is_ours()) std::filesystem::remove(path_);
}

int run_training(int argc, char** argv, const std::string& summary, std::vector<Option> options,
                 const std::function<void(Training&)>& body) {
  const std::vector<char*> words(argv, argv + argc);
  const std::vector<Option> own_options = options;
  const std::string program = std::filesystem::path(argv[0]).filename();
  std::string checkpoint = program + ".ckpt";
  std::string metrics;
  options.push_back({"--checkpoint", &checkpoint, "where Ctrl-C saves the run"});
  options.push_back({"--metrics", &metrics, "a NAME, to write NAME.csv and NAME.svg"});

  return run(argc, argv, summary, options, [&] {
    std::string settings = program + library_settings(words);
    for (const Option& option : own_options) settings += ' ' + option.name + ' ' + option.value();
    Training training(checkpoint, settings);
    body(training);
    if (!metrics.empty()) {
      training.metrics.write_csv(metrics + ".csv");
      training.metrics.write_svg(metrics + ".svg", {.title = program});
    }
    training.finish();
  });
}

}  // namespace examples
