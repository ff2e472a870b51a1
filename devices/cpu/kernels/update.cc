#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/vectors.h"
#include "dynet_lite/devices/update_rules.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// A long row is worked on in pieces of this size, whatever the number of threads.
constexpr size_t kPiece = 4096;

/// A target cut into pieces of one row each or less.
class Pieces {
 public:
  explicit Pieces(const UpdateTarget& target)
      : target_(target), per_row_(divide_up(target.row_size, kPiece)) {}

  size_t count() const { return per_row_ * target_.row_count; }
  size_t per_thread() const { return kElementsPerThread / 2 / smaller(target_.row_size, kPiece); }
  size_t offset(size_t piece) const {
    const size_t row = per_row_ == 1 ? piece : piece / per_row_;
    return (target_.rows != nullptr ? target_.rows[row] : row) * target_.row_size + start(piece);
  }
  size_t length(size_t piece) const { return smaller(kPiece, target_.row_size - start(piece)); }

 private:
  size_t start(size_t piece) const { return per_row_ == 1 ? 0 : piece % per_row_ * kPiece; }

  const UpdateTarget& target_;
  size_t per_row_;
};

double squared_norm(const float* x, size_t count) {
  constexpr float kSmallestExact = 0x1p-90F;
  const float quick = dot_run(x, x, count);
  if (quick >= kSmallestExact && !__builtin_isinf(quick)) return quick;
  // The squares have left the range of a float, so the elements are brought back into it.
  const float unit = quick > 1 ? 0x1p-80F : 0x1p80F;
  const double scaled = sum_of(count, [=](size_t i, auto lanes) DYNET_INLINE_LAMBDA {
    const Floats element = lanes.load(x + i) * unit;
    return element * element;
  });
  return scaled / unit / unit;
}

/// Rows of a table lie far apart, where the hardware cannot guess the next.
template <size_t kStates>
void prefetch(const UpdateTarget& target, size_t offset, size_t length) {
  for (size_t i = offset; i < offset + length; i += kLine) {
    __builtin_prefetch(target.weights + i, 1);
    for (size_t state = 0; state != kStates; ++state)
      __builtin_prefetch(target.states[state] + i, 1);
  }
}

// The arguments are copies, which the stores cannot alias.
template <class Rule>
void update_run(const UpdateStep step, const UpdateTarget target, size_t offset, size_t length) {
  for_each_vector(length, [&](size_t position, auto lanes) DYNET_INLINE_LAMBDA {
    const size_t i = offset + position;
    Floats states[UpdateTarget::kMaxStates];
    for (size_t s = 0; s != Rule::kStates; ++s) states[s] = lanes.load(target.states[s] + i);
    const Floats weight = lanes.load(target.weights + i) * step.scale_in;
    const Floats gradient = lanes.load(target.gradient + i) * step.gradient_scale;
    lanes.store(Rule::apply(step, weight, gradient, states) * step.scale_out, target.weights + i);
    lanes.store(0.F, target.gradient + i);
    for (size_t s = 0; s != Rule::kStates; ++s) lanes.store(states[s], target.states[s] + i);
  });
}

double squared_norm(const UpdateTarget& target) {
  const Pieces pieces(target);
  if (pieces.count() == 1) return squared_norm(target.gradient + pieces.offset(0), target.row_size);
  auto* sums =
      reinterpret_cast<double*>(thread_scratch(ScratchSlot::kPartials, 2 * pieces.count()));
  parallel_ranges(pieces.count(), 2 * pieces.per_thread(), [&](size_t begin, size_t end) {
    for (size_t piece = begin; piece < end; ++piece) {
      sums[piece] = squared_norm(target.gradient + pieces.offset(piece), pieces.length(piece));
    }
  });
  double total = 0;
  for (size_t piece = 0; piece < pieces.count(); ++piece) total += sums[piece];
  return total;
}

void update_target(const UpdateStep& step, const UpdateTarget& target) {
  const Pieces pieces(target);
  math::visit_rule(step.rule, [&]<class Rule>(Rule /*rule*/) {
    if (pieces.count() == 1)
      return update_run<Rule>(step, target, pieces.offset(0), target.row_size);
    parallel_ranges(pieces.count(), pieces.per_thread(), [&](size_t begin, size_t end) {
      for (size_t piece = begin; piece < end; ++piece) {
        if (target.rows != nullptr && piece + 1 < end) {
          prefetch<Rule::kStates>(target, pieces.offset(piece + 1), pieces.length(piece + 1));
        }
        update_run<Rule>(step, target, pieces.offset(piece), pieces.length(piece));
      }
    });
  });
}

}  // namespace

void SimdDevice::squared_gradient_norms(Span<UpdateTarget> targets, double* sums) {
  for (const UpdateTarget& target : targets) *sums++ = squared_norm(target);
}

void SimdDevice::update(Span<Update> updates) {
  for (const Update& update : updates) update_target(update.step, update.target);
}

}  // namespace dynet::cpu::DYNET_ISA
