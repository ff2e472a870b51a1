// The recurrent builders. Python's have no new_graph: they follow the current graph by themselves.

#include <array>
#include <memory>

#include <dynet/fast-lstm.h>
#include <dynet/gru.h>
#include <dynet/lstm.h>

#include "arguments.h"

namespace dynet::python {
namespace {

/// The steps that a builder has added to one graph. They form a tree, which all its states share.
struct Steps {
  bool is_current() const { return !marker.is_stale() && marker.pg == &graph(); }

  std::unique_ptr<RNNBuilder> builder;
  /// A node that is as old as the builder's view of its weights.
  Expression marker;
};

struct PyRnnBuilder {
  Steps& steps_for(bool update) {
    Steps& chosen = steps[update ? 1 : 0];
    if (chosen.is_current()) return chosen;
    chosen.builder->new_graph(graph(), update);
    chosen.builder->start_new_sequence();
    chosen.marker = input(graph(), 0.F, get_device_manager()->get_global_device("CPU"));
    return chosen;
  }

  /// With constant weights, and with trained ones. Both have the same parameters.
  std::array<Steps, 2> steps;
  nb::tuple spec;
};

template <class Cell>
struct PyBuilderOf : PyRnnBuilder {
  template <class... Settings>
  PyBuilderOf(unsigned layers, unsigned inputs, unsigned hidden, ParameterCollection& model,
              Settings... settings) {
    steps[0].builder = std::make_unique<Cell>(layers, inputs, hidden, model, settings...);
    steps[1].builder = std::make_unique<Cell>(cell_of(steps[0]));
    spec = nb::make_tuple(layers, inputs, hidden, settings...);
  }

  static Cell& cell_of(Steps& some) { return static_cast<Cell&>(*some.builder); }
};

class PyRnnState {
 public:
  PyRnnState(nb::object builder, Steps& steps, RNNPointer step, nb::object previous,
             nb::object output)
      : builder_(std::move(builder)),
        steps_(&steps),
        marker_(steps.marker),
        step_(step),
        previous_(std::move(previous)),
        output_(std::move(output)) {}
  PyRnnState(PyRnnState&&) = default;
  /// Unlinks the earlier states in a loop, since recursion through a long sequence would overflow
  /// the stack.
  ~PyRnnState() {
    while (previous_.is_valid() && !previous_.is_none() && Py_REFCNT(previous_.ptr()) == 1)
      previous_ = nb::object(std::move(nb::inst_ptr<PyRnnState>(previous_)->previous_));
  }

  /// The state after a step, which add(builder, this step) adds.
  template <class Add>
  PyRnnState next(const Add& add) const {
    RNNBuilder& builder = live_builder();
    const Expression output = add(builder, step_);
    return {builder_, *steps_, builder.state(), nb::find(*this), nb::cast(output)};
  }

  Expressions transduce(const Expressions& xs) const {
    RNNBuilder& builder = live_builder();
    Expressions outputs;
    outputs.reserve(xs.size());
    for (const Expression& x : xs)
      outputs.push_back(builder.add_input(outputs.empty() ? step_ : builder.state(), x));
    return outputs;
  }

  nb::tuple hidden() const { return nb::tuple(nb::cast(live_builder().get_h(step_))); }
  nb::tuple whole() const { return nb::tuple(nb::cast(live_builder().get_s(step_))); }
  nb::object output() const { return output_; }
  nb::object previous() const { return previous_; }
  nb::object builder() const { return builder_; }

 private:
  RNNBuilder& live_builder() const {
    if (!marker_.is_stale() && marker_.pg == steps_->marker.pg && marker_.i == steps_->marker.i)
      return *steps_->builder;
    throw std::runtime_error(
        "RNNState: the state is stale, as it is of an earlier graph; call initial_state again");
  }

