// Work stealing. Each rank starts on its own share, so that tasks of even length cost no waiting.

#include <algorithm>
#include <atomic>

#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/distributed/mpi_communicator.h"

namespace dynet::detail {
namespace {

/// An idle rank asks no more than these, so that requests do not grow as the square of the ranks.
constexpr unsigned kMaxVictims = 8;
constexpr std::chrono::microseconds kOfferPeriod{50};

}  // namespace

void MpiCommunicator::run_tasks(size_t count, FunctionRef<bool(size_t)> task) {
  std::atomic<bool> healthy{true};
  const auto run_all = [&](IndexRange tasks) {
    network_->tasks.assign(tasks);
    if (tasks.size() == 0) return;
    parallel_for(std::min<size_t>(free_thread_count(), tasks.size()), [&](size_t /*thread*/) {
      while (const auto index = network_->tasks.take_first()) {
        offer_tasks();
        if (!task(*index)) healthy = false;
      }
    });
  };

  propagate_errors([&] {
    run_all(share(count, rank()));
    // With a task a rank, or fewer, none is ever left waiting.
    const unsigned victims = count > size() ? std::min(kMaxVictims, size() - 1) : 0;
    // A rank whose tasks fail at once would otherwise take, and spoil, those of all the others.
    for (unsigned i = 0; i < victims && healthy;) {
      const unsigned victim = (rank() + 1 + i * (size() - 1) / victims) % size();
      const IndexRange taken = network_->ask_for_tasks(victim);
      bytes_received += sizeof taken;
      if (taken.size() > 0) {
        require<std::runtime_error>(taken.end <= count, "mpi: rank ", victim,
                                    " simulates more slices than rank ", rank(),
                                    "; have all ranks call simulate on the same ESTrainer");
        run_all(taken);
      } else {
        ++i;
      }
    }
  });
}

void MpiCommunicator::offer_tasks() {
  if (std::this_thread::get_id() != thread_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_offer_) return;
  next_offer_ = now + kOfferPeriod;
  network_->answer_requests();
}

}  // namespace dynet::detail
