#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/vectors.h"
#include "dynet_lite/devices/windows.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

DYNET_FORMULA Floats larger_or_nan(Floats a, Floats b) {
  return select(math::is_nan(b), b, max(a, b));
}

/// As many outputs down a column as have their windows within one vector of inputs. Each tap of
/// the window is then a permutation of that vector. A tap in the padding repeats the edge.
class Strip {
 public:
  static bool fits(const WindowAxis& rows) { return rows.window <= kLanes; }
  static size_t most_outputs(const WindowAxis& rows) {
    return (kLanes - rows.window) / rows.stride + 1;
  }

  Strip(const Window& window, size_t first_output)
      : window_(window),
        first_output_(first_output),
        outputs_(smaller(most_outputs(window.rows), window.rows.output - first_output)),
        first_input_(inputs_under(window.rows, first_output).begin),
        inputs_(inputs_under(window.rows, first_output + outputs_ - 1).end - first_input_) {
    for (size_t tap = 0; tap < window.rows.window; ++tap) {
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const size_t output = first_output + smaller(lane, outputs_ - 1);
        const Interval covered = inputs_under(window.rows, output);
        const size_t padded = output * window.rows.stride + tap;
        const size_t row =
            smaller(larger(padded, window.rows.padding) - window.rows.padding, covered.end - 1);
        source_[tap][lane] = static_cast<int32_t>(row - first_input_);
        if (lane >= outputs_ || row + window.rows.padding != padded) continue;
        reader_[tap][row - first_input_] = static_cast<int32_t>(lane);
        is_read_[tap][row - first_input_] = 1;
      }
    }
  }

  void pool(const float* x, float* y) const {
    const FirstLanes inputs(inputs_);
    const FirstLanes outputs(outputs_);
    for (size_t j = 0; j < window_.columns.output; ++j) {
      const Interval columns = inputs_under(window_.columns, j);
      Floats across = inputs.load_settled(x + input_at(columns.begin));
      for (size_t column = columns.begin + 1; column < columns.end; ++column) {
        across = larger_or_nan(across, inputs.load_settled(x + input_at(column)));
      }
      Floats best = permute(across, source_[0]);
      for (size_t tap = 1; tap < window_.rows.window; ++tap) {
        best = larger_or_nan(best, permute(across, source_[tap]));
      }
      outputs.store(best, y + output_at(j));
    }
  }

  /// The gradient goes to the first of the largest inputs. Unless `accumulate`, no other window
  /// may cover these inputs.
  void pass_back(const float* x, const float* dy, Output dx) const {
    const FirstLanes inputs(inputs_);
    const FirstLanes outputs(outputs_);
    const Floats lanes = hn::Iota(FloatTag(), 0.F);
    for (size_t j = 0; j < window_.columns.output; ++j) {
      const Interval columns = inputs_under(window_.columns, j);
      const auto positions = [&](size_t column) {
        return lanes + static_cast<float>(static_cast<int>((column - columns.begin) * kLanes));
      };
      Floats best = -math::kInfinity;
      Floats winner = permute(lanes, source_[0]);
      for (size_t column = columns.begin; column < columns.end; ++column) {
        const Floats values = inputs.load_settled(x + input_at(column));
        for (size_t tap = 0; tap < window_.rows.window; ++tap) {
          const Floats value = permute(values, source_[tap]);
          winner = select(value > best, permute(positions(column), source_[tap]), winner);
          best = max(best, value);
        }
      }
      const Floats gradient = outputs.load_settled(dy + output_at(j));
      for (size_t column = columns.begin; column < columns.end; ++column) {
        float* to = dx.v + input_at(column);
        Floats sum = dx.accumulate ? inputs.load_settled(to) : Floats(0.F);
        for (size_t tap = 0; tap < window_.rows.window; ++tap) {
          const Mask won = hn::And(permute(winner, reader_[tap]) == positions(column),
                                   AllLanes::load(is_read_[tap]) > 0.F);
          sum = select(won, sum + permute(gradient, reader_[tap]), sum);
        }
        inputs.store(sum, to);
      }
    }
  }

 private:
  static DYNET_FORMULA Floats permute(Floats x, const int32_t* lanes) {
    return hn::TableLookupLanes(x.raw, hn::SetTableIndices(FloatTag(), lanes));
  }

  size_t input_at(size_t column) const { return column * window_.rows.input + first_input_; }
  size_t output_at(size_t column) const { return column * window_.rows.output + first_output_; }

  const Window window_;
  const size_t first_output_, outputs_, first_input_, inputs_;
  /// By tap: the input lane that each output lane reads, and the reverse where there is one.
  alignas(64) int32_t source_[kLanes][kLanes];
  alignas(64) int32_t reader_[kLanes][kLanes] = {};
  alignas(64) float is_read_[kLanes][kLanes] = {};
};

/// Windows of two by two that do not overlap, which most pooling has. Neighbouring lanes then share
/// a window, so it needs no tables.
class Halving {
 public:
  static bool fits(const WindowAxis& axis) {
    return axis.window == 2 && axis.stride == 2 && axis.padding == 0 &&
           2 * size_t{axis.output} <= axis.input;
  }
  explicit Halving(const Window& window) : rows_(window.rows), columns_(window.columns.output) {}