  nb::object builder_;
  Steps* steps_;
  Expression marker_;
  RNNPointer step_;
  /// None, or a PyRnnState.
  nb::object previous_;
  nb::object output_;
};

PyRnnState add_state_input(const PyRnnState& state, const Expression& x) {
  return state.next(
      [&](RNNBuilder& builder, RNNPointer step) { return builder.add_input(step, x); });
}

nb::list add_state_inputs(const PyRnnState& first, const Expressions& xs) {
  nb::list states;
  const PyRnnState* last = &first;
  for (const Expression& x : xs) {
    const nb::object state = nb::cast(add_state_input(*last, x));
    states.append(state);
    last = nb::inst_ptr<PyRnnState>(state);
  }
  return states;
}

template <Expression (RNNBuilder::*kSet)(const RNNPointer&, const Expressions&)>
PyRnnState set_state(const PyRnnState& state, nb::handle values) {
  const Expressions xs = values.is_none() ? Expressions() : to_expressions(values);
  return state.next(
      [&](RNNBuilder& builder, RNNPointer step) { return (builder.*kSet)(step, xs); });
}

PyRnnState first_state(PyRnnBuilder& self, const Expressions& values, Flag update) {
  Steps& steps = self.steps_for(update);
  if (values.empty()) return {nb::find(self), steps, -1, nb::none(), nb::none()};
  const Expression output = steps.builder->set_s(-1, values);
  return {nb::find(self), steps, steps.builder->state(), nb::none(), nb::cast(output)};
}

void bind_state(nb::class_<PyRnnState>& type) {
  def(
      type, "__init__",
      [](PyRnnState* self, PyRnnBuilder& builder, int step, const PyRnnState* previous,
         nb::handle output) {
        new (self)
            PyRnnState(nb::find(builder), builder.steps_for(true), step,
                       previous != nullptr ? nb::find(*previous) : nb::none(), nb::borrow(output));
      },
      "builder"_a, "state_idx"_a = -1, "prev_state"_a = nb::none(), "out"_a = nb::none());
  def(type, "__repr__", [](const PyRnnState& self) {
    return nb::str("<RNNState of {!r}, whose output is {!r}>")
        .format(self.builder(), self.output());
  });
  def(type, "add_input", add_state_input, "x"_a,
      "The state after one more input. This one stays as it is.");
  def(type, "add_inputs", add_state_inputs, "xs"_a,
      nb::sig("def add_inputs(self, xs: collections.abc.Iterable[Expression]) -> list[RNNState]"),
      "The state after each input of a sequence.");
  def(type, "transduce", &PyRnnState::transduce, "xs"_a,
      "The output after each input of a sequence.");
  def(type, "set_h", set_state<&RNNBuilder::set_h>, "es"_a = nb::none(),
      "A state with these hidden states, one for each layer.");
  def(type, "set_s", set_state<&RNNBuilder::set_s>, "es"_a = nb::none(),
      "A state with these values, in the order of s().");
  def(type, "output", &PyRnnState::output, nb::sig("def output(self) -> Expression | typing.Any"),
      "The top layer's hidden state, or None before the first input.");
  def(type, "h", &PyRnnState::hidden, "Each layer's hidden state.");
  def(type, "s", &PyRnnState::whole,
      "Each layer's cell state, if any, and then each hidden state.");
  def(type, "prev", &PyRnnState::previous, nb::sig("def prev(self) -> RNNState | None"),
      "The state that this one follows.");
  def(type, "b", &PyRnnState::builder, nb::sig("def b(self) -> _RNNBuilder"), "The builder.");
}

void bind_builder_base(nb::class_<PyRnnBuilder>& type) {
  type.def_ro("spec", &PyRnnBuilder::spec, "The constructor's arguments, without the model.");
  def(type, "__repr__", [](PyRnnBuilder& self) {
    return nb::str("{}{}").format(nb::find(self).type().attr("__name__"), self.spec);
  });
  def(
      type, "initial_state",
      [](PyRnnBuilder& self, nb::handle values, Flag update) {
        return first_state(self, values.is_none() ? Expressions() : to_expressions(values), update);
      },
      "vecs"_a = nb::none(), "update"_a = true,
      "The state before any input: zeros, or `vecs` in the order of s(). Unless `update`, the "
      "weights get no gradient through it.");
  def(
      type, "initial_state_from_raw_vectors",
      [](PyRnnBuilder& self, const nb::iterable& vectors, Flag update) {
        Expressions values;
        for (const nb::handle vector : vectors) {
          const Array array = to_array(vector);
          values.push_back(input(graph(), array.shape, array.values));
        }
        return first_state(self, values, update);
      },
      "vecs"_a, "update"_a = true, "initial_state, from arrays.");
  def(
      type, "set_dropout",
      [](PyRnnBuilder& self, float rate) {
        for (Steps& steps : self.steps) steps.builder->set_dropout(rate);
      },
      "f"_a, "Sets the dropout rate of the steps that are added from now on.");
  def(
      type, "disable_dropout",
      [](PyRnnBuilder& self) {
        for (Steps& steps : self.steps) steps.builder->disable_dropout();
      },
      "Sets every dropout rate to 0.");
  def(
      type, "param_collection",
      [](PyRnnBuilder& self) { return self.steps[0].builder->get_parameter_collection(); },
      "The subcollection that holds the builder's parameters.");
}

bool plain(Flag flag) { return flag; }
float plain(float number) { return number; }

/// `Settings` are the types of the constructor's arguments after the model.
template <class Cell, class... Settings, class... Names>
auto def_builder(nb::module_& dynet, const char* name, const char* doc, const Names&... settings) {
  using Self = PyBuilderOf<Cell>;
  nb::class_<Self, PyRnnBuilder> type(dynet, name, doc);
  def(
      type, "__init__",
      [](Self* self, Size layers, Size inputs, Size hidden, ParameterCollection& model,
         Settings... values) { new (self) Self(layers, inputs, hidden, model, plain(values)...); },
      "layers"_a, "input_dim"_a, "hidden_dim"_a, "model"_a, settings...);
  type.def_static(
      "from_spec",
      [](const nb::sequence& spec, nb::handle model) {
        nb::list arguments(spec);
        arguments.insert(3, model);
        return nb::type<Self>()(*arguments);
      },
      "spec"_a, "model"_a, "A new builder in a model, from the `spec` of another.");
  def(
      type, "whoami", [name](const Self&) { return name; }, "The name of the class.");
  def(
      type, "get_parameters",
      [](Self& self) {
        std::vector<std::vector<PyParameters>> layers;
        for (const std::vector<Parameter>& layer : Self::cell_of(self.steps[0]).params)
          layers.emplace_back(layer.begin(), layer.end());
        return layers;
      },
      "Each layer's parameters.");
  def(
      type, "get_parameter_expressions",
      [](Self& self) {
        const bool only_constant = self.steps[0].is_current() && !self.steps[1].is_current();
        return Self::cell_of(self.steps_for(!only_constant)).param_vars;
      },
      "Each layer's parameters, as nodes of the current graph.");
  return type;
}

template <class Self>
void def_masks(nb::class_<Self, PyRnnBuilder> type, const char* second_rate) {
  def(
      type, "set_dropouts",
      [](Self& self, float input_rate, float hidden_rate) {
        for (Steps& steps : self.steps) Self::cell_of(steps).set_dropout(input_rate, hidden_rate);
      },
      "d"_a, nb::arg(second_rate),
      "Sets the dropout rates of the inputs and of the hidden states.");
  def(
      type, "set_dropout_masks",
      [](Self& self, Size batch) {
        // In a graph that it has not met, the builder draws masks by itself.
        for (Steps& steps : self.steps) {
          if (steps.is_current()) Self::cell_of(steps).set_dropout_masks(batch);
        }
      },
      "batch_size"_a = 1, "Draws new masks, for the steps that are added from now on.");
}

}  // namespace

void bind_rnn(nb::module_& dynet) {
  nb::class_<PyRnnBuilder> base(dynet, "_RNNBuilder",
                                "A recurrent net. Begin each sequence with initial_state().");
  nb::class_<PyRnnState> state(
      dynet, "RNNState", "A recurrent net after some inputs. It never changes.", nb::is_final());
  bind_builder_base(base);
  bind_state(state);

  const auto normalizes = "ln_lstm"_a = false;
  const auto forget_bias = "forget_bias"_a = 1.F;
  def_masks(def_builder<SimpleRNNBuilder>(dynet, "SimpleRNNBuilder", "Elman's net."), "d_h");
  def_builder<GRUBuilder>(dynet, "GRUBuilder", "Gated recurrent units.");
  def_builder<CoupledLSTMBuilder>(dynet, "CoupledLSTMBuilder",
                                  "An LSTM with peepholes and coupled gates.");
  def_builder<FastLSTMBuilder>(dynet, "FastLSTMBuilder",
                               "A coupled LSTM whose peepholes are diagonal.");
  def_masks(def_builder<VanillaLSTMBuilder, Flag, float>(
                dynet, "VanillaLSTMBuilder", "The usual LSTM.", normalizes, forget_bias),
            "d_r");
  dynet.attr("LSTMBuilder") = dynet.attr("VanillaLSTMBuilder");

  using Sparse = PyBuilderOf<SparseLSTMBuilder>;
  auto sparse = def_builder<SparseLSTMBuilder, Flag, float>(
      dynet, "SparseLSTMBuilder", "An LSTM whose smallest weights can be pruned.", normalizes,
      forget_bias);
  def_masks(sparse, "d_r");
  def(
      sparse, "set_sparsity",
      [](Sparse& self, float share) { Sparse::cell_of(self.steps[0]).set_sparsity(share); },
      "sparsity"_a, "Prunes that share of the weights.");

  using Compact = PyBuilderOf<CompactVanillaLSTMBuilder>;
  auto compact = def_builder<CompactVanillaLSTMBuilder>(
      dynet, "CompactVanillaLSTMBuilder", "The usual LSTM, with noise on its weights if you wish.");
  def_masks(compact, "d_r");
  def(
      compact, "set_weightnoise",
      [](Compact& self, float stddev) {
        for (Steps& steps : self.steps) Compact::cell_of(steps).set_weightnoise(stddev);
      },
      "std"_a, "Sets the standard deviation of the noise on the weights.");
}

}  // namespace dynet::python
