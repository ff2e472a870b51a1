#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <dynet_lite/checkpoint.h>
#include <dynet_lite/report.h>

#include "command_line.h"

namespace examples {

/// Runs a program's training loops. They show their progress, Ctrl-C saves a checkpoint, and the
/// same command goes on from there to the bits that an unbroken run would have had.
class Training {
 public:
  struct Loop {
    std::string label;
    size_t steps;
    /// All that a step changes.
    dynet::Checkpoint state;
    /// The name of what a step returns.
    const char* measure = "loss";
  };
  /// Takes the step of that number, or returns nothing to end the loop.
  using Step = std::function<std::optional<double>(size_t)>;

  /// Only a run with the same `settings`, that has read the same files, resumes from `path`.
  Training(std::string path, std::string settings);

  /// Runs a loop. Returns false if it was skipped, because the checkpoint is from a later one.
  bool run(Loop loop, const Step& step);
  /// Removes the checkpoint that the run resumed from.
  void finish() const;

  /// What the steps returned, and whatever they add.
  dynet::Metrics metrics;

 private:
  /// Where a run stands.
  struct Position {
    void save(std::ostream& out) const;
    void populate(std::istream& in);

    std::string settings;
    size_t loop = 0, step = 0;
  };

  Position saved_position() const;
  bool file_is_ours() const;
  [[noreturn]] void save_and_stop(const dynet::Checkpoint& state) const;

  std::string path_;
  Position position_;
  /// The loop that the checkpoint is from.
  std::optional<size_t> resumed_loop_;
};

/// The `main` of a program that trains: reads `options`, --checkpoint and --metrics, and calls
/// `body`. Returns the exit status.
int run_training(int argc, char** argv, const std::string& summary, std::vector<Option> options,
                 const std::function<void(Training&)>& body);

}  // namespace examples
