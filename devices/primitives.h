#pragma once

// The arguments of the primitives in device.h. Sizes and strides count 4-byte elements.

#include <cstddef>
#include <cstdint>

namespace dynet::detail {

/// Memory to write a result to. If `accumulate`, the result is added to what is there.
struct Output {
  float* v = nullptr;
  bool accumulate = false;
};

/// `count` runs of `length` elements, either of which may be 0. A source stride of 0 repeats one
/// run, and a target stride of 0 sums the runs. Without accumulation the bits move unchanged, so
/// indices may move too.
struct Runs {
  const float* from;
  size_t from_stride;
  Output to;
  size_t to_stride;
  size_t length;
  size_t count;
};

/// One of several scattered blocks of equal length, and its place among the packed ones.
struct Block {
  Output memory;
  size_t position;
};

/// For each of `groups * group_size` members: y = base + scale * offset, over `length` elements.
struct Offsets {
  size_t length, groups, group_size;
  /// One for each member if the stride is `length`, or one for all if it is 0.
  const float* base;
  size_t base_stride;
  /// One for each member, or else for each group.
  const float* offsets;
  bool per_member;
  /// One for each member.
  const float* scales;
};

/// A column-major matrix as a product reads it.
struct Factor {
  const float* v;
  size_t column_stride;
  bool transposed = false;
  size_t batch_stride = 0;
};

/// c = addend + a * b, where c is m by n and dense, for each of `batch` consecutive results.
/// On the CPU, unless `a` is transposed, an element's bits do not depend on the other columns.
struct Product {
  size_t m, n, k;
  Factor a, b;
  float* c;
  /// Null for none, or c to accumulate.
  const float* addend = nullptr;
  /// m for a matrix, or 0 to add one column to all. Each result of a batch has the next addend.
  size_t addend_stride = 0;
  size_t batch = 1;
};

/// Picks along the middle axis of a source {inner, extent, outer}, giving {inner, picks, outer}.
struct Selection {
  size_t inner, extent, picks, outer;
  /// {picks, outer / group}: a list serves `group` consecutive outer positions. If `per_element`,
  /// {inner, picks, outer} instead. Every index is below `extent`.
  const uint32_t* indices;
  size_t group;
  bool per_element = false;
};

/// Finds the `k` best along the middle axis of {inner, extent, outer}. Ties go to the first.
struct Ranking {
  size_t inner, extent, k, outer;
  bool smallest = false;
  /// List the winners by position rather than best first.
  bool by_position = false;
};

/// The fitnesses of a population, in which members 2p and 2p + 1 are a pair. One that is not finite
/// is the worst, and members that tie get the mean of their ranks' utilities.
struct PairRanking {
  const float* fitness;
  size_t pairs;
  bool lower_is_better;
  /// Entry r is the total utility of the r best ranks.
  const double* totals;
  float scale;
};

enum class SoftmaxKind : uint8_t { kProbabilities, kLogProbabilities, kLogSumExp, kPickNegLog };

/// Normalises each column of x. The last two kinds give one value a column.
struct Softmax {
  SoftmaxKind kind;
  const float* x;
  size_t rows, columns;
  /// For kPickNegLog: a row for each column.
  const uint32_t* labels = nullptr;
};

/// A window that slides along one axis of an image.
struct WindowAxis {
  uint32_t input, window, stride, padding, output;
  /// How far apart the taps of a convolution lie.
  uint32_t dilation = 1;
};

/// A window over `images` images of {rows, columns, channels}.
struct Window {
  WindowAxis rows, columns;
  uint32_t channels;
  size_t images;
};

/// A cross-correlation with a filter of {window rows, window columns, channels, features}.
struct Convolution {
  Window window;
  uint32_t features;
  const float* x;
  const float* filter;
  /// One value a feature, or null.
  const float* bias;
};

}  // namespace dynet::detail
