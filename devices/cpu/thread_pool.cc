#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "dynet_lite/devices/cpu/thread_policy.h"
#include "dynet_lite/devices/cpu/work_shares.h"
#include "dynet_lite/devices/scratch.h"
#include "dynet_lite/devices/system/system.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/float_mode.h"

namespace dynet::detail {
namespace {

using Clock = std::chrono::steady_clock;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Workers that spin briefly between the kernels of a step, and sleep when none comes. A loop never
/// waits for a worker that has not begun: whoever is running takes over its tasks.
class Pool {
 public:
  explicit Pool(unsigned threads) : lanes_(threads), shares_(threads), seconds_(threads) {
    for (unsigned lane = 1; lane < threads; ++lane) {
      try {
        workers_.emplace_back([this, lane] { serve(lane); });
      } catch (const std::system_error&) {
        break;  // The system allows no more threads; the others take these lanes' tasks.
      }
    }
    while (started_ < workers_.size()) std::this_thread::yield();
  }

  ~Pool() {
    stopping_ = true;
    announce();
    for (std::thread& worker : workers_) worker.join();
  }

  size_t threads() const { return lanes_.size(); }

  /// Whether short loops will come, which a worker should stay awake for.
  void expect_short_loops(bool expected) { spins_.store(expected, std::memory_order_relaxed); }

  void run(size_t count, IndexTask task) {
    task_ = task;
    unfinished_.store(count, std::memory_order_relaxed);
    for (size_t lane = 0; lane < threads(); ++lane) {
      const uint64_t begin = (count * lane + threads() - 1) / threads();
      const uint64_t end = (count * (lane + 1) + threads() - 1) / threads();
      lanes_[lane].range.store(end << 32 | begin, std::memory_order_release);
    }
    announce();
    work(0);
    for (unsigned spins = 0; unfinished_.load(std::memory_order_acquire) > 0; ++spins) {
      if (spins < kSpinsBeforeYield) {
        relax();
      } else {
        std::this_thread::yield();
      }
    }
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

  /// One range for each thread, as long as suits its speed.
  void run_shares(size_t count, RangeTask task) {
    const auto own_share = [=, this](size_t lane) {
      const size_t begin = shares_.begin(lane, count);
      const size_t end = shares_.begin(lane + 1, count);
      if (begin < end) task(begin, end);
    };
    const Clock::time_point start = Clock::now();
    run(threads(), own_share);
    for (size_t lane = 0; lane < threads(); ++lane) {
      seconds_[lane] = std::chrono::duration<double>(lanes_[lane].finish - start).count();
      if (seconds_[lane] <= 0) return;  // Another thread took its share.
    }
    shares_.learn(seconds_);
  }

 private:
  static constexpr unsigned kSpinsBeforeYield = 2000;
  /// Long enough to span the building of a large graph, as waking a thread is slow.
  static constexpr std::chrono::milliseconds kSpinTime{4};

  /// A thread's tasks: the end in the high half and the next in the low, claimed by one exchange.
  struct alignas(64) Lane {
    std::atomic<uint64_t> range{0};
    /// When the thread last finished a task of its own.
    Clock::time_point finish;
  };

  void announce() {
    ++loops_;
    if (sleepers_ > 0) {
      const std::lock_guard lock(mutex_);
      wake_.notify_all();
    }
  }

  void work(size_t own_lane) {
    for (size_t i = 0; i < threads(); ++i) {
      std::atomic<uint64_t>& range = lanes_[(own_lane + i) % threads()].range;
      uint64_t seen = range.load(std::memory_order_relaxed);
      while (static_cast<uint32_t>(seen) < seen >> 32) {
        if (!range.compare_exchange_weak(seen, seen + 1, std::memory_order_acquire)) continue;
        perform(static_cast<uint32_t>(seen++));
        if (i == 0) lanes_[own_lane].finish = Clock::now();
        unfinished_.fetch_sub(1, std::memory_order_release);
      }
    }
  }

  void perform(size_t index) {
    try {
      (*task_)(index);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!error_) error_ = std::current_exception();
    }
  }

  void await_loop(uint64_t seen) {
    const auto deadline = Clock::now() + kSpinTime;
    for (unsigned spins = 1; loops_ == seen; ++spins) {
      relax();
      if (spins % 64 != 0) continue;
      if (spins > kSpinsBeforeYield) std::this_thread::yield();
      if (spins_.load(std::memory_order_relaxed) && Clock::now() < deadline) continue;
      trim_thread_scratch();
      std::unique_lock lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, [&] { return loops_ != seen; });
      --sleepers_;
    }
  }

  void serve(size_t lane) {
    const FloatModeScope mode;
    reserve_thread_scratch();
    ++started_;
    for (uint64_t seen = loops_; !stopping_;) {
      work(lane);
      await_loop(seen);
      seen = loops_;
    }
  }

