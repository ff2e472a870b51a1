#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <ctime>
#include <random>
#include <sstream>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "dynet_lite/devices/arena.h"
#include "dynet_lite/devices/cpu/host_memory.h"
#include "dynet_lite/devices/cpu/instruction_sets.h"
#include "dynet_lite/devices/cpu/thread_policy.h"
#include "dynet_lite/devices/cpu/work_shares.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/dim.h"
#include "dynet_lite/devices/scratch.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/float_mode.h"
#include "support/errors.h"

namespace dynet::detail {
namespace {

TEST(Dim, PrintsAndParses) {
  EXPECT_EQ(join(Dim({3, 4}, 2), Dim({5}), Dim()), "{3,4X2}{5}{}");
  std::ostringstream out;
  out << std::vector<Dim>{Dim({3, 4}, 2), Dim({5})};
  Dim({3, 4}, 2).print_profile(out);
  EXPECT_EQ(out.str(), "[{3,4X2} {5}]{3,4}");
  Dim dim;
  EXPECT_TRUE(std::istringstream(" {3,4X2}") >> dim);
  EXPECT_EQ(dim, Dim({3, 4}, 2));
  for (const char* text :
       {"3,4", "{3,}", "{3", "{-1}", "{99999999999}", "{1,1,1,1,1,1,1,1}", "{3X}"}) {
    EXPECT_FALSE(std::istringstream(text) >> dim) << text;
  }
}

TEST(Dim, EditsItsAxes) {
  Dim dim({2, 3, 4}, 5);
  dim.insert_dim(1, 7);
  EXPECT_EQ(dim, Dim({2, 7, 3, 4}, 5));
  dim.delete_dims({0, 2}, true);
  EXPECT_EQ(dim, Dim({7, 4}));
  dim.delete_dims({0, 1}, false);
  EXPECT_EQ(dim, Dim({1}));
  EXPECT_ERROR(dim.resize(8), "8 axes", "at most 7");
}

TEST(Dim, ComesFromAVectorAndTransposes) {
  using Axes = std::vector<long>;
  EXPECT_EQ(Dim(Axes{2, 3}, 5).transpose(), Dim({3, 2}, 5));
  EXPECT_EQ(Dim(Axes{4}).transpose(), Dim({1, 4}));
  EXPECT_ERROR(Dim(Axes{2, 3, 4}).transpose(), "{2,3,4}", "more than two axes");
  EXPECT_ERROR(Dim(Axes{2, -3}), "extent -3");
  EXPECT_ERROR(Dim(Axes(8, 1)), "at most 7");
}

TEST(Dim, RefusesASizeThatOverflows) {
  EXPECT_ERROR(checked_size("op", Dim({65536, 65536})), "op: ", "{65536,65536}", "too large");
  EXPECT_ERROR(checked_size("op", Dim({1U << 31, 1U << 31, 4}, 1U << 31)), "too large");
  EXPECT_ERROR(checked_size("op", Dim({3, 0})), "empty");
}

TEST(Arena, GrowsWithoutMovingAndReusesItsMemory) {
  Arena arena(host_device());
  std::vector<float*> blocks;
  for (size_t i = 0; i < 100; ++i)
    *blocks.emplace_back(arena.floats(10000)) = static_cast<float>(i);
  for (size_t i = 0; i < 100; ++i) EXPECT_EQ(*blocks[i], i);
  arena.reset();
  for (const float* block : blocks) EXPECT_EQ(arena.floats(10000), block);
}

TEST(Arena, SurvivesARequestThatCannotBeMet) {
  Arena arena(host_device());
  float* first = arena.floats(16);
  float* second = arena.floats(16);
  EXPECT_THROW(arena.floats(size_t{1} << 58), out_of_memory);
  EXPECT_EQ(arena.floats(16), second + (second - first));
}

TEST(InstructionSets, AnUnknownOneIsAnError) {
  EXPECT_ERROR(cpu::device_for("mmx"), "DYNET_ISA", "mmx",
               std::string(cpu::chosen_instruction_set()));
}

TEST(FloatMode, FlushesDenormalsAndRestoresTheCallersMode) {
  volatile float tiny = 1e-30F;
  std::fesetround(FE_UPWARD);
  {
    const FloatModeScope mode;
    const volatile float product = tiny * 1e-10F;
    EXPECT_EQ(product, 0);
  }
  EXPECT_GT(tiny * 1e-10F, 0);
  EXPECT_GT(tiny + 1, 1);
  std::fesetround(FE_TONEAREST);
}

class ThreadPool : public testing::Test {
 protected:
  ThreadPool() { set_thread_count(3); }
  ~ThreadPool() override { set_thread_count(0); }

