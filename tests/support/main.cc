#include <algorithm>
#include <iostream>

#include <gtest/gtest.h>

#include "dynet_lite/devices/cpu/instruction_sets.h"
#include "dynet_lite/devices/noise/streams.h"

namespace {

/// Every test starts from one seed, so that none depends on those before it.
class Reseed : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override { dynet::detail::set_noise_seed(1); }
};

}  // namespace

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  testing::InitGoogleTest(&argc, argv);
  const auto supported = dynet::cpu::supported_instruction_sets();
  const auto chosen = dynet::cpu::chosen_instruction_set();
  if (std::find(supported.begin(), supported.end(), chosen) == supported.end()) {
    std::cout << "Skipped: this CPU lacks " << chosen << ".\n";
    return kSkipped;
  }
  testing::UnitTest::GetInstance()->listeners().Append(new Reseed);
  return RUN_ALL_TESTS();
}