  std::vector<Lane> lanes_;
  cpu::WorkShares shares_;
  std::vector<double> seconds_;
  alignas(64) std::atomic<uint64_t> loops_{0};
  std::optional<IndexTask> task_;
  std::atomic<size_t> started_{0};
  std::atomic<bool> stopping_{false};
  std::atomic<bool> spins_{true};
  std::atomic<unsigned> sleepers_{0};
  alignas(64) std::atomic<size_t> unfinished_{0};
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

/// Not a mutex, as a nested loop tries it while it is held, and a forked child must free it.
struct TryLock {
  bool try_lock() { return !is_held.exchange(true, std::memory_order_acquire); }
  void unlock() { is_held.store(false, std::memory_order_release); }

  std::atomic<bool> is_held{false};
};

std::atomic<unsigned> requested_threads{0};
TryLock pool_lock;
/// Whether `period` has begun.
std::atomic<bool> has_period{false};
// The rest is guarded by pool_lock.
/// Never destroyed at exit, when another thread may still be using it.
Pool* pool = nullptr;
cpu::ThreadPolicy policy;
/// The short loops since the policy last decided.
cpu::ThreadPolicy::Period period;
Clock::time_point period_start;

/// A forked child has none of the workers, so it abandons the pool and starts its own.
void forget_pool() {
  pool = nullptr;
  pool_lock.unlock();
}

[[maybe_unused]] const int forgets_pool = pthread_atfork(nullptr, nullptr, forget_pool);

Pool& started_pool() {
  if (pool == nullptr || pool->threads() != thread_count()) {
    delete std::exchange(pool, nullptr);
    pool = new Pool(thread_count());
    policy = {};
  }
  return *pool;
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void share_ranges(size_t count, size_t grains, RangeTask task) {
  Pool& workers = started_pool();
  const size_t parts = std::min(workers.threads(), grains);
  // A few large items say more about their own number than about the threads.
  constexpr size_t kFewestItems = 8;
  if (parts == workers.threads() && count >= kFewestItems * parts)
    return workers.run_shares(count, task);
  workers.run(parts, [=](size_t i) { task(count * i / parts, count * (i + 1) / parts); });
}

}  // namespace

void set_thread_count(unsigned count) {
  require(count <= kMaxThreads, "--dynet-threads: ", count, " is too many; use at most ",
          kMaxThreads, ", or 0 for every usable CPU");
  requested_threads = count;
}

unsigned thread_count() {
  if (const unsigned requested = requested_threads; requested > 0) return requested;
  // Not a guarded static, whose guard a fork could leave locked while the quota is being read.
  static std::atomic<unsigned> usable{0};
  if (usable == 0) usable = std::min(os::usable_cpus(), kMaxThreads);
  return usable;
}

unsigned free_thread_count() {
  return pool_lock.is_held.load(std::memory_order_relaxed) ? 1 : thread_count();
}

void mark_step() {
  if (!has_period.load(std::memory_order_relaxed) || free_thread_count() == 1) return;
  const std::unique_lock claim(pool_lock, std::try_to_lock);
  if (!claim || period.loops == 0) return;
  period.seconds = seconds_since(period_start);
  if (period.seconds < cpu::ThreadPolicy::Period::kLeastSeconds) return;
  policy.end_period(std::exchange(period, {}));
  has_period.store(false, std::memory_order_relaxed);
  if (pool != nullptr) pool->expect_short_loops(policy.shares_loops());
}

void run_tasks(size_t count, IndexTask task) {
  // The workers' mode, so that a result does not depend on which thread computes it.
  const FloatModeScope mode;
  if (free_thread_count() > 1) {
    const std::unique_lock claim(pool_lock, std::try_to_lock);
    if (claim) return started_pool().run(count, task);
  }
  for (size_t i = 0; i < count; ++i) task(i);
}

void run_ranges(size_t count, size_t grains, RangeTask task) {
  if (free_thread_count() == 1) return task(0, count);
  const FloatModeScope mode;
  const std::unique_lock claim(pool_lock, std::try_to_lock);
  if (!claim) return task(0, count);
  // What a product packs grows with its share.
  reserve_thread_scratch(ScratchSlot::kPackedB);
  // So much work outweighs waking a thread and moving the data on any machine.
  constexpr size_t kLongLoop = 64;
  if (grains >= kLongLoop) return share_ranges(count, grains, task);

  const Clock::time_point start = Clock::now();
  if (period.loops++ == 0) period_start = start;
  period.work += grains;
  has_period.store(true, std::memory_order_relaxed);
  policy.shares_loops() ? share_ranges(count, grains, task) : task(0, count);
  period.loop_seconds += seconds_since(start);
}

}  // namespace dynet::detail
