#include "dynet_lite/engine/profile.h"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <map>
#include <mutex>
#include <string_view>
#include <tuple>

#include "dynet_lite/devices/util/mutex.h"

namespace dynet::detail {
namespace {

struct Totals {
  std::string label;
  double seconds = 0;
  double flops = 0;
  size_t batches = 0;
  size_t copies = 0;
};

struct Profile {
  ~Profile() { print(std::cerr); }

  void print(std::ostream& out) {
    std::vector<Totals> sorted;
    double all_seconds = 0;
    for (const auto& [key, totals] : std::exchange(rows, {})) {
      sorted.push_back(totals);
      all_seconds += totals.seconds;
    }
    if (sorted.empty()) return;
    std::sort(sorted.begin(), sorted.end(),
              [](const Totals& a, const Totals& b) { return a.seconds > b.seconds; });
    std::ostringstream table;
    table.imbue(std::locale::classic());
    table << "        ms      %  GFLOP/s    batches  mean size  op\n"
          << std::fixed << std::setprecision(1);
    for (const Totals& row : sorted) {
      table << std::setw(10) << 1e3 * row.seconds << std::setw(7) << 100 * row.seconds / all_seconds
            << std::setw(9);
      if (row.flops > 0) {
        table << 1e-9 * row.flops / row.seconds;
      } else {
        table << '-';
      }
      table << std::setw(11) << row.batches << std::setw(11)
            << static_cast<double>(row.copies) / static_cast<double>(row.batches) << "  "
            << row.label << '\n';
    }
    out << table.str();
  }

  Mutex mutex;
  /// By name, pass and the size of an example of the result and of the first argument.
  std::map<std::tuple<std::string_view, Pass, unsigned, unsigned>, Totals> rows;
};

Profile& profile() {
  static Profile instance;
  return instance;
}

}  // namespace

void ProfileScope::record() const {
  static constexpr const char* kPassNames[] = {"", ", backward", ", weight gradient"};
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - *start_;
  const Op& op = *batch_.op;
  const char* function = values_.tape.node(batch_.tasks[0].node).function;
  const size_t copies = batch_.tasks.size() * values_.members_of(*op.shape);
  const std::lock_guard lock(profile().mutex);
  Totals& totals =
      profile().rows[{function, pass_, op.dim().batch_size(), op.x_dim(0).batch_size()}];
  if (totals.batches++ == 0) {
    totals.label = join(function, ' ', op.x_dim(0).single_batch(), " to ", op.dim().single_batch(),
                        kPassNames[static_cast<size_t>(pass_)]);
  }
  totals.seconds += elapsed.count();
  totals.copies += copies;
  // A backward step makes one product or two, depending on what is wanted and what is put off.
  if (pass_ != Pass::kBackward) totals.flops += op.flops() * static_cast<double>(copies);
}

void print_profile(std::ostream& out) {
  const std::lock_guard lock(profile().mutex);
  profile().print(out);
}

}  // namespace dynet::detail