  /// Tasks that end only if all three run at once.
  static void meet() {
    std::atomic<int> arrived{0};
    parallel_for(3, [&](size_t /*task*/) {
      for (++arrived; arrived < 3;) std::this_thread::yield();
    });
  }
};

TEST_F(ThreadPool, RunsEveryTaskOnceFromSeveralCallersAndWhenNested) {
  std::vector<std::atomic<int>> runs(35);
  const auto call = [&] {
    for (int round = 0; round < 300; ++round) {
      parallel_for(5, [&](size_t i) { parallel_for(7, [&](size_t j) { ++runs[7 * i + j]; }); });
    }
  };
  std::thread other(call);
  call();
  other.join();
  for (const auto& count : runs) EXPECT_EQ(count, 600);
}

TEST_F(ThreadPool, RangesCoverEveryItemOnceHoweverTheirSharesMove) {
  for (size_t count = 1; count < 200; ++count) {
    std::vector<std::atomic<int>> runs(count);
    parallel_ranges(count, 1, [&](size_t begin, size_t end) {
      EXPECT_LT(begin, end);
      if (begin == 0) std::this_thread::sleep_for(std::chrono::microseconds(200));
      while (begin < end) ++runs[begin++];
    });
    for (const auto& item : runs) ASSERT_EQ(item, 1) << "of " << count;
  }
}

TEST(WorkShares, FollowTheSpeedsOfTheThreadsButNotAnInterruption) {
  cpu::WorkShares shares(2);
  const auto work = [&](double first_speed, double second_speed) {
    const auto first = static_cast<double>(shares.begin(1, 1000));
    shares.learn({first / first_speed, (1000 - first) / second_speed});
  };
  EXPECT_EQ(shares.begin(1, 1000), 500U);
  for (int loop = 0; loop < 100; ++loop) work(3e5, 2e5);
  EXPECT_NEAR(shares.begin(1, 1000), 600, 2);
  work(3e5, 1);
  EXPECT_LT(shares.begin(1, 1000), 650U);
  EXPECT_EQ(shares.begin(0, 1000), 0U);
  EXPECT_EQ(shares.begin(2, 1000), 1000U);
}

/// The share of `periods` in which a policy uses threads, on a noisy machine where they multiply
/// the rate by `speedup` and the loops take that share of the time.
double share_with_threads(cpu::ThreadPolicy& policy, double speedup, size_t loop_size, int periods,
                          double loop_share = 0.5) {
  std::mt19937 engine(3);
  std::uniform_real_distribution<double> noise(0.95, 1.05);
  int shared = 0;
  for (int period = 0; period < periods; ++period) {
    const double interruption = period % 97 == 1 ? 10 : 1;
    shared += policy.shares_loops() ? 1 : 0;
    const double seconds = interruption * noise(engine) / (policy.shares_loops() ? speedup : 1);
    policy.end_period({50, 50 * loop_size, loop_share * seconds, seconds});
  }
  return static_cast<double>(shared) / periods;
}

TEST(ThreadPolicy, SharesLoopsOnlyWhereThatPays) {
  for (const double speedup : {0.5, 0.8, 0.97, 1.2, 2.0}) {
    cpu::ThreadPolicy policy;
    EXPECT_NEAR(share_with_threads(policy, speedup, 4, 2000), speedup > 1 ? 1 : 0, 0.03) << speedup;
  }
}

TEST(ThreadPolicy, WakesNoThreadForLoopsThatAreLittleOfTheTime) {
  cpu::ThreadPolicy policy;
  EXPECT_LE(share_with_threads(policy, 1, 4, 100, 0.03), 0.01);
  EXPECT_GT(share_with_threads(policy, 1.5, 4, 100), 0.9);
}

TEST(ThreadPolicy, FollowsAChangeOfJobOrOfMachine) {
  cpu::ThreadPolicy policy;
  share_with_threads(policy, 0.7, 4, 1000);
  EXPECT_GT(share_with_threads(policy, 1.5, 20, 100), 0.9);
  share_with_threads(policy, 0.7, 20, 500);
  EXPECT_LT(share_with_threads(policy, 0.7, 20, 500), 0.03);
}

TEST_F(ThreadPool, PassesAnExceptionOnAndCarriesOn) {
  EXPECT_ERROR(parallel_for(9, [](size_t i) { require(i != 7, "task ", i); }), "task 7");
  meet();
}

TEST_F(ThreadPool, StartingItLeavesTheCallersScratchInPlace) {
  std::thread([] {
    const float* held = thread_scratch(ScratchSlot::kPartials, 16);
    set_thread_count(7);
    meet();
    EXPECT_EQ(thread_scratch(ScratchSlot::kPartials, 16), held);
  }).join();
}

TEST_F(ThreadPool, SurvivesFork) {
  meet();
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    meet();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(ThreadPool, SleepsWhenIdle) {
  meet();
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 50);
}

}  // namespace
}  // namespace dynet::detail
