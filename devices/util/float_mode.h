#pragma once

#include <cstdint>

namespace dynet::detail {

/// For its lifetime the calling thread rounds to nearest and treats denormals as zero: they arise
/// as moments decay, and each would cost a hundred cycles. The caller's mode then comes back.
class FloatModeScope {
 public:
  FloatModeScope() : saved_(read()) {
    if (wanted(saved_) != saved_) write(wanted(saved_));
  }
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;
  ~FloatModeScope() {
    if (wanted(saved_) != saved_) write(saved_);
  }

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kFlushBits = 0x8040;
  static constexpr uint64_t kRoundingBits = 0x6000;
  static uint64_t read() { return __builtin_ia32_stmxcsr(); }
  static void write(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kFlushBits = uint64_t{1} << 24;
  static constexpr uint64_t kRoundingBits = uint64_t{3} << 22;
  static uint64_t read() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
  static constexpr uint64_t kFlushBits = 0;
  static constexpr uint64_t kRoundingBits = 0;
  static uint64_t read() { return 0; }
  static void write(uint64_t /*mode*/) {}
#endif
  static uint64_t wanted(uint64_t mode) { return (mode | kFlushBits) & ~kRoundingBits; }

  uint64_t saved_;
};

}  // namespace dynet::detail
