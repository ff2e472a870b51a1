#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "dynet_lite/distributed/mpi.h"
#include "dynet_lite/distributed/network.h"
#include "dynet_lite/train/communicator.h"
#include "dynet_lite/train/memory_archive.h"

namespace dynet::detail {

/// The ranks of an MPI job. Every collective begins with the same MPI call, an all-gather of small
/// headers. So a rank that has failed, left or taken another branch is noticed by all, where an MPI
/// call that matched no other would hang.
class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(std::unique_ptr<Network> network);

  unsigned rank() const override { return network_->rank; }
  unsigned size() const override { return network_->size; }
  /// The first steps are compared too, as they show up unlike settings.
  bool compares_weights_at(uint64_t step) const override {
    return step < 2 || step % settings.check_every == 0;
  }
  void all_gather(const char* call, Transfer transfer, Describe describe) override;
  void all_reduce(Span<DeviceArray> arrays, Reduction reduction) override;
  void propagate_errors(FunctionRef<void()> work) override;
  void run_tasks(size_t count, FunctionRef<bool(size_t)> task) override;
  void offer_tasks() override;

  /// Waits for the other ranks to leave too. If they do not, it ends them.
  void leave();
  /// Prints the message, and ends every rank.
  [[noreturn]] void abort(const std::string& message);

  /// Equal on all ranks.
  mpi::Settings settings;
  uint64_t bytes_received = 0;

 private:
  struct Header {
    uint64_t fingerprint;
    uint64_t message_bytes;
    /// Not 0 if the rank has failed. Its message is then that of the exception.
    uint64_t failed;
  };

  /// Whether the caller is the one thread, of the one process, that may talk to the other ranks.
  bool is_own_thread() const;
  /// Fills `headers_` and `messages_`.
  void exchange(std::string_view message, uint64_t fingerprint, bool failed);
  void gather_messages(std::string_view own);
  [[noreturn]] void explain_mismatch(const char* call, Describe describe, unsigned other);
  void reduce_bucket(size_t count, Reduction reduction);
  /// Ends the job if `work` throws, since the other ranks are in an MPI call that it will not join.
  void abort_on_error(FunctionRef<void()> work);

  std::unique_ptr<Network> network_;
  std::thread::id thread_ = std::this_thread::get_id();
  const pid_t process_;
  bool open_ = true;
  std::chrono::steady_clock::time_point next_offer_;

  // Kept between collectives for their memory.
  MemoryArchive archive_;
  std::vector<Header> headers_;
  std::vector<std::string_view> messages_;
  std::string message_bytes_;
  std::vector<int> sizes_, offsets_;
  std::vector<float> bucket_, blocks_;
  /// Where the numbers in `bucket_` came from.
  std::vector<DeviceArray> pieces_;
};

}  // namespace dynet::detail
