// Weights that change while a graph lives, and backward passes that fail.

#include <functional>
#include <stdexcept>
#include <vector>

#include <gmock/gmock.h>

#include "dynet_lite/expr.h"
#include "dynet_lite/params/formats/io.h"
#include "dynet_lite/params/formats/safetensors.h"
#include "dynet_lite/train/checkpoint.h"
#include "dynet_lite/train/trainers.h"
#include "support/errors.h"
#include "support/files.h"

namespace dynet {
namespace {

class ChangingWeights : public testing::Test {
 protected:
  ParameterCollection model;
  Parameter a = model.add_parameters({1}, ParameterInitConst(2), "a");
  Parameter b = model.add_parameters({1}, ParameterInitConst(3), "b");
  LookupParameter table = model.add_lookup_parameters(2, {1}, ParameterInitConst(1), "table");
  SimpleSGDTrainer trainer{model, 0.125F};
  ComputationGraph cg;
};

TEST_F(ChangingWeights, BackwardRefusesAfterEveryKindOfWrite) {
  const test::ScratchFolder folder;
  TextFileSaver(folder.path("text")).save(model);
  save_safetensors(folder.path("tensors"), model);
  Checkpoint checkpoint;
  checkpoint.add("model", model).save(folder.path("checkpoint"));
  trainer.cumulative_moving_average();
  const std::vector<std::function<void()>> writes = {
      [&] { trainer.update(); },
      [&] { a.set_value({1}); },
      [&] { a.scale(2); },
      [&] { a.zero(); },
      [&] { a.clip_inplace(1, 2); },
      [&] { model.project_weights(0.5F); },
      [&] { model.copy_from(model); },
      [&] { trainer.swap_params_to_moving_average(); },
      [&] { trainer.swap_params_to_weights(); },
      [&] { TextFileLoader(folder.path("text")).populate(model); },
      [&] { load_safetensors(folder.path("tensors"), model); },
      [&] { checkpoint.load(folder.path("checkpoint")); }};
  const Expression loss = square(reshape(parameter(cg, a), {1, 1}) * input(cg, 1.F));
  for (size_t i = 0; i < writes.size(); ++i) {
    cg.forward(loss);
    cg.backward(loss);
    writes[i]();
    model.reset_gradient();
    EXPECT_ERROR(cg.backward(loss), "backward: /a has changed", "call forward again") << i;
    EXPECT_EQ(model.gradient_l2_norm(), 0);
  }
}

TEST_F(ChangingWeights, AGradientThatWouldBeComputedNowIsRefused) {
  const Expression x = input(cg, 1.F);
  const Expression product = parameter(cg, a) * x;
  cg.backward(square(product));
  trainer.update();
  EXPECT_ERROR(x.gradient(), "gradient: /a has changed");
  EXPECT_ERROR(parameter(cg, a).gradient(), "gradient: /a has changed");
  EXPECT_EQ(as_scalar(product.gradient()), 4);
}

TEST_F(ChangingWeights, FreezingAfterBackwardLeavesTheGradientWhole) {
  const Expression w = parameter(cg, a);
  cg.backward(w * input(cg, 5.F) + square(w));
  a.set_updated(false);
  EXPECT_EQ(as_scalar(w.gradient()), 9);
}

TEST_F(ChangingWeights, ALossThatDoesNotPassThroughOldValuesIsNotRefused) {
  const Expression old_value = square(parameter(cg, a));
  const Expression of_b = square(parameter(cg, b));
  const Expression of_row = square(lookup(cg, table, 0U));
  cg.forward(of_row);
  cg.backward(old_value);
  trainer.update();  // a = 1.5
  cg.backward(of_b + of_row + square(parameter(cg, a)) * nobackprop(old_value));
  EXPECT_EQ(as_scalar(*a.gradients()), 12);
  EXPECT_EQ(as_scalar(*b.gradients()), 6);
  EXPECT_EQ(as_scalar(table.get_storage().grads[0]), 2);
}

TEST_F(ChangingWeights, AWholeTableFollowsItsRowsAndItsDecay) {
  model.set_weight_decay_lambda(0.25F);
  const Expression view = reshape(parameter(cg, table), {2});
  float used = 1;
  float unused = 1;
  for (int step = 0; step < 12; ++step) {
    if (step == 6) cg.forward(view);
    cg.backward(lookup(cg, table, 0U));
    trainer.update();
    used = (used - 0.125F) * 0.75F;
    unused *= 0.75F;
    const auto near = testing::Pointwise(testing::FloatNear(1e-6F), {used, unused});
    EXPECT_THAT(as_vector(view.value()), near);
    EXPECT_THAT(as_vector((parameter(cg, table) * 1.F).value()), near);
  }
}

struct WithoutGradient : Node {
  explicit WithoutGradient(const std::initializer_list<VariableIndex>& x) : Node(x) {}
  Dim dim_forward(const std::vector<Dim>& xs) const override { return xs[0]; }
  std::string as_string(const std::vector<std::string>& /*xs*/) const override { return "stuck"; }
  void forward(const std::vector<const Tensor*>& /*xs*/, Tensor& fx) const override { *fx.v = 1; }
};

TEST_F(ChangingWeights, ABackwardThatThrowsLeavesNoPartOfItsGradient) {
  const Expression stuck(&cg, cg.add_function<WithoutGradient>({square(parameter(cg, b)).i}));
  const Expression loss = parameter(cg, a) * (stuck + lookup(cg, table, 1U));
  EXPECT_ERROR(cg.backward(loss), "stuck");
  EXPECT_EQ(model.gradient_l2_norm(), 0);
  cg.backward(parameter(cg, a));
  trainer.update();
  EXPECT_EQ(as_scalar(*a.values()), 1.875F);

  cg.forward(loss);
  cg.backward(parameter(cg, a));
  EXPECT_ERROR(cg.backward(loss), "stuck");
  EXPECT_ERROR(trainer.update(), "/a", "a backward that threw");
  trainer.update();
  EXPECT_EQ(as_scalar(*a.values()), 1.875F);
}

}  // namespace
}  // namespace dynet
