#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "dynet_lite/distributed/facts.h"
#include "dynet_lite/distributed/network.h"
#include "dynet_lite/distributed/rank_random.h"
#include "dynet_lite/evolution/function_ref.h"
#include "dynet_lite/mpi.h"

namespace dynet::detail {

/// Why ranks meet.
enum class Meeting : uint64_t {
  kStart,
  kDistribute,
  kUpdate,
  kGeneration,
  kSum,
  kSave,
  kLoad,
  kLeave,
  kFailure
};

/// Consecutive floats in a device's memory.
struct Stretch {
  Device* device;
  float* values;
  size_t count;
};

/// The ranks that train together. All that they do together begins with the same collective call,
/// in which each says what it has come for. So a rank that has failed, left or taken another branch
/// is noticed by all, where a call that matched no other would hang.
class Job {
 public:
  using Description = FunctionRef<void(Facts&)>;

  explicit Job(std::unique_ptr<Network> network);

  unsigned rank() const { return network_->rank; }
  unsigned size() const { return network_->size; }
  uint64_t bytes_received() const { return bytes_received_; }
  /// Whether the caller is the one thread, of the one process, that may talk to the other ranks.
  bool is_own_thread() const;
  /// A rank's even share of `count` items.
  TaskRange share(uint64_t count, unsigned rank) const;
  /// Whether the weights are compared at this step. The first steps show up unlike settings.
  bool checks_at(uint64_t step) const { return step < 2 || step % settings_.check_every == 0; }

  /// Adopts the settings, and returns rank 0's seed.
  unsigned start(const mpi::Settings& settings, unsigned seed);
  /// Waits for the other ranks to leave too. If they do not, it ends them.
  void leave();
  [[noreturn]] void abort(const std::string& message);

  /// Returns every rank's message, which lasts until the next meeting. Throws on all ranks if one
  /// has failed, has come for something else, or describes other facts.
  Span<std::string_view> meet(Meeting meeting, Description describe, std::string_view message = {});
  Span<std::string_view> meet(Meeting meeting, std::string_view message = {});
  /// Does work that a meeting will follow. If it throws, so does that meeting on the other ranks.
  void attempt(FunctionRef<void()> work);

  /// Sets each number to `scale` times its sum over the ranks, with the same bits on all.
  void sum(Span<Stretch> stretches, float scale = 1);

  /// Calls task(i) once, on some thread of some rank, for each i below `count`. A rank that has
  /// done its share takes from the others, unless a task has returned false. A meeting must follow.
  void run_tasks(size_t count, FunctionRef<bool(size_t)> task);
  /// Lets idle ranks take tasks. A long task should call it often; it costs next to nothing.
  void offer_tasks();

  RankRandom random;

 private:
  /// What each rank brings to a meeting.
  struct Header {
    Meeting meeting;
    uint64_t digest;
    uint64_t message_bytes;
  };

  void require_usable() const;
  void exchange(Meeting meeting, uint64_t digest, std::string_view message);
  void gather_messages(std::string_view own);
  [[noreturn]] void explain_disagreement(Meeting meeting, Description describe, unsigned other);
  void sum_bucket(size_t count, float scale);
  /// Ends the job if `work` throws, since the other ranks are in a call that it will not join.
  void without_fail(FunctionRef<void()> work);

  std::unique_ptr<Network> network_;
  mpi::Settings settings_;
  std::thread::id thread_ = std::this_thread::get_id();
  const pid_t process_;
  bool open_ = true;
  uint64_t bytes_received_ = 0;
  std::chrono::steady_clock::time_point next_offer_;

  // Kept between meetings for their memory.
  std::vector<Header> headers_;
  std::vector<std::string_view> messages_;
  std::string message_bytes_;
  std::vector<int> sizes_, offsets_;
  std::vector<float> bucket_, blocks_;
};

/// The job of this process, or null if there is none or it has one rank.
std::shared_ptr<Job>& current_job();

}  // namespace dynet::detail
