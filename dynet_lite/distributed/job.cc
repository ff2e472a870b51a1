#include "dynet_lite/distributed/job.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/distributed/message.h"
#include "dynet_lite/train/flush_output.h"

namespace dynet::detail {
namespace {

/// In the order of Meeting.
constexpr const char* kActivities[] = {
    "is in mpi::initialize",  "is in mpi::distribute", "is in a trainer's update",
    "is in a generation",     "is in a sum",           "is in Checkpoint::save",
    "is in Checkpoint::load", "has left the job",      "has failed"};

/// Thrown by a meeting on every rank, so none of them need tell the others of it.
struct SharedFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

const char* activity_of(Meeting meeting) { return kActivities[static_cast<size_t>(meeting)]; }

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

}  // namespace

std::shared_ptr<Job>& current_job() {
  // Never destroyed, as MPI may be finalized while the process exits.
  static auto* job = new std::shared_ptr<Job>;
  return *job;
}

Job::Job(std::unique_ptr<Network> network)
    : random(network->rank),
      network_(std::move(network)),
      process_(getpid()),
      headers_(size()),
      messages_(size()),
      sizes_(size()),
      offsets_(size()) {}

bool Job::is_own_thread() const {
  return std::this_thread::get_id() == thread_ && getpid() == process_;
}

TaskRange Job::share(uint64_t count, unsigned rank) const {
  // Rounding up gives rank 0 the first item.
  const auto begin_of = [&](uint64_t r) { return (count * r + size() - 1) / size(); };
  return {begin_of(rank), begin_of(rank + 1)};
}

unsigned Job::start(const mpi::Settings& settings, unsigned seed) {
  MessageWriter own;
  if (rank() == 0) own.put(seed);
  const auto describe = [&](Facts& facts) {
    facts.add("check_every ", settings.check_every);
    facts.add("bucket_bytes ", settings.bucket_bytes);
  };
  const auto first_seed =
      MessageReader(meet(Meeting::kStart, describe, own.bytes())[0]).get<unsigned>();
  settings_ = settings;
  return first_seed;
}

void Job::leave() {
  thread_ = std::this_thread::get_id();  // MPI may be finalized by another.
  flush_output();                        // Another rank may end the job first.
  without_fail([&] { meet(Meeting::kLeave); });
  open_ = false;
  network_->close();
}

void Job::abort(const std::string& message) {
  flush_output();
  std::fprintf(stderr, "dynet_lite: rank %u ends the job: %s\n", rank(), message.c_str());
  // From another thread, the launcher ends the job when this process has gone.
  if (is_own_thread()) network_->abort();
  std::_Exit(EXIT_FAILURE);
}

Span<std::string_view> Job::meet(Meeting meeting, Description describe, std::string_view message) {
  Facts facts(false);
  attempt([&] { describe(facts); });
  exchange(meeting, facts.digest(), message);
  for (unsigned other = 0; other < size(); ++other) {
    require<SharedFailure>(headers_[other].meeting != Meeting::kFailure, "rank ", other, ": ",
                           messages_[other]);
  }
  for (unsigned other = 1; other < size(); ++other) {
    require<SharedFailure>(headers_[other].meeting == headers_[0].meeting, "mpi: rank ", other, ' ',
                           activity_of(headers_[other].meeting), " while rank 0 ",
                           activity_of(headers_[0].meeting),
                           "; unless one has stopped on an error, have all ranks make the "
                           "same calls, as many times");
  }
  for (unsigned other = 1; other < size(); ++other) {
    if (headers_[other].digest != headers_[0].digest) {
      explain_disagreement(meeting, describe, other);
    }
  }
  return messages_;
}

Span<std::string_view> Job::meet(Meeting meeting, std::string_view message) {
  const auto nothing = [](Facts&) {};
  return meet(meeting, nothing, message);
}

void Job::attempt(FunctionRef<void()> work) {
  require_usable();
  try {
    work();
  } catch (const SharedFailure&) {
    throw;
  } catch (...) {
    network_->tasks.assign({});
    exchange(Meeting::kFailure, 0, message_of(std::current_exception()));
    throw;
  }
}

void Job::require_usable() const {
  require<std::logic_error>(open_,
                            "mpi: this trainer was distributed in a job that has been left; make "
                            "a new one, or distribute it in the new job");
  require<std::logic_error>(is_own_thread(),
                            "mpi: only the thread that called mpi::initialize may talk to the "
                            "other ranks; make this call on it");
}

void Job::exchange(Meeting meeting, uint64_t digest, std::string_view message) {
  const Header own{meeting, digest, message.size()};
  network_->rendezvous(&own, headers_.data(), sizeof own);
  bytes_received_ += (size() - 1) * sizeof own;
  without_fail([&] { gather_messages(message); });
}

void Job::gather_messages(std::string_view own) {
  size_t total = 0;
  for (const Header& header : headers_) total += header.message_bytes;
  message_bytes_.resize(total);
  char* const all = message_bytes_.data();
  char* next = all;
  for (size_t r = 0; r < size(); ++r) {
    if (r == rank()) own.copy(next, own.size());
    messages_[r] = {next, headers_[r].message_bytes};
    next += headers_[r].message_bytes;
  }
  // A bucket at a time, since MPI counts in ints.
  for (size_t start = 0; start < total; start += settings_.bucket_bytes) {
    const size_t stop = std::min(total, start + settings_.bucket_bytes);
    for (size_t r = 0; r < size(); ++r) {
      const size_t offset = messages_[r].data() - all;
      const size_t begin = std::clamp(offset, start, stop);
      offsets_[r] = static_cast<int>(begin - start);
      sizes_[r] = static_cast<int>(std::clamp(offset + messages_[r].size(), start, stop) - begin);
    }
    network_->all_gather(all + start, sizes_, offsets_);
  }
  bytes_received_ += total - own.size();
}

void Job::explain_disagreement(Meeting meeting, Description describe, unsigned other) {
  Facts facts(true);
  if (rank() == 0 || rank() == other) without_fail([&] { describe(facts); });
  exchange(meeting, 0, facts.text());
  std::string_view ours = messages_[0];
  std::string_view theirs = messages_[other];
  std::string_view our_line;
  std::string_view their_line;
  while (our_line == their_line && !(ours.empty() && theirs.empty())) {
    our_line = take_line(ours);
    their_line = take_line(theirs);
  }
  fail<SharedFailure>("mpi: the ranks disagree: rank 0 has \"", our_line, "\" where rank ", other,
                      " has \"", their_line,
                      "\"; give all the same model, settings and instruction set, and change "
                      "weights on all or none");
}

void Job::without_fail(FunctionRef<void()> work) {
  try {
    work();
  } catch (...) {
    abort(message_of(std::current_exception()));
  }
}

}  // namespace dynet::detail
