"""Recurrent nets that are made of others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ._core import Expression, ParameterCollection, RNNState, concatenate


class BiRNNBuilder:
    """Layers that each read a sequence both ways, and join the two outputs.

    `rnn_builder_factory` is a class such as LSTMBuilder, and each direction gets half of
    `hidden_dim`. Or give `builder_layers`, a pair of builders for each layer.
    """

    def __init__(
        self,
        num_layers: int,
        input_dim: int,
        hidden_dim: int,
        model: ParameterCollection,
        rnn_builder_factory: Callable[..., Any],
        builder_layers: Sequence[tuple[Any, Any]] | None = None,
    ) -> None:
        self.spec = (num_layers, input_dim, hidden_dim, rnn_builder_factory, builder_layers)
        if builder_layers is None and (num_layers < 1 or hidden_dim % 2 != 0):
            raise ValueError(
                f"BiRNNBuilder: cannot have {num_layers} layers of {hidden_dim} outputs; "
                "give at least one layer, and an even number of outputs"
            )
        self.model = model.add_subcollection("birnn")
        if builder_layers is None:

            def one_way(inputs: int) -> Any:
                return rnn_builder_factory(1, inputs, int(hidden_dim) // 2, self.model)

            sizes = [input_dim] + [hidden_dim] * (int(num_layers) - 1)
            builder_layers = [(one_way(inputs), one_way(inputs)) for inputs in sizes]
        self.builder_layers = builder_layers

    def __repr__(self) -> str:
        return f"BiRNNBuilder({self.builder_layers})"

    @classmethod
    def from_spec(cls, spec: tuple[Any, ...], model: ParameterCollection) -> BiRNNBuilder:
        """A new builder in a model, from the `spec` of another."""
        layers, inputs, outputs, factory, builder_layers = spec
        return cls(layers, inputs, outputs, model, factory, builder_layers)

    def param_collection(self) -> ParameterCollection:
        """The subcollection that holds the builder's parameters."""
        return self.model

    def whoami(self) -> str:
        """The name of the class."""
        return "BiRNNBuilder"

    def set_dropout(self, p: float) -> None:
        """Sets the dropout rate of every layer."""
        for pair in self.builder_layers:
            for builder in pair:
                builder.set_dropout(p)

    def disable_dropout(self) -> None:
        """Sets every dropout rate to 0."""
        for pair in self.builder_layers:
            for builder in pair:
                builder.disable_dropout()

    def add_inputs(self, es: Iterable[Expression]) -> list[tuple[RNNState, RNNState]]:
        """The top layer's forward and backward state at each position."""
        *lower, (forward, backward) = self.builder_layers
        xs = _transduce(lower, list(es))
        forwards = forward.initial_state().add_inputs(xs)
        return list(zip(forwards, backward.initial_state().add_inputs(xs[::-1])[::-1]))

    def transduce(self, es: Iterable[Expression]) -> list[Expression]:
        """The output at each position: the forward one, above the backward one."""
        return _transduce(self.builder_layers, list(es))


def _transduce(layers: Iterable[tuple[Any, Any]], xs: list[Expression]) -> list[Expression]:
    for forward, backward in layers:
        forwards = forward.initial_state().transduce(xs)
        backwards = backward.initial_state().transduce(xs[::-1])
        xs = [concatenate(pair) for pair in zip(forwards, reversed(backwards))]
    return xs


class StackedRNNState:
    """The states of several nets, of which each reads the output of the one before."""

    def __init__(self, states: Iterable[RNNState], prev: StackedRNNState | None = None) -> None:
        self.states = list(states)
        self._previous = prev

    def add_input(self, x: Expression) -> StackedRNNState:
        """The state after one more input. This one stays as it is."""
        states = []
        for state in self.states:
            states.append(state.add_input(x))
            x = states[-1].output()
        return StackedRNNState(states, self)

    def add_inputs(self, xs: Iterable[Expression]) -> list[StackedRNNState]:
        """The state after each input of a sequence."""
        states = [self]
        for x in xs:
            states.append(states[-1].add_input(x))
        return states[1:]

    def output(self) -> Expression:
        """The top net's output."""
        return self.states[-1].output()

    def prev(self) -> StackedRNNState | None:
        """The state that this one follows."""
        return self._previous

    def h(self) -> list[tuple[Expression, ...]]:
        """Each net's hidden states."""
        return [state.h() for state in self.states]

    def s(self) -> list[tuple[Expression, ...]]:
        """Each net's whole state."""
        return [state.s() for state in self.states]
