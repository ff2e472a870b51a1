// A checkpoint of a job is that of one process, with one more item: each rank's own random state.

#include <locale>
#include <sstream>

#include "dynet_lite/distributed/job.h"
#include "dynet_lite/train/checkpoint.h"
#include "dynet_lite/train/checkpoint_frame.h"

namespace dynet {
namespace {

using detail::Meeting;
using detail::RandomState;

/// No user gives an item this name.
const char* const kRanksItem = "\x01ranks";

std::string line_of(const RandomState& state) {
  const NoiseState& noise = state.noise;
  return detail::join(noise.seed, ' ', noise.thread, ' ', noise.draws, ' ', state.engine, ' ',
                      detail::thread_numbering().next, '\n');
}

/// The item is the number of ranks, then a line for each. False unless it has as many as the job.
bool restore_own_state(const std::string& item, detail::Job& job) {
  std::istringstream in(item);
  in.imbue(std::locale::classic());
  in.exceptions(std::ios::badbit);
  unsigned ranks = 0;
  if (!(in >> ranks) || ranks != job.size()) return false;
  for (unsigned line = 0; line <= job.rank(); ++line) in.ignore(item.size(), '\n');
  RandomState state;
  in >> state.noise.seed >> state.noise.thread >> state.noise.draws >> state.engine;
  if (in.fail()) return false;
  uint64_t next_thread = detail::ThreadNumbering::fresh_after(state.noise).next;
  if (in.peek() == ' ') in >> next_thread;
  job.random.set_own(state, next_thread);
  return true;
}

}  // namespace

void Checkpoint::save_in(detail::Job& job, const std::string& path) const {
  const std::string own = job.random.apart() ? line_of(job.random.own()) : "";
  const Span<std::string_view> lines = job.meet(Meeting::kSave, own);
  job.attempt([&] {
    if (job.rank() > 0) return;
    const auto save_ranks = [&](std::ostream& out) {
      out << job.size() << '\n';
      for (const std::string_view line : lines) out << line;
    };
    Checkpoint whole = *this;
    if (job.random.apart()) whole.objects_.push_back({kRanksItem, save_ranks, nullptr, true});
    const detail::CommonRandomScope common;
    whole.write(path);
  });
  // No rank goes on until the file is there.
  job.meet(Meeting::kSave);
}

void Checkpoint::load_in(detail::Job& job, const std::string& path) {
  // No rank changes anything until all have found the same sound file.
  uint64_t checksum = 0;
  job.meet(Meeting::kLoad, [&](detail::Facts& facts) {
    checksum = detail::FrameReader(path).verify();
    facts.add("a checkpoint with the checksum ", checksum);
  });
  job.attempt([&] {
    std::string ranks;
    {
      const detail::CommonRandomScope common;
      ranks = read(path, kRanksItem);
    }
    if (resumes_a_run() && !restore_own_state(ranks, job)) job.random.seed_own(checksum);
  });
  job.meet(Meeting::kLoad);
}

}  // namespace dynet
