#pragma once

#include <cstdint>
#include <optional>

namespace dynet {

/// A UniformRandomBitGenerator. Its bits come from the first there is of: the source given to
/// set_global_random, its own seed, and the thread's noise, which follows --dynet-seed.
class GlobalRandomEngine {
 public:
  using result_type = uint64_t;

  /// The smallest number that the engine gives.
  static constexpr result_type min() { return 0; }
  /// The largest number that the engine gives.
  static constexpr result_type max() { return UINT64_MAX; }
  /// Draws 64 random bits.
  result_type operator()();

  /// Restarts this engine on a sequence of its own.
  void seed(uint64_t value);
  /// Undoes seed(value), so that the engine draws from the thread's noise again.
  void seed() { seed_.reset(); }

 private:
  std::optional<uint64_t> seed_;
  uint64_t draws_ = 0;
};

/// The calling thread's engine for <random> and std::shuffle.
GlobalRandomEngine& GlobalRandom();

/// Makes every thread's GlobalRandom() call `source`, on that thread, for 64 random bits. Null
/// restores the built-in engine.
void set_global_random(uint64_t (*source)());

}  // namespace dynet
