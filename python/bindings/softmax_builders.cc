// The output layers.

#include <dynet/cfsm-builder.h>
#include <dynet/dict.h>

#include "op_binding.h"

namespace dynet::python {
namespace {

template <class Builder>
Builder& in_graph(Builder& builder, bool update) {
  builder.new_graph(graph(), update);
  return builder;
}

template <auto kMethod, class Builder, class... Arguments>
Expression of_layer(Builder& builder, X x, Arguments... arguments, Flag update) {
  return (in_graph(builder, update).*kMethod)(x, arguments...);
}

/// Takes a mapping from words to the numbers from 0 on, or the words in that order.
Dict to_dict(nb::handle source) {
  const nb::list words(source);
  const bool is_mapping = nb::hasattr(source, "keys");
  if (is_mapping) words.attr("sort")("key"_a = source.attr("get"));
  Dict dict;
  for (const nb::handle word : words) {
    const int number = dict.convert(nb::str(word).c_str());
    if (is_mapping && !source[word].equal(nb::int_(number)))
      throw nb::value_error("ClassFactoredSoftmaxBuilder: number the words from 0, with no gap");
  }
  return dict;
}

}  // namespace

void bind_softmax_builders(nb::module_& dynet) {
  const auto update = "update"_a = true;
  nb::class_<SoftmaxBuilder> base(dynet, "SoftmaxBuilder",
                                  "A layer that gives a distribution over classes.");
  def(
      base, "neg_log_softmax",
      [](SoftmaxBuilder& self, X x, nb::handle label, Flag trains) {
        return in_graph(self, trains).neg_log_softmax(x, to_index(label));
      },
      "x"_a, "c"_a, update, "The cross-entropy for a class.");
  def(
      base, "neg_log_softmax_batch",
      [](SoftmaxBuilder& self, X x, const Integers& labels, Flag trains) {
        return in_graph(self, trains).neg_log_softmax(x, labels.values);
      },
      "x"_a, "c"_a, update, "The cross-entropy of each example for its class.");
  def(
      base, "sample",
      [](SoftmaxBuilder& self, X x) {
        return without_gil([&] { return in_graph(self, true).sample(x); });
      },
      "x"_a, "Draws a class.");
  def(base, "full_log_distribution",
      of_layer<&SoftmaxBuilder::full_log_distribution, SoftmaxBuilder>, "x"_a, update,
      "The log probability of every class.");
  def(base, "full_logits", of_layer<&SoftmaxBuilder::full_logits, SoftmaxBuilder>, "x"_a, update,
      "The score of every class.");
  def(
      base, "param_collection",
      [](SoftmaxBuilder& self) { return self.get_parameter_collection(); },
      "The subcollection that holds the builder's parameters.");

  nb::class_<StandardSoftmaxBuilder, SoftmaxBuilder> standard(dynet, "StandardSoftmaxBuilder",
                                                              "An affine layer and a softmax.");
  def(
      standard, "__init__",
      [](StandardSoftmaxBuilder* self, Size inputs, Size classes, ParameterCollection& model,
         Flag bias) { new (self) StandardSoftmaxBuilder(inputs, classes, model, bias); },
      "input_dim"_a, "num_classes"_a, "pc"_a, "bias"_a = true);

  using Factored = ClassFactoredSoftmaxBuilder;
  nb::class_<Factored, SoftmaxBuilder> factored(
      dynet, "ClassFactoredSoftmaxBuilder",
      "A softmax over clusters, and then one over a cluster's words.");
  def(
      factored, "__init__",
      [](Factored* self, Size inputs, const Path& clusters, nb::handle words,
         ParameterCollection& model, Flag bias) {
        Dict dict = to_dict(words);
        new (self) Factored(inputs, clusters, dict, model, bias);
      },
      "input_dim"_a, "cluster_file"_a, "dic"_a, "pc"_a, "bias"_a = true);
  def(factored, "class_log_distribution", of_layer<&Factored::class_log_distribution, Factored>,
      "x"_a, update, "The log probability of every cluster.");
  def(factored, "class_logits", of_layer<&Factored::class_logits, Factored>, "x"_a, update,
      "The score of every cluster.");
  def(factored, "subclass_log_distribution",
      of_layer<&Factored::subclass_log_distribution, Factored, Size>, "x"_a, "classid"_a, update,
      "The log probability of every word of a cluster.");
  def(factored, "subclass_logits", of_layer<&Factored::subclass_logits, Factored, Size>, "x"_a,
      "classid"_a, update, "The score of every word of a cluster.");
}

}  // namespace dynet::python
