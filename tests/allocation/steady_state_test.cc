// A program of its own, because it replaces the allocator's entry points in order to count calls.

#include <dlfcn.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <new>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "dynet_lite/builders/coupled_lstm.h"
#include "dynet_lite/builders/gru.h"
#include "dynet_lite/builders/lstm.h"
#include "dynet_lite/builders/simple_rnn.h"
#include "dynet_lite/builders/softmax.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/es.h"
#include "dynet_lite/expr.h"
#include "dynet_lite/function.h"
#include "dynet_lite/indices.h"
#include "dynet_lite/params/collection.h"
#include "dynet_lite/train/trainers.h"

namespace {
std::atomic<size_t> allocations{0};
}

extern "C" int posix_memalign(void** memory, size_t alignment, size_t bytes) noexcept {
  static const auto next =
      reinterpret_cast<decltype(&posix_memalign)>(dlsym(RTLD_NEXT, "posix_memalign"));
  ++allocations;
  return next(memory, alignment, bytes);
}

void* operator new(size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, alignof(std::max_align_t), bytes) != 0) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace dynet {
namespace {

/// Counts over 50 steps, after as many to warm up.
size_t allocations_in_steady_state(
    Trainer& trainer, const std::function<Expression(ComputationGraph&, unsigned step)>& loss_of) {
  size_t before = 0;
  for (unsigned step = 0; step < 100; ++step) {
    if (step == 50) before = allocations;
    ComputationGraph cg;
    const Expression loss = loss_of(cg, step);
    as_scalar(cg.forward(loss));
    cg.backward(loss);
    trainer.update();
  }
  return allocations - before;
}

TEST(SteadyState, TheCounterSeesBothKindsOfAllocation) {
  const size_t before = allocations;
  const std::vector<float> on_the_heap(3);
  EXPECT_EQ(allocations, before + 1);
  const detail::Buffer on_a_device(detail::host_device(), 100);
  EXPECT_GE(allocations, before + 2);
}

TEST(SteadyState, ANoisyMinibatchedNetAllocatesNothing) {
  ParameterCollection model;
  const Parameter w1 = model.add_parameters({96, 200});
  const Parameter b1 = model.add_parameters({96});
  const Parameter w2 = model.add_parameters({10, 96});
  AdamTrainer trainer(model);
  const std::vector<float> pixels(200 * 48, 0.5F);
  const std::vector<unsigned> labels(48, 3);
  const auto loss = [&](ComputationGraph& cg, unsigned /*step*/) {
    const Expression x = noise(input(cg, Dim({200}, 48), pixels), 0.1F);
    const Expression h =
        dropout(rectify(affine_transform({parameter(cg, b1), parameter(cg, w1), x})), 0.2F);
    return sum_batches(pickneglogsoftmax(parameter(cg, w2) * h, labels));
  };
  EXPECT_EQ(allocations_in_steady_state(trainer, loss), 0);
}

TEST(SteadyState, SequencesOfChangingLengthAllocateNothing) {
  ParameterCollection model;
  const LookupParameter words = model.add_lookup_parameters(1000, {16});
  const Parameter w = model.add_parameters({16, 32});
  SimpleSGDTrainer trainer(model);
  const auto loss = [&](ComputationGraph& cg, unsigned step) {
    Expression h = zeros(cg, {16});
    for (unsigned t = 0; t < 3 + step * 5 % 7; ++t) {
      h = tanh(parameter(cg, w) * concatenate({h, lookup(cg, words, step * 9 + t)}));
    }
    return squared_norm(h);
  };
  EXPECT_EQ(allocations_in_steady_state(trainer, loss), 0);
}

template <class Builder>
size_t allocations_of_builder() {
  ParameterCollection model;
  Builder rnn(2, 8, 8, model);
  rnn.set_dropout(0.1F);
  StandardSoftmaxBuilder output(8, 20, model);
  SimpleSGDTrainer trainer(model);
  return allocations_in_steady_state(trainer, [&](ComputationGraph& cg, unsigned step) {
    rnn.new_graph(cg);
    output.new_graph(cg);
    rnn.start_new_sequence();
    for (unsigned t = 0; t < 3 + step * 5 % 7; ++t) rnn.add_input(ones(cg, {8}));
    return output.neg_log_softmax(rnn.back(), step % 20);
  });
}

TEST(SteadyState, BuildersAllocateNothing) {
  EXPECT_EQ(allocations_of_builder<SimpleRNNBuilder>(), 0);
  EXPECT_EQ(allocations_of_builder<GRUBuilder>(), 0);
  EXPECT_EQ(allocations_of_builder<VanillaLSTMBuilder>(), 0);
  EXPECT_EQ(allocations_of_builder<SparseLSTMBuilder>(), 0);
  EXPECT_EQ(allocations_of_builder<DeepLSTMBuilder>(), 0);
}

/// A noisy net with a table, as a policy and as a training step.
struct Functions {
  Functions() {
    ComputationGraph cg;
    const Expression x = input(cg, Dim({17}, 3), std::vector<float>(seen));
    const Expression word = index_input(cg, words);
    const Expression h = tanh(parameter(cg, w1) * noise(x, 0.1F) + lookup(cg, table, word));
    const Expression logits = parameter(cg, w2) * dropout(h, 0.1F);
    made.push_back({{x, word}, {random_categorical_index(logits)}});
    made.push_back({{x, word}, {sum_batches(pickneglogsoftmax(logits, word))}, trainer});
  }
  void run() {
    made[0].run({seen, words}, {words});
    made[1].run({seen, words}, {&loss});
  }

  ParameterCollection model;
  LookupParameter table = model.add_lookup_parameters(6, {64});
  Parameter w1 = model.add_parameters({64, 17}), w2 = model.add_parameters({6, 64});
  AdamTrainer trainer{model};
  std::vector<float> seen = std::vector<float>(51, 0.5F);
  std::vector<unsigned> words{0, 1, 2};
  float loss = 0;
  std::vector<Function> made;
};

TEST(SteadyState, AFunctionAllocatesNothingFromItsFirstCallOnANewThread) {
  Functions functions;
  std::thread([&] {
    const size_t before = allocations;
    for (int step = 0; step < 10; ++step) functions.run();
    EXPECT_EQ(allocations, before);
  }).join();
  EXPECT_EQ(functions.trainer.updates, 10);
}

TEST(SteadyStateDeathTest, AFunctionMakesNoSystemCall) {
  // In this mode, any system call but read, write and exit kills the process.
  const auto run_confined = [](bool calls_the_system) {
    Functions functions;
    const int status = prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0 ? 0 : 1;
    for (int step = 0; step < 10; ++step) functions.run();
    if (calls_the_system) syscall(SYS_getpid);
    syscall(SYS_exit, status);
  };
  if (prctl(PR_GET_SECCOMP) != 0) GTEST_SKIP() << "the process has a seccomp filter already";
  EXPECT_EXIT(run_confined(true), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EXIT(run_confined(false), testing::ExitedWithCode(0), "");
}

TEST(SteadyState, AGenerationAllocatesNothing) {
  // With more, which thread first meets the largest slice would be a matter of chance.
  detail::set_thread_count(1);
  for (const ESOptions& options : std::vector<ESOptions>{{},
                                                         {.rank = 1, .columns = {1, 0.5, 0.5}},
                                                         {.strategy = pgpe()},
                                                         {.strategy = ars()},
                                                         {.strategy = guided_es()},
                                                         {.strategy = snes()},
                                                         {.strategy = sep_cma_es()}}) {
    ParameterCollection model;
    const Parameter w = model.add_parameters({12, 9});
    ClipUpTrainer trainer(model);
    ESTrainer es(trainer, options);
    size_t before = 0;
    for (unsigned generation = 0; generation < 20; ++generation) {
      if (generation == 10) before = allocations;
      es.minimize([&](auto& cg) { return squared_norm(parameter(cg, w) * ones(cg, {9})); });
      es.simulate([&](Rollout& rollout) {
        const MemberInput x = rollout.normalized_input({9});
        for (size_t i = 0; i < rollout.size(); ++i) x[i][0] = i;
        const MemberValues y = rollout.forward(parameter(rollout.graph(), w) * x.expression);
        for (size_t i = 0; i < rollout.size(); ++i) rollout.reward(i) = y[i][0];
      });
    }
    EXPECT_EQ(allocations, before) << options.strategy()->traits().name;
  }
  detail::set_thread_count(0);
}

}  // namespace
}  // namespace dynet
