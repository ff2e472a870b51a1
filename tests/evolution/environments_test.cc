#include "../examples/control/environments.h"

#include <fstream>
#include <string>

#include <gtest/gtest.h>

namespace {

template <class Environment>
class Gymnasium : public testing::Test {};
using Environments = testing::Types<control::CartPole, control::Acrobot, control::MountainCar>;
TYPED_TEST_SUITE(Gymnasium, Environments);

TYPED_TEST(Gymnasium, RecordedTrajectoriesReplay) {
  std::ifstream in(std::string(TEST_DATA_DIR "/gymnasium/") + TypeParam::kName + ".txt");
  int endings = 0;
  for (int steps = 0; in >> steps;) {
    TypeParam environment;
    for (double& value : environment.state) in >> value;
    for (int step = 0; step < steps; ++step) {
      float outputs[TypeParam::kOutputs];
      for (float& output : outputs) in >> output;
      const control::Outcome outcome = environment.step(outputs);
      float observation[TypeParam::kObservations];
      environment.observe(observation);
      double expected = 0;
      for (const float value : observation) {
        in >> expected;
        ASSERT_NEAR(value, expected, 2e-5) << "step " << step;
      }
      bool over = false;
      ASSERT_TRUE(in >> expected >> over);
      ASSERT_NEAR(outcome.reward, expected, 2e-5) << "step " << step;
      ASSERT_EQ(outcome.over, over) << "step " << step;
      endings += over ? 1 : 0;
    }
  }
  EXPECT_GT(endings, 0);
}

}  // namespace
