#include <algorithm>
#include <iostream>

#include <gtest/gtest.h>

#include "dynet_lite/devices/cpu/instruction_sets.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/gpus.h"
#include "dynet_lite/devices/noise/streams.h"
#include "support/test_gpus.h"

namespace {

/// Every test starts from one seed and device, so that none depends on those before it.
class Restart : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    dynet::detail::set_noise_seed(1);
    dynet::detail::substitute_gpus() = dynet::test::chosen_gpus();
    dynet::get_device_manager()->use_gpus(dynet::test::chosen_gpus());
  }
};

}  // namespace

// A test asks for more memory than there is, and expects an exception.
// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the sanitizers' hooks
extern "C" const char* __asan_default_options() { return "allocator_may_return_null=1"; }
extern "C" const char* __tsan_default_options() { return "allocator_may_return_null=1"; }
// NOLINTEND(clang-diagnostic-reserved-identifier)

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  testing::InitGoogleTest(&argc, argv);
  const auto supported = dynet::cpu::supported_instruction_sets();
  const auto chosen = dynet::cpu::chosen_instruction_set();
  if (std::find(supported.begin(), supported.end(), chosen) == supported.end()) {
    std::cout << "Skipped: this CPU lacks " << chosen << ".\n";
    return kSkipped;
  }
  if (!dynet::test::chosen_gpu_kind().empty() && dynet::test::chosen_gpus().empty()) {
    std::cout << "Skipped, for want of a GPU: " << dynet::detail::why_no_gpu() << ".\n";
    return kSkipped;
  }
  testing::UnitTest::GetInstance()->listeners().Append(new Restart);
  return RUN_ALL_TESTS();
}