  void pool(const float* x, float* y) const {
    for_each_part([&](size_t in, size_t out, auto inputs, auto outputs) DYNET_INLINE_LAMBDA {
      const Floats across =
          larger_or_nan(inputs.load_settled(x + in), inputs.load_settled(x + in + rows_.input));
      const Floats best = larger_or_nan(across, hn::DupOdd(across.raw));
      outputs.store(hn::ConcatEven(FloatTag(), best.raw, best.raw), y + out);
    });
  }

  /// As Strip::pass_back.
  void pass_back(const float* x, const float* dy, Output dx) const {
    const hn::RebindToSigned<FloatTag> integers;
    const auto halves = hn::IndicesFromVec(FloatTag(), hn::ShiftRight<1>(hn::Iota(integers, 0)));
    const Floats row = hn::OddEven(Floats(1.F).raw, Floats(0.F).raw);
    for_each_part([&](size_t in, size_t out, auto inputs, auto outputs) DYNET_INLINE_LAMBDA {
      Floats best = -math::kInfinity;
      Floats winner = 0.F;
      unrolled<4>([&](size_t tap) DYNET_INLINE_LAMBDA {
        const auto column = inputs.load_settled(x + in + tap / 2 * rows_.input).raw;
        const Floats value = tap % 2 == 0 ? hn::DupEven(column) : hn::DupOdd(column);
        winner = select(value > best, static_cast<float>(tap), winner);
        best = max(best, value);
      });
      const Floats gradient = hn::TableLookupLanes(outputs.load_settled(dy + out).raw, halves);
      unrolled<2>([&](size_t column) DYNET_INLINE_LAMBDA {
        float* to = dx.v + in + column * rows_.input;
        const Floats share = select(winner == row + static_cast<float>(2 * column), gradient, 0.F);
        inputs.store(dx.accumulate ? share + inputs.load_settled(to) : share, to);
      });
    });
  }

 private:
  /// Calls visit(input offset, output offset, input lanes, output lanes) over one plane.
  template <class Visit>
  DYNET_FORMULA void for_each_part(const Visit& visit) const {
    for (size_t i = 0; i < rows_.output; i += kLanes / 2) {
      const size_t count = smaller(kLanes / 2, rows_.output - i);
      const FirstLanes inputs(2 * count);
      const FirstLanes outputs(count);
      for (size_t j = 0; j < columns_; ++j)
        visit(2 * (j * rows_.input + i), j * rows_.output + i, inputs, outputs);
    }
  }

  const WindowAxis rows_;
  const size_t columns_;
};

/// Windows that are taller than a vector, which go one at a time.
struct TallWindows {
  void pool(const float* x, float* y) const {
    for (size_t j = 0; j < window.columns.output; ++j) {
      for (size_t i = 0; i < window.rows.output; ++i) *y++ = x[winner_of(window, x, i, j)];
    }
  }

  /// It always adds to dx.
  void pass_back(const float* x, const float* dy, Output dx) const {
    for (size_t j = 0; j < window.columns.output; ++j) {
      for (size_t i = 0; i < window.rows.output; ++i) dx.v[winner_of(window, x, i, j)] += *dy++;
    }
  }

  const Window& window;
};

/// Whether the windows cover each input exactly once.
bool tiles(const WindowAxis& axis) {
  return axis.window == axis.stride && axis.padding == 0 &&
         size_t{axis.output} * axis.stride >= axis.input;
}

/// Calls visit(kernel, input offset, output offset) for each plane, or for each strip of it.
template <class Visit>
void for_each_plane(const Window& window, const Visit& visit) {
  const size_t in = input_plane(window);
  const size_t out = output_plane(window);
  parallel_ranges(planes(window), kElementsPerThread / in, [&](size_t begin, size_t end) {
    const auto visit_planes = [&](const auto& kernel, size_t first, size_t last) {
      for (size_t plane = first; plane < last; ++plane) visit(kernel, plane * in, plane * out);
    };
    if (!Strip::fits(window.rows)) return visit_planes(TallWindows{window}, begin, end);
    if (Halving::fits(window.rows) && Halving::fits(window.columns))
      return visit_planes(Halving(window), begin, end);
    // Enough planes to pay for a strip's tables, and few enough to be in cache for the next strip.
    const size_t at_once = kElementsPerThread / in + 1;
    for (size_t first = begin; first < end; first += at_once) {
      for (size_t row = 0; row < window.rows.output; row += Strip::most_outputs(window.rows))
        visit_planes(Strip(window, row), first, smaller(first + at_once, end));
    }
  });
}

}  // namespace

void SimdDevice::max_pool(const Window& window, const float* x, float* y) {
  for_each_plane(window,
                 [&](const auto& kernel, size_t in, size_t out) { kernel.pool(x + in, y + out); });
}

void SimdDevice::max_pool_gradient(const Window& window, const float* x, const float* dy,
                                   Output dx) {
  if (!dx.accumulate &&
      !(Strip::fits(window.rows) && tiles(window.rows) && tiles(window.columns))) {
    fill(dx.v, planes(window) * input_plane(window), 0.F);
    dx.accumulate = true;
  }
  for_each_plane(window, [&](const auto& kernel, size_t in, size_t out) {
    kernel.pass_back(x + in, dy + out, {dx.v + in, dx.accumulate});
  });
}

}  // namespace dynet::cpu::DYNET_ISA
