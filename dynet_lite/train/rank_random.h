#pragma once

// A rank has two random states: a common one, from which all ranks draw the same numbers, and its
// own. The common one is current until data-parallel training begins.

#include <cstdint>
#include <string>
#include <string_view>

#include "dynet_lite/devices/noise/random_state.h"
#include "dynet_lite/train/communicator.h"

namespace dynet::detail {

/// Starts this rank's own state afresh from a number that all ranks share.
void seed_rank_random(uint64_t common_seed, unsigned rank);
/// Makes the rank's own state current. New parameters are still drawn from the common one.
void use_rank_random();
/// Whether the rank's own state is current, so that ranks draw different numbers.
bool uses_rank_random();
/// Forgets the state that is not current, when the job ends.
void end_rank_random();

/// The own states of all ranks, as an item for a checkpoint. Empty unless they are in use.
std::string gather_rank_random(Communicator& communicator, const char* call);
/// Takes this rank's own state from such an item. Unless the item is of as many ranks, the state
/// starts afresh from `common_seed`.
void restore_rank_random(const Communicator& communicator, std::string_view item,
                         uint64_t common_seed);

/// While it lasts, the calling thread draws from the common state.
class CommonRandomScope {
 public:
  CommonRandomScope();
  CommonRandomScope(const CommonRandomScope&) = delete;
  CommonRandomScope& operator=(const CommonRandomScope&) = delete;
  ~CommonRandomScope();

 private:
  /// Null if the common state is current anyway, or another scope holds it.
  RandomState* held_;
};

}  // namespace dynet::detail
