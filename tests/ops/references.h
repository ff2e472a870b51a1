#pragma once

// The references that are too long for a row of the table. Each is the plainest way to the result,
// and not the library's.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ops/cases.h"

namespace dynet::test {

inline constexpr double kInf = std::numeric_limits<double>::infinity();

inline double sq(double x) { return x * x; }
inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

template <class Term>
double sum_of(unsigned count, const Term& term) {
  double total = 0;
  for (unsigned t = 0; t < count; ++t) total += term(t);
  return total;
}

template <class Term>
double max_of(unsigned count, const Term& term) {
  double best = -kInf;
  for (unsigned t = 0; t < count; ++t) best = std::max<double>(best, term(t));
  return best;
}

/// Both means divide by `divisor`.
template <class Term>
double std_of(unsigned count, const Term& term) {
  const double mean = sum_of(count, term) / count;
  return std::sqrt(sum_of(count, [&](unsigned t) { return sq(term(t) - mean); }) / count);
}

/// A term, less the mean of all, over their standard deviation with `epsilon` added to its square.
template <class Term>
double standardized(unsigned count, unsigned which, double epsilon, const Term& term) {
  return (term(which) - sum_of(count, term) / count) / std::sqrt(sq(std_of(count, term)) + epsilon);
}

/// By the recurrence up to x + 40, and the asymptotic series there.
inline double digamma_of(double x) {
  const double far = x + 40;
  return std::log(far) - 0.5 / far - 1 / (12 * sq(far)) + 1 / (120 * sq(sq(far))) -
         sum_of(40, [&](unsigned t) { return 1 / (x + t); });
}

/// Where a draw z from Gamma(a) lies, to first order, at the same quantile of Gamma(moved).
inline double moved_gamma(double z, double a, double moved) {
  const auto cdf = [&](double shape) {
    return sum_of(60, [&](unsigned n) {
      return std::exp((shape + n) * std::log(z) - z - std::lgamma(shape + n + 1));
    });
  };
  const double density = std::exp((a - 1) * std::log(z) - z - std::lgamma(a));
  return z - (cdf(a + 1e-4) - cdf(a - 1e-4)) / 2e-4 / density * (moved - a);
}

/// A Beta draw is p / (p + q) for two Gamma draws. The columns of x[2] are p and the Beta draw.
inline double moved_beta(const Examples& x, unsigned i) {
  const double p = moved_gamma(x[2](i, 0), x[0].fixed()(i), x[0](i));
  const double q = moved_gamma(x[2](i, 0) * (1 / x[2](i, 1) - 1), x[1].fixed()(i), x[1](i));
  return p / (p + q);
}

/// The `which`-th, by position, of the two largest terms.
template <class Term>
double top_two(unsigned count, unsigned which, const Term& term) {
  for (unsigned t = 0; t < count; ++t) {
    if (sum_of(count, [&](unsigned s) { return term(s) > term(t); }) < 2 && which-- == 0)
      return term(t);
  }
  return kInf;
}

/// share(i, j, level) for each element, at the level that makes each column sum to 1.
template <class Share>
std::vector<double> fill_columns(const Dim& dim, const Share& share) {
  std::vector<double> result;
  for (unsigned j = 0; j < dim.cols(); ++j) {
    double low = -8;
    double high = 8;
    for (int step = 0; step < 52; ++step) {
      const double level = (low + high) / 2;
      (sum_of(dim.rows(), [&](unsigned i) { return share(i, j, level); }) > 1 ? low : high) = level;
    }
    for (unsigned i = 0; i < dim.rows(); ++i) result.push_back(share(i, j, low));
  }
  return result;
}

inline std::vector<double> sparsemax_of(const Examples& x) {
  return fill_columns(*x[0].dim, [&](unsigned i, unsigned j, double level) {
    return std::max(x[0](i, j) - level, 0.0);
  });
}

/// Half of |x - q|^2 - |x - sparsemax(x)|^2, where q is a half at rows 0 and 2.
inline std::vector<double> sparsemax_loss_of(const Examples& x) {
  const std::vector<double> p = sparsemax_of(x);
  return {sum_of(x[0].size(), [&](unsigned t) {
    return (sq(x[0](t) - (t == 0 || t == 2 ? 0.5 : 0)) - sq(x[0](t) - p[t])) / 2;
  })};
}

/// The bounds are (x[1] + 2.25) / rows.
inline std::vector<double> constrained_softmax_of(const Examples& x) {
  return fill_columns(*x[0].dim, [&](unsigned i, unsigned j, double level) {
    return std::min(std::exp(x[0](i, j) - level), (x[1](i, j) + 2.25) / x[0].dim->rows());
  });
}

/// Inverts x plus rows + 1 times the identity, whose diagonal dominates, by Gauss-Jordan in place.
/// The logarithm of the determinant comes last.
inline std::vector<double> eliminate(const Example& x) {
  const unsigned n = x.dim->rows();
  std::vector<double> result(n * n + 1);
  double* a = result.data();
  for (unsigned t = 0; t < n * n; ++t) a[t] = x.flat(t) + (t % (n + 1) == 0 ? n + 1 : 0);
  for (unsigned p = 0; p < n; ++p) {
    const double pivot = std::exchange(a[p * n + p], 1.0);
    result.back() += std::log(pivot);
    for (unsigned t = 0; t < n; ++t) a[p * n + t] /= pivot;
    for (unsigned line = 0; line < n; ++line) {
      const double factor = line == p ? 0 : std::exchange(a[line * n + p], 0.0);
      for (unsigned t = 0; t < n; ++t) a[line * n + t] -= factor * a[p * n + t];
    }
  }
  return result;
}

inline std::vector<double> inverse_of(const Examples& x) {
  std::vector<double> result = eliminate(x[0]);
  result.pop_back();
  return result;
}

inline std::vector<double> logdet_of(const Examples& x) { return {eliminate(x[0]).back()}; }

/// An element of an image, or `outside` beyond its edges. Positions before 0 have wrapped around.
inline double padded(const Example& x, unsigned i, unsigned j, unsigned k, double outside) {
  return i < x.dim->rows() && j < x.dim->cols() ? x(i, j, k) : outside;
}

/// Element i of an LSTM's gates, for the arguments x, h, Wx, Wh and b, then perhaps two masks.
inline double lstm_gate(const Examples& x, unsigned i) {
  const auto product = [&](unsigned a) {
    return sum_of(x[a].size(), [&](unsigned t) {
      return x[a + 2](i, t) * x[a](t) * (x.size() > 5 ? x[a + 5](t) : 1);
    });
  };
  const double sum = x[4](i) + product(0) + product(1);
  const unsigned gate = i / x[1].size();
  return gate == 3 ? std::tanh(sum) : sigmoid(sum + (gate == 1 ? 1 : 0));
}

}  // namespace dynet::test
