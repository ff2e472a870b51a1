#pragma once

#include <cstdint>
#include <limits>
#include <optional>

namespace dynet {

/// A UniformRandomBitGenerator. Its bits come from the first there is of: the source given to
/// set_global_random, its own seed, and the thread's noise, which follows --dynet-seed.
class GlobalRandomEngine {
 public:
  using result_type = uint64_t;

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()();

  /// Restarts this engine on a sequence of its own.
  void seed(uint64_t value);
  /// Goes back to the thread's noise.
  void seed() { seed_.reset(); }

 private:
  std::optional<uint64_t> seed_;
  uint64_t draws_ = 0;
};

/// The calling thread's engine.
GlobalRandomEngine& GlobalRandom();

/// Makes every thread's GlobalRandom() call `source`, on that thread, for 64 random bits. Null
/// restores the built-in engine.
void set_global_random(uint64_t (*source)());

}  // namespace dynet
