// The probability distributions.

#include <nanobind/stl/pair.h>

#include <dynet_lite/distributions.h>

#include "op_binding.h"

namespace dynet::python {
namespace {

using namespace distributions;

Expression as_node(const Operand& operand) {
  const auto* number = std::get_if<float>(&operand.value);
  return number != nullptr ? input(graph(), *number) : std::get<Expression>(operand.value);
}

/// `fields` are the distribution's parameters, each with its name.
template <class Type, class... Fields>
auto def_distribution(nb::module_& module, const char* name, const char* doc,
                      const Fields&... fields) {
  nb::class_<Type> type(module, name, doc);
  def(
      type, "__init__",
      [](Type* self, const std::conditional_t<true, Operand, Fields>&... values) {
        new (self) Type{as_node(values)...};
      },
      nb::arg(fields.first)...);
  (type.def_ro(fields.first, fields.second), ...);
  def(type, "__repr__", repr_of_fields);
  def(
      type, "sample",
      [](const Type& self, const Seed& seed) { return self.sample(noise_seed(seed)); },
      "seed"_a = nb::none(),
      "A draw, through which a gradient flows where that is possible. A seed fixes it.");
  def(
      type, "entropy", [](const Type& self) { return self.entropy(); }, "The entropy.");
  if constexpr (std::is_same_v<Type, Categorical>) {
    def(
        type, "log_prob",
        [](const Type& self, const IndexArgument& x) {
          return x.pass_to([&](const auto& i) { return self.log_prob(i); });
        },
        "x"_a, "The log probability of an index.");
  } else {
    def(
        type, "log_prob",
        [](const Type& self, const Operand& x) { return self.log_prob(as_node(x)); }, "x"_a,
        "The log density of each element.");
  }
  def(
      module, "kl", [](const Type& p, const Type& q) { return kl(p, q); }, "p"_a, "q"_a,
      "The Kullback-Leibler divergence of p from q.");
  return type;
}

}  // namespace

void bind_distributions(nb::module_& module) {
  using std::pair;
  def_distribution<Normal>(module, "Normal", "A normal distribution for each element.",
                           pair("mean", &Normal::mean), pair("stddev", &Normal::stddev));
  auto squashed = def_distribution<TanhNormal>(
      module, "TanhNormal",
      "The tanh of a normal variable. Its entropy is estimated from one draw.",
      pair("mean", &TanhNormal::mean), pair("stddev", &TanhNormal::stddev));
  def(
      squashed, "sample_with_log_prob",
      [](const TanhNormal& self, const Seed& seed) {
        const auto [value, log_prob] = self.sample_with_log_prob(noise_seed(seed));
        return pair(value, log_prob);
      },
      "seed"_a = nb::none(), "A draw and its log density, which stays exact where tanh saturates.");
  def_distribution<Bernoulli>(module, "Bernoulli",
                              "1 with probability logistic(logits), and else 0.",
                              pair("logits", &Bernoulli::logits));
  def_distribution<Categorical>(module, "Categorical",
                                "A row of each column, as an index expression.",
                                pair("logits", &Categorical::logits));
  def_distribution<Gumbel>(module, "Gumbel", "A Gumbel distribution for each element.",
                           pair("location", &Gumbel::location), pair("scale", &Gumbel::scale));
  def_distribution<Uniform>(module, "Uniform", "A uniform distribution for each element.",
                            pair("low", &Uniform::low), pair("high", &Uniform::high));
  def_distribution<Gamma>(module, "Gamma", "A gamma distribution for each element.",
                          pair("concentration", &Gamma::concentration), pair("rate", &Gamma::rate));
  def_distribution<Beta>(module, "Beta", "A beta distribution for each element.",
                         pair("a", &Beta::a), pair("b", &Beta::b));
}

}  // namespace dynet::python
