#pragma once

#include "dynet_lite/devices/executable.h"
#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// A Call on the CPU whose arrays were all brought together beforehand. With it, an opaque op is
/// one step of an executable.
class BoundCall final : public Call {
 public:
  /// Each appends the op's pass on the arrays of a call that is being recorded.
  static void record_forward(Call& call, const Op& op, const char* function,
                             Executable& executable);
  static void record_backward(Call& call, const Op& op, Executable& executable);

  BoundCall(Call& call, const Op& op, Arena& memory);

  const float* x(size_t i) override { return arguments_[i].x; }
  const uint32_t* host_indices(size_t i) override { return indices(i); }
  std::optional<float> common_scalar(size_t /*i*/) override { return std::nullopt; }
  const float* y() override { return y_; }
  const float* dy() override { return dy_; }
  bool wants(size_t i) const override { return arguments_[i].dx.v != nullptr; }
  Output dx(size_t i) override { return arguments_[i].dx; }

 private:
  struct Argument {
    const float* x;
    Output dx;
  };

  template <class Pass>
  void append_to(Executable& executable, const Pass& pass);

  Argument* arguments_;
  const float* y_ = nullptr;
  const float* dy_ = nullptr;
};

}  // namespace dynet::detail
