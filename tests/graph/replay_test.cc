#include <cmath>
#include <vector>

#include <gtest/gtest.h>

#include "dynet_lite/graph/building.h"
#include "dynet_lite/indices.h"
#include "dynet_lite/params/init.h"
#include "dynet_lite/train/trainers.h"
#include "graph/random_graph.h"
#include "support/errors.h"

namespace dynet {
namespace {

using random_graphs::Floats;

/// A copy of its argument. It counts how often it is asked for its primitives.
struct CountingOp final : detail::Op {
  explicit CountingOp(unsigned* count) : passes(count) {}

  Dim dim_forward(Span<Dim> xs) override { return xs[0]; }
  void forward(detail::Call& call) const override { move(call, call.x(0), {call.out}); }
  void backward(detail::Call& call) const override { move(call, call.dy(), call.dx(0)); }
  void move(detail::Call& call, const float* from, detail::Output to) const {
    ++*passes;
    call.device.move({from, size(), to, size(), size(), 1});
  }

  unsigned* passes;
};

class Replay : public testing::Test {
 protected:
  /// Runs the loss c (w + row)^2 both ways, from a gradient of 0.
  float step(float c, unsigned row) {
    model.reset_gradient();
    ComputationGraph cg(true);
    const Expression sum = parameter(cg, w) + lookup(cg, table, index_input(cg, row));
    const Expression loss = square(detail::add<CountingOp>(sum, &passes)) * c;
    const float value = as_scalar(cg.forward(loss));
    cg.backward(loss);
    return value;
  }
  void warm_up() {
    for (int i = 0; i < 4; ++i) step(1, 0);
  }

  ParameterCollection model;
  Parameter w = model.add_parameters({1}, ParameterInitConst(3));
  LookupParameter table = model.add_lookup_parameters(2, {1}, ParameterInitFromVector({1, 2}));
  unsigned passes = 0;
};

TEST_F(Replay, TakesOverFromTheInterpreterAndFollowsDataConstantsAndWeights) {
  for (unsigned i = 0; i < 10; ++i) {
    const auto c = static_cast<float>(i);
    w.set_value({2 * c});
    const float sum = 2 * c + static_cast<float>(1 + i % 2);
    EXPECT_EQ(step(c, i % 2), c * sum * sum);
    EXPECT_EQ(as_scalar(*w.gradients()), 2 * c * sum);
    EXPECT_EQ(as_vector(table.get_storage().all_grads)[i % 2], 2 * c * sum);
    EXPECT_EQ(table.get_storage().non_zero_grads.count(i % 2), 1);
  }
  // Each way, it is interpreted twice and then recorded.
  EXPECT_EQ(passes, default_device->type == DeviceType::CPU ? 6 : 20);
}

TEST_F(Replay, NoticesThatAParameterIsFrozenOrThawed) {
  for (const bool updated : {true, false, true}) {
    w.set_updated(updated);
    for (int i = 0; i < 12; ++i) {
      step(1, 0);
      ASSERT_EQ(as_scalar(*w.gradients()), updated ? 8 : 0);
    }
  }
}

TEST_F(Replay, ChecksIndicesAndRecovers) {
  warm_up();
  EXPECT_ERROR(step(1, 2), "lookup", "index 2");
  EXPECT_EQ(step(1, 1), 25);
}

TEST_F(Replay, HasTheUpdateRefuseANanLoss) {
  SimpleSGDTrainer trainer(model);
  const auto train = [&](float x) {
    ComputationGraph cg(true);
    cg.backward(parameter(cg, w) + log(input(cg, x)));
    trainer.update();
  };
  for (int i = 0; i < 5; ++i) train(1);
  EXPECT_ERROR(train(-1), "NaN");
  EXPECT_FLOAT_EQ(as_scalar(*w.values()), 2.5F);
}

TEST_F(Replay, StillRefusesBackwardAfterAnUpdate) {
  ComputationGraph cg(true);
  const Expression loss = square(parameter(cg, w));
  for (int i = 0; i < 8; ++i) {
    cg.forward(loss);
    cg.backward(loss);
  }
  w.set_value({1});
  EXPECT_ERROR(cg.backward(loss), "has changed");
}

TEST(ReplayOfRandomGraphs, GivesTheInterpretersBits) {
  using namespace random_graphs;
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Net net(seed % 3 == 0 ? 19 : 4);
    Trial trial{seed, 1 + seed % 5 / 2, 80, true};
    const Outcome interpreted = run(net, trial);
    // It is recorded on other noise, which it must not keep.
    for (trial.noise_thread = 1; trial.noise_thread < 4; ++trial.noise_thread) run(net, trial);
    trial.noise_thread = 0;
    const Outcome replayed = run(net, trial);
    ASSERT_TRUE(replayed.noise == interpreted.noise);
    ASSERT_TRUE(replayed.numbers == interpreted.numbers);
  }
}

}  // namespace
}  // namespace dynet
