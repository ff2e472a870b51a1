#include "dynet/compat/forked_workers.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

#include "dynet_lite/devices/noise/user_engine.h"
#include "dynet_lite/devices/system/system.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/flush_output.h"
#include "dynet_lite/devices/util/scope_exit.h"
#include "dynet_lite/runtime/init.h"

namespace dynet::detail {
namespace {

/// The first byte of each message.
enum : char { kLearn = 'L', kEvaluate = 'E', kResult = 'R', kFailure = 'F' };

constexpr const char* kDeath = "its process ended";

[[noreturn]] void fail_to_start(int error) {
  throw std::system_error(error, std::generic_category(), "mp: cannot start a worker");
}

}  // namespace

ForkedWorkers::ForkedWorkers(unsigned count, size_t most_items, const Work& work)
    : shared_bytes_(sizeof(Queue) + most_items * sizeof(unsigned)) {
  require(count >= 1 && count <= kMaxThreads, "mp: cannot run ", count, " workers; ask for 1 to ",
          kMaxThreads);
  for (const Device* device : get_device_manager()->get_devices()) {
    require<std::runtime_error>(
        device->type == DeviceType::CPU, "mp: forked workers cannot use ", device->name,
        "; leave out --dynet-gpus and --dynet-devices, or train in one process");
  }
  queue_ = new (host_device().allocate(shared_bytes_, /*shared=*/true)) Queue;
  try {
    workers_.reserve(count);
    while (workers_.size() < count) spawn(work);
  } catch (...) {
    stop();
    throw;
  }
}

void ForkedWorkers::spawn(const Work& work) {
  const auto seed = static_cast<unsigned>((*rndeng)());
  int ends[2];
  if (!os::open_socket_pair(ends)) fail_to_start(errno);
  flush_output();
  const pid_t pid = fork();
  const int error = errno;
  if (pid == 0) {
    close(ends[0]);
    for (const Worker& sibling : workers_) close(sibling.socket);
    reset_rng(seed);
    set_thread_count(1);
    serve(ends[1], work);
    _exit(0);
  }
  close(ends[1]);
  if (pid < 0) {
    close(ends[0]);
    fail_to_start(error);
  }
  workers_.push_back({pid, ends[0]});
}

void ForkedWorkers::serve(int socket, const Work& work) {
  const NextItem next = [this](unsigned& item) {
    const size_t position = queue_->next++;
    if (position < queue_->count) item = queue_->items()[position];
    return position < queue_->count;
  };
  while (true) {
    const std::string order = os::receive_message(socket);
    if (order.empty()) return;
    std::string reply(1, kFailure);
    try {
      reply += work(*this, order.front() == kLearn, next);
      reply.front() = kResult;
    } catch (...) {
      reply += message_of(std::current_exception());
      queue_->next = queue_->count;
    }
    flush_output();
    os::send_message(socket, reply);
  }
}

void ForkedWorkers::with_lock(const std::function<void()>& action) {
  while (queue_->locked.exchange(true)) {
    require<std::runtime_error>(!queue_->worker_died, kDeath);
    std::this_thread::yield();
  }
  const ScopeExit unlock([&] { queue_->locked = false; });
  action();
}

std::vector<std::string> ForkedWorkers::run(Span<unsigned> items, bool learn) {
  std::copy(items.begin(), items.end(), queue_->items());
  queue_->count = items.size();
  queue_->next = 0;
  const std::string order(1, learn ? kLearn : kEvaluate);
  for (const Worker& worker : workers_) os::send_message(worker.socket, order);

  std::vector<pollfd> awaited;
  awaited.reserve(workers_.size());
  for (const Worker& worker : workers_) awaited.push_back({worker.socket, POLLIN, 0});
  std::vector<std::string> results(workers_.size());
  std::optional<std::string> failure;
  for (size_t left = workers_.size(); left > 0;) {
    if (poll(awaited.data(), awaited.size(), -1) < 0) {
      if (errno == EINTR) continue;
      throw std::system_error(errno, std::generic_category(), "mp: cannot wait for the workers");
    }
    for (size_t i = 0; i < awaited.size(); ++i) {
      if (awaited[i].revents == 0) continue;
      const std::string reply = os::receive_message(std::exchange(awaited[i].fd, -1));
      --left;
      if (reply.empty()) {
        failure = kDeath;
        queue_->worker_died = true;
      } else if (reply.front() == kFailure) {
        failure = reply.substr(1);
      } else {
        results[i] = reply.substr(1);
      }
    }
  }
  if (failure) fail<std::runtime_error>("mp: a worker failed: ", *failure);
  return results;
}

void ForkedWorkers::stop() {
  for (const Worker& worker : workers_) {
    shutdown(worker.socket, SHUT_RDWR);
    close(worker.socket);
  }
  for (const Worker& worker : workers_) {
    while (waitpid(worker.pid, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  host_device().release(queue_, shared_bytes_, /*shared=*/true);
}

}  // namespace dynet::detail
