// Programs make parameters of no weights for the features that they have turned off.

#include <gmock/gmock.h>

#include "dynet/io.h"
#include "dynet/lstm.h"
#include "dynet_lite/checkpoint.h"
#include "dynet_lite/es.h"
#include "dynet_lite/report.h"
#include "dynet_lite/safetensors.h"
#include "dynet_lite/training.h"
#include "support/errors.h"
#include "support/files.h"

namespace dynet::test {
namespace {

struct ModelWithGaps {
  ModelWithGaps() {
    model.add_lookup_parameters(3, {0});
    model.add_lookup_parameters(0, {3}, ParameterInitHe());
    const LSTMBuilder unused(1, 0, 1, model);
    adam.sparse_updates_enabled = false;
    adam.exponential_moving_average(0.5F);
  }

  Expression loss(ComputationGraph& cg) const { return parameter(cg, w); }
  float weight() const { return as_scalar(*w.values()); }

  ParameterCollection model{1e-9F};
  Parameter empty = model.add_parameters({0, 4});
  Parameter w = model.add_parameters({1}, ParameterInitConst(0));
  AdamTrainer adam{model, 0.25F};
};

TEST(EmptyParameters, LeaveTrainingAndEveryFormatAsTheyAre) {
  ModelWithGaps trained;
  ComputationGraph cg;
  EXPECT_ERROR(parameter(cg, trained.empty), "{0,4} is empty");
  cg.backward(trained.loss(cg));
  trained.adam.update();
  EXPECT_NEAR(trained.weight(), -0.25F, 1e-5);  // Adam's first step is its rate.
  ESTrainer(trained.adam).minimize([&](ComputationGraph& g) { return trained.loss(g); });
  EXPECT_LT(trained.weight(), -0.3F);
  EXPECT_EQ(trained.model.gradient_l2_norm(), 0);
  EXPECT_THAT(parameter_table(trained.model), testing::Not(testing::HasSubstr("nan")));

  const ScratchFolder folder;
  TextFileSaver(folder.path("text")).save(trained.model);
  save_safetensors(folder.path("safetensors"), trained.model);
  Checkpoint().add("model", trained.model).add("adam", trained.adam).save(folder.path("run"));
  ModelWithGaps loaded[4];
  TextFileLoader(folder.path("text")).populate(loaded[0].model);
  load_safetensors(folder.path("safetensors"), loaded[1].model);
  Checkpoint().add("model", loaded[2].model).add("adam", loaded[2].adam).load(folder.path("run"));
  loaded[3].model.copy_from(trained.model);
  for (ModelWithGaps& each : loaded) {
    EXPECT_EQ(each.weight(), trained.weight());
    each.model.project_weights(100);
    each.adam.swap_params_to_weights();
    each.adam.restart();
  }
}

}  // namespace
}  // namespace dynet::test
