#include <cmath>

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/small_model.h"

namespace dynet {
namespace {

using test::SmallModel;
using testing::Each;
using testing::ElementsAre;

TEST(Collection, NamesAreUniqueAndNested) {
  ParameterCollection model;
  EXPECT_EQ(model.add_parameters({1}, "w").get_fullname(), "/w");
  EXPECT_EQ(model.add_lookup_parameters(2, {1}, "w").get_fullname(), "/w_1");
  EXPECT_EQ(model.add_parameters({1}).get_fullname(), "/_0");
  EXPECT_EQ(model.add_subcollection().get_fullname(), "/_0/");
  EXPECT_EQ(model.add_subcollection("w").get_fullname(), "/w/");
  const Parameter deep = model.add_subcollection("w").add_subcollection("x").add_parameters({3});
  EXPECT_EQ(model.get_parameter_storage("/w_1/x/_0"), deep.p);
  EXPECT_EQ(model.size(), 3U);
  EXPECT_EQ(model.parameter_count(), 7U);
  EXPECT_ERROR(model.get_parameter_storage("/w_1"), "/w_1");
  EXPECT_EQ(model.get_lookup_parameter_storage("/w_1"), model.lookup_parameters_list()[0]);
  EXPECT_ERROR(model.get_lookup_parameter_storage("/w"), "/w");
}

TEST(Collection, AutomaticNamesAndAUsersNeverCollide) {
  ParameterCollection model;
  const std::pair<std::string, std::string> names[] = {
      {"w_1", "/w_1"}, {"w", "/w"}, {"w", "/w_2"}, {"w_2", "/w_2_1"},
      {"_1", "/_1"},   {"", "/_0"}, {"", "/_2"},   {"_0", "/_0_1"}};
  for (const auto& [wish, name] : names) {
    EXPECT_EQ(model.add_parameters({1}, wish).get_fullname(), name);
    EXPECT_EQ(model.add_subcollection(wish).get_fullname(), name + '/');
  }
}

TEST(Collection, AFailedAddLeavesNoTrace) {
  ParameterCollection model;
  EXPECT_ERROR(model.add_parameters({2}, "a/b"), "a/b");
  EXPECT_ERROR(model.add_subcollection("a/b"), "a/b");
  EXPECT_ERROR(model.add_parameters({65536, 65536}, "w"), "{65536,65536}");
  EXPECT_ERROR(model.add_parameters(Dim({2}, 3), "w"), "minibatch");
  EXPECT_ERROR(model.add_lookup_parameters(4000000000, {0}, "w"), "/w", "too large");
  EXPECT_ERROR(model.add_parameters({2}, ParameterInitNormal(0, -1), "w"), "variance");
  EXPECT_EQ(model.parameter_count(), 0U);
  EXPECT_EQ(model.add_parameters({2}, "w").get_fullname(), "/w");
}

TEST(Collection, AddsAllOrNone) {
  SmallModel small;
  Parameter w;
  const auto add = [&](const Dim& last) {
    small.head.add_all_or_none([&] {
      w = small.head.add_subcollection("layer").add_parameters({1}, "w");
      small.head.add_lookup_parameters(2, {1});
      small.head.add_parameters(last);
    });
  };
  EXPECT_ERROR(add(Dim({2}, 3)), "minibatch");
  EXPECT_EQ(w.get_storage().owner, nullptr);
  EXPECT_EQ(small.head.get_storage().all_params.size(), 1U);
  EXPECT_EQ(small.model.parameters_list().size(), 2U);
  EXPECT_THAT(small.model.lookup_parameters_list(), ElementsAre(small.table.p));
  add({2});
  EXPECT_EQ(w.get_fullname(), "/head/layer/w");
  EXPECT_EQ(small.model.get_storage().all_params.size(), 6U);
}

TEST(Collection, TakesBackWhatWasAddedAboveOrBelowIt) {
  ParameterCollection model;
  ParameterCollection part = model.add_subcollection("part");
  const auto add_and_fail = [](ParameterCollection& asked, ParameterCollection& used) {
    asked.add_all_or_none([&] {
      used.add_parameters({1}, "w");
      throw std::runtime_error("stopped");
    });
  };
  EXPECT_ERROR(add_and_fail(model, part), "stopped");
  EXPECT_ERROR(add_and_fail(part, model), "stopped");
  EXPECT_EQ(model.size() + part.size(), 0U);
  EXPECT_EQ(part.add_parameters({1}, "w").get_fullname(), "/part/w");
  EXPECT_EQ(model.add_parameters({1}, "w").get_fullname(), "/w");
}

TEST(Collection, HandlesKeepWhatTheyNeedAlive) {
  ParameterCollection child;
  Parameter first;
  EXPECT_ERROR(first.dim(), "empty");
  {
    ParameterCollection root;
    first = root.add_parameters({2}, ParameterInitConst(3));
    child = root.add_subcollection("child");
  }
  child.add_parameters({4});
  ParameterCollection root = *first.get_storage().owner;
  child = ParameterCollection();
  EXPECT_EQ(root.parameter_count(), 6U);
  root = ParameterCollection();
  EXPECT_EQ(first.get_storage().owner, nullptr);
  EXPECT_THAT(as_vector(*first.values()), ElementsAre(3, 3));
}

TEST(Collection, SubcollectionsFollowTheWeightDecayUnlessTheyHaveTheirOwn) {
  ParameterCollection model;
  const ParameterCollection follower = model.add_subcollection();
  const ParameterCollection own = model.add_subcollection("", 0.5F);
  model.set_weight_decay_lambda(0.25F);
  EXPECT_EQ(follower.get_weight_decay_lambda(), 0.25F);
  EXPECT_EQ(own.get_weight_decay_lambda(), 0.5F);
  EXPECT_ERROR(model.set_weight_decay_lambda(-1), "-1");
}

TEST(Collection, BlendsAndCopiesTrueWeights) {
  SmallModel source;
  SmallModel target;
  source.table.get_storage().decay(0.5F);
  target.table.get_storage().decay(0.75F);
  const std::vector<float> before = target.weights();
  target.model.blend_from(source.model, 0.25F);
  for (size_t i = 0; i < before.size(); ++i) {
    EXPECT_FLOAT_EQ(target.weights()[i], 0.75F * before[i] + 0.25F * source.weights()[i]);
  }
  target.bias.set_value({NAN, INFINITY});
  target.model.copy_from(source.model);
  EXPECT_EQ(target.weights(), source.weights());
}

TEST(Collection, ACopyOfOtherShapesChangesNothing) {
  SmallModel source;
  SmallModel target;
  source.model.add_lookup_parameters(2, {2});
  EXPECT_ERROR(target.model.copy_from(source.model), "2 lookup tables", "1");
  target.model.add_lookup_parameters(3, {2});
  const std::vector<float> before = target.weights();
  EXPECT_ERROR(target.model.copy_from(source.model), "{2,2}", "{2,3}");
  EXPECT_EQ(target.weights(), before);
}

TEST(Collection, NormsAndProjection) {
  ParameterCollection model;
  const Parameter w = model.add_parameters({1}, ParameterInitConst(3));
  const LookupParameter e = model.add_lookup_parameters(1, {1}, ParameterInitConst(4));
  w.get_storage().accumulate_grad(*w.values());
  e.get_storage().accumulate_grad(0, e.values()->front());
  EXPECT_EQ(model.gradient_l2_norm(), 5);
  model.reset_gradient();
  EXPECT_EQ(model.gradient_l2_norm(), 0);
  EXPECT_THAT(as_vector(e.get_storage().all_grads), Each(0));
  model.project_weights(2.5F);
  EXPECT_EQ(as_scalar(*w.values()), 1.5F);
  EXPECT_EQ(as_scalar(e.values()->front()), 2);
}

TEST(Parameter, ATablesNormsAreOfItsTrueWeightsAndItsGradient) {
  ParameterCollection model;
  const LookupParameter e = model.add_lookup_parameters(2, {1}, ParameterInitFromVector({6, 8}));
  LookupParameterStorage& table = e.get_storage();
  table.accumulate_grad(1, table.values[0]);
  table.decay(0.5F);
  float square = 0;
  table.squared_l2norm(&square);
  EXPECT_EQ(square, 25);
  table.g_squared_l2norm(&square);
  EXPECT_EQ(square, 36);
}

TEST(Parameter, AssignedRowsViewTheOtherTable) {
  const SmallModel small;
  RowViews rows = small.table.get_storage().values;
  EXPECT_THAT(as_vector(rows[3]), Each(testing::Ge(0.5F)));
  rows = small.table.get_storage().grads;
  EXPECT_THAT(as_vector(rows[3]), ElementsAre(0, 0, 0));
}

TEST(Parameter, SettersCheckTheirArguments) {
  SmallModel small;
  EXPECT_ERROR(small.bias.set_value({1, 2, 3}), "3 numbers", "/head/b", "holds 2");
  EXPECT_ERROR(small.table.initialize(4, {1, 2, 3}), "row 4", "4 rows");
  small.bias.set_value({-2, 2});
  small.bias.clip_inplace(-1, 0.5F);
  EXPECT_THAT(as_vector(*small.bias.values()), ElementsAre(-1, 0.5F));
  small.table.get_storage().decay(0.5F);
  small.table.initialize(1, {1, 2, 3});
  EXPECT_THAT(as_scale_vector(small.table.values()->at(1), small.table.current_weight_decay()),
              ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace dynet
