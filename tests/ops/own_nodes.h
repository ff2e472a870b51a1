#pragma once

// Nodes as a user would write them.

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>
#include <utility>

#include "dynet/expr.h"
#include "dynet/nodes.h"

namespace dynet::test {

/// factor * a * b, one example at a time.
struct ScaledProduct : Node {
  template <class Arguments>
  ScaledProduct(const Arguments& arguments, float scale) : Node(arguments), factor(scale) {}

  Dim dim_forward(const std::vector<Dim>& xs) const override {
    if (xs[0] != xs[1]) throw std::invalid_argument("scaled_product: the shapes differ");
    return xs[0];
  }
  std::string as_string(const std::vector<std::string>& names) const override {
    return "scaled_product(" + names[0] + ", " + names[1] + ')';
  }
  void forward(const std::vector<const Tensor*>& xs, Tensor& fx) const override {
    for (unsigned n = 0; n < fx.d.batch_size(); ++n) fx.v[n] = factor * xs[0]->v[n] * xs[1]->v[n];
  }
  void backward(const std::vector<const Tensor*>& xs, const Tensor& fx, const Tensor& dfx,
                unsigned i, Tensor& dx) const override {
    for (unsigned n = 0; n < fx.d.batch_size(); ++n) dx.v[n] += factor * xs[1 - i]->v[n] * dfx.v[n];
  }
  Expression pull_back(const std::vector<Expression>& xs, const Expression& /*fx*/,
                       const Expression& dfx, unsigned i) const override {
    return factor * cmult(xs[1 - i], dfx);
  }

  float factor;
};

/// sin(x) in DyNet's style. Its value and its slope pass through aux_mem.
template <bool kMultibatch>
struct Sine : Node {
  explicit Sine(const std::initializer_list<VariableIndex>& arguments) : Node(arguments) {}

  Dim dim_forward(const std::vector<Dim>& xs) const override { return xs[0]; }
  std::string as_string(const std::vector<std::string>& names) const override {
    return "sine(" + names[0] + ')';
  }
  bool supports_multibatch() const override { return kMultibatch; }
  size_t aux_storage_size() const override { return 2 * dim.size() * sizeof(float); }
  void forward_impl(const std::vector<const Tensor*>& xs, Tensor& fx) const override {
    auto* kept = static_cast<float*>(aux_mem);
    for (size_t n = 0; n < fx.d.size(); ++n) {
      kept[2 * n] = std::sin(xs[0]->v[n]);
      kept[2 * n + 1] = std::cos(xs[0]->v[n]);
    }
    for (size_t n = 0; n < fx.d.size(); ++n) fx.v[n] = kept[2 * n];
  }
  void backward_impl(const std::vector<const Tensor*>& /*xs*/, const Tensor& fx, const Tensor& dfx,
                     unsigned /*i*/, Tensor& dx) const override {
    const auto* kept = static_cast<const float*>(aux_mem);
    for (size_t n = 0; n < fx.d.size(); ++n) dx.v[n] += kept[2 * n + 1] * dfx.v[n];
  }
  Expression pull_back(const std::vector<Expression>& xs, const Expression& /*fx*/,
                       const Expression& dfx, unsigned /*i*/) const override {
    return cmult(cos(xs[0]), dfx);
  }
};

/// Fills the shape of its argument with what a function returns.
struct Asking : Node {
  Asking(const std::initializer_list<VariableIndex>& x, std::function<float()> function)
      : Node(x), ask(std::move(function)) {}
  Dim dim_forward(const std::vector<Dim>& xs) const override { return xs[0]; }
  std::string as_string(const std::vector<std::string>& /*xs*/) const override { return "ask"; }
  void forward(const std::vector<const Tensor*>& /*xs*/, Tensor& fx) const override {
    std::fill_n(fx.v, fx.d.size(), ask());
  }

  std::function<float()> ask;
};

inline Expression asking(const Expression& x, std::function<float()> ask) {
  return {x.pg, x.pg->add_function<Asking>({x.i}, std::move(ask))};
}

}  // namespace dynet::test
