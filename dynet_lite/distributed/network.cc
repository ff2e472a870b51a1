// The only file that calls MPI. Work is stolen by plain messages: one-sided operations need not
// progress while their target computes, and some installations have none between hosts.

#include "dynet_lite/distributed/network.h"

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>
#include <vector>

#include "dynet_lite/devices/system/system.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet::detail {
namespace {

constexpr int kRequestTag = 1, kAnswerTag = 2;

/// Divides the CPUs that this process may use by the ranks that compete for them.
unsigned share_of_cpus(MPI_Comm ranks) {
  const os::CpuSet own = os::allowed_cpus();
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int neighbours = 0;
  MPI_Comm_size(host, &neighbours);
  std::vector<os::CpuSet> masks(neighbours);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, masks.data(), sizeof own, MPI_BYTE, host);
  MPI_Comm_free(&host);

  const unsigned usable = thread_count();
  unsigned rivals = 0;
  for (const os::CpuSet& mask : masks) {
    // Fewer CPUs than the mask has means a container's quota, which binds the whole host.
    if ((mask & own).any() || usable != own.count()) ++rivals;
  }
  return std::max(1U, usable / rivals);
}

// The analyser cannot follow a request from one function to another.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)
class MpiNetwork final : public Network {
 public:
  MpiNetwork(MPI_Comm parent, int thread_level) {
    // A copy, so that our messages never meet the program's.
    MPI_Comm_dup(parent, &ranks_);
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
    int number = 0;
    MPI_Comm_rank(ranks_, &number);
    rank = number;
    MPI_Comm_size(ranks_, &number);
    size = number;
    threads = share_of_cpus(ranks_);
    if (thread_level == MPI_THREAD_SINGLE) threads = 1;
    listen();
  }

  void rendezvous(const void* own, void* all, size_t bytes) override {
    const int count = static_cast<int>(bytes);
    MPI_Request gathering = MPI_REQUEST_NULL;
    MPI_Iallgather(own, count, MPI_BYTE, all, count, MPI_BYTE, ranks_, &gathering);
    await(gathering);
  }

  void all_gather(void* all, Span<int> sizes, Span<int> offsets) override {
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all, sizes.data(), offsets.data(), MPI_BYTE, ranks_);
  }

  void all_to_all(const void* out, void* in, size_t block_bytes) override {
    const int count = static_cast<int>(block_bytes);
    MPI_Alltoall(out, count, MPI_BYTE, in, count, MPI_BYTE, ranks_);
  }

  IndexRange ask_for_tasks(unsigned other) override {
    IndexRange given;
    MPI_Request answer = MPI_REQUEST_NULL;
    MPI_Request question = MPI_REQUEST_NULL;
    // The receive comes first, so that the other's send cannot block on this rank.
    MPI_Irecv(&given, sizeof given, MPI_BYTE, static_cast<int>(other), kAnswerTag, ranks_, &answer);
    MPI_Isend(nullptr, 0, MPI_BYTE, static_cast<int>(other), kRequestTag, ranks_, &question);
    await(answer);
    await(question);
    return given;
  }

  void answer_requests() override {
    for (int asked = 1; asked != 0;) {
      MPI_Status status;
      MPI_Test(&request_, &asked, &status);
      if (asked != 0) answer(status.MPI_SOURCE);
    }
  }

  void close() override {
    MPI_Cancel(&request_);
    MPI_Wait(&request_, MPI_STATUS_IGNORE);
    MPI_Comm_free(&ranks_);
  }

  void abort() override { MPI_Abort(ranks_, EXIT_FAILURE); }

 private:
  void listen() { MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, kRequestTag, ranks_, &request_); }

  void answer(int other) {
    const IndexRange given = tasks.take_last_half();
    MPI_Send(&given, sizeof given, MPI_BYTE, other, kAnswerTag, ranks_);
    listen();
  }

  /// Whoever waits must answer, or two ranks could wait for each other.
  void await(MPI_Request awaited) {
    while (true) {
      MPI_Request either[] = {awaited, request_};
      int which = 0;
      MPI_Status status;
      MPI_Waitany(2, either, &which, &status);
      if (which == 0) return;
      answer(status.MPI_SOURCE);
    }
  }

  MPI_Comm ranks_ = MPI_COMM_NULL;
  /// Always posted, for the next rank that asks for tasks.
  MPI_Request request_ = MPI_REQUEST_NULL;
};
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

bool is_finalized() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized != 0;
}

void start_mpi() {
  static const pid_t process = getpid();
  static const std::thread::id thread = std::this_thread::get_id();
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  std::atexit([] {
    // Another thread may not finalize. The launcher ends a job whose rank exits without it.
    if (getpid() != process || std::this_thread::get_id() != thread) return;
    if (!is_finalized()) MPI_Finalize();
  });
}

/// MPI_Finalize first deletes the attributes of MPI_COMM_SELF, while all of MPI still works.
void call_at_finalize(void (*function)()) {
  static void (*registered)() = nullptr;
  if (std::exchange(registered, function) != nullptr) return;
  const auto on_delete = [](MPI_Comm, int, void*, void*) -> int {
    registered();
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  MPI_Comm_free_keyval(&key);
}

MPI_Comm checked_communicator(const void* communicator, size_t size) {
  require(size == sizeof(MPI_Comm),  // NOLINT(bugprone-sizeof-expression): may be a pointer
          "mpi::initialize_on: this is no MPI_Comm of the MPI that dynet_lite was built with");
  MPI_Comm given = *static_cast<const MPI_Comm*>(communicator);
  require(given != MPI_COMM_NULL,
          "mpi::initialize_on: the communicator is MPI_COMM_NULL; call it only on its members");
  int between_groups = 0;
  MPI_Comm_test_inter(given, &between_groups);
  require(between_groups == 0, "mpi::initialize_on: this is an intercommunicator; merge it first");
  return given;
}

}  // namespace

std::unique_ptr<Network> connect(const void* communicator, size_t communicator_size,
                                 void (*at_end)()) {
  require<std::logic_error>(!is_finalized(), "mpi::initialize: MPI has been finalized");
  int started = 0;
  MPI_Initialized(&started);
  require<std::logic_error>(started != 0 || communicator == nullptr,
                            "mpi::initialize_on: MPI has not been started; call MPI_Init_thread");
  if (started == 0) start_mpi();

  int thread_level = 0;
  int on_main_thread = 0;
  MPI_Query_thread(&thread_level);
  MPI_Is_thread_main(&on_main_thread);
  require<std::logic_error>(on_main_thread != 0 || thread_level >= MPI_THREAD_SERIALIZED,
                            "mpi::initialize: call it on the thread that started MPI, or start MPI "
                            "with MPI_THREAD_SERIALIZED");
  MPI_Comm parent = communicator != nullptr ? checked_communicator(communicator, communicator_size)
                                            : MPI_COMM_WORLD;
  call_at_finalize(at_end);
  return std::make_unique<MpiNetwork>(parent, thread_level);
}

}  // namespace dynet::detail
