#include "dynet_lite/distributed/mpi_communicator.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/flush_output.h"

namespace dynet::detail {
namespace {

/// The first line of a fingerprint says what the rank is doing.
constexpr const char* kLeaving = "has left the job";

/// Thrown by a collective on every rank, so none of them need tell the others of it.
struct CollectiveError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void take_fingerprint(Fingerprint& fingerprint, const char* call, Communicator::Describe describe) {
  fingerprint.add(std::string_view(call) == kLeaving ? "" : "is in ", call);
  describe(fingerprint);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

}  // namespace

MpiCommunicator::MpiCommunicator(std::unique_ptr<Network> network)
    : network_(std::move(network)),
      process_(getpid()),
      headers_(size()),
      messages_(size()),
      sizes_(size()),
      offsets_(size()) {}

bool MpiCommunicator::is_own_thread() const {
  return std::this_thread::get_id() == thread_ && getpid() == process_;
}

void MpiCommunicator::leave() {
  thread_ = std::this_thread::get_id();  // MPI may be finalized by another.
  flush_output();                        // Another rank may end the job first.
  abort_on_error([&] { barrier(kLeaving); });
  open_ = false;
  network_->close();
}

void MpiCommunicator::abort(const std::string& message) {
  flush_output();
  std::fprintf(stderr, "dynet_lite: rank %u ends the job: %s\n", rank(), message.c_str());
  // From another thread, the launcher ends the job when this process has gone.
  if (is_own_thread()) network_->abort();
  std::_Exit(EXIT_FAILURE);
}

void MpiCommunicator::all_gather(const char* call, Transfer transfer, Describe describe) {
  Fingerprint fingerprint(/*keeps_text=*/false);
  std::string_view message;
  propagate_errors([&] {
    take_fingerprint(fingerprint, call, describe);
    message = archive_.pack([&](StateArchive& archive) { transfer(rank(), archive); });
  });
  exchange(message, fingerprint.hash(), /*failed=*/false);
  for (unsigned other = 0; other < size(); ++other)
    require<CollectiveError>(headers_[other].failed == 0, "rank ", other, ": ", messages_[other]);
  for (unsigned other = 1; other < size(); ++other) {
    if (headers_[other].fingerprint != headers_[0].fingerprint)
      explain_mismatch(call, describe, other);
  }
  for (unsigned other = 0; other < size(); ++other)
    archive_.unpack(messages_[other], [&](StateArchive& archive) { transfer(other, archive); });
}

void MpiCommunicator::propagate_errors(FunctionRef<void()> work) {
  require<std::logic_error>(open_,
                            "mpi: this trainer was distributed in a job that has been left; make "
                            "a new one, or distribute it in the new job");
  require<std::logic_error>(is_own_thread(),
                            "mpi: only the thread that called mpi::initialize may talk to the "
                            "other ranks; make this call on it");
  try {
    work();
  } catch (const CollectiveError&) {
    throw;
  } catch (...) {
    network_->tasks.assign({});
    exchange(message_of(std::current_exception()), 0, /*failed=*/true);
    throw;
  }
}

void MpiCommunicator::exchange(std::string_view message, uint64_t fingerprint, bool failed) {
  const Header own{fingerprint, message.size(), failed ? 1U : 0U};
  network_->rendezvous(&own, headers_.data(), sizeof own);
  bytes_received += (size() - 1) * sizeof own;
  abort_on_error([&] { gather_messages(message); });
}

void MpiCommunicator::gather_messages(std::string_view own) {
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
  for (size_t start = 0; start < total; start += settings.bucket_bytes) {
    const size_t stop = std::min(total, start + settings.bucket_bytes);
    for (size_t r = 0; r < size(); ++r) {
      const size_t offset = messages_[r].data() - all;
      const size_t begin = std::clamp(offset, start, stop);
      offsets_[r] = static_cast<int>(begin - start);
      sizes_[r] = static_cast<int>(std::clamp(offset + messages_[r].size(), start, stop) - begin);
    }
    network_->all_gather(all + start, sizes_, offsets_);
  }
  bytes_received += total - own.size();
}

void MpiCommunicator::explain_mismatch(const char* call, Describe describe, unsigned other) {
  Fingerprint fingerprint(/*keeps_text=*/true);
  if (rank() == 0 || rank() == other)
    abort_on_error([&] { take_fingerprint(fingerprint, call, describe); });
  exchange(fingerprint.text(), 0, /*failed=*/false);
  std::string_view ours = messages_[0];
  std::string_view theirs = messages_[other];
  std::string_view our_line = take_line(ours);
  std::string_view their_line = take_line(theirs);
  require<CollectiveError>(our_line == their_line, "mpi: rank ", other, ' ', their_line,
                           " while rank 0 ", our_line, "; unless one has stopped on an error, ",
                           "have all ranks make the same calls, as many times");
  while (our_line == their_line && !(ours.empty() && theirs.empty())) {
    our_line = take_line(ours);
    their_line = take_line(theirs);
  }
  fail<CollectiveError>("mpi: the ranks disagree: rank 0 has \"", our_line, "\" where rank ", other,
                        " has \"", their_line,
                        "\"; give all the same model, settings and instruction set, and change "
                        "weights on all or none");
}

void MpiCommunicator::abort_on_error(FunctionRef<void()> work) {
  try {
    work();
  } catch (...) {
    abort(message_of(std::current_exception()));
  }
}

}  // namespace dynet::detail
