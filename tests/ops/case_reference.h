#pragma once

#include <numeric>
#include <vector>

#include "ops/cases.h"

namespace dynet::test {

struct Sizes {
  unsigned rows, columns;
};

/// A case's reference on given arguments, and its finite differences.
class Reference {
 public:
  /// A vector for each argument. An empty one stands for zeros.
  using Direction = std::vector<std::vector<float>>;

  Reference(const OpCase& op, Sizes sizes, Expressions xs, const Dim& result)
      : op_(op), sizes_(sizes), result_(result) {
    if (op.noise != nullptr) xs.push_back(op.noise(*xs[0].pg, xs, sizes.rows, sizes.columns));
    for (const Expression& x : xs) {
      dims_.push_back(x.dim());
      const std::vector<float> values = as_vector(x.value());
      unmoved_.emplace_back(values.begin(), values.end());
    }
  }

  std::vector<double> value() const { return value_at(unmoved_); }

  /// How each element of the value changes along a direction.
  std::vector<double> slopes(const Direction& direction) const {
    constexpr double kStep = 1e-7;
    std::vector<double> y = value_at(moved(unmoved_, kStep, direction));
    const std::vector<double> before = value_at(moved(unmoved_, -kStep, direction));
    for (size_t i = 0; i < y.size(); ++i) y[i] = (y[i] - before[i]) / (2 * kStep);
    return y;
  }

  /// The slope of weights . value as one argument moves in a direction.
  double slope(const std::vector<float>& weights, size_t argument,
               const std::vector<float>& direction) const {
    Direction alone(argument + 1);
    alone[argument] = direction;
    return std::inner_product(weights.begin(), weights.end(), slopes(alone).begin(), 0.0);
  }

  /// The second derivative of weights . value^2 along u and v.
  double curvature(const std::vector<float>& weights, const Direction& u,
                   const Direction& v) const {
    constexpr double kStep = 2e-5;
    double difference = 0;
    for (const double first : {-1, 1}) {
      for (const double second : {-1, 1}) {
        const auto y = value_at(moved(moved(unmoved_, first * kStep, u), second * kStep, v));
        for (size_t i = 0; i < y.size(); ++i)
          difference += first * second * weights[i] * y[i] * y[i];
      }
    }
    return difference / (4 * kStep * kStep);
  }

 private:
  using Arrays = std::vector<std::vector<double>>;

  static Arrays moved(Arrays arrays, double step, const Direction& direction) {
    for (size_t a = 0; a < direction.size(); ++a) {
      for (size_t i = 0; i < direction[a].size(); ++i) arrays[a][i] += step * direction[a][i];
    }
    return arrays;
  }

  std::vector<double> value_at(const Arrays& arrays) const {
    std::vector<double> y;
    for (unsigned b = 0; b < result_.bd; ++b) {
      Examples x;
      for (size_t i = 0; i < arrays.size(); ++i)
        x.push_back({&dims_[i], arrays[i].data(), unmoved_[i].data(), b});
      if (op_.whole != nullptr) {
        for (const double element : op_.whole(x)) y.push_back(element);
        continue;
      }
      const unsigned rows = result_.rows();
      const unsigned columns = result_.cols();
      for (unsigned n = 0; n < result_.batch_size(); ++n) {
        y.push_back(op_.element(
            x, {sizes_.rows, sizes_.columns, b, n % rows, n / rows % columns, n / rows / columns}));
      }
    }
    return y;
  }

  const OpCase& op_;
  Sizes sizes_;
  Dim result_;
  std::vector<Dim> dims_;
  Arrays unmoved_;
};

}  // namespace dynet::test
