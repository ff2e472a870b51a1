"""The tiny, tagger and tree workloads of workloads.cc, for any Python module named dynet.

Usage: workloads.py NAME|all SECONDS [--dynet-* flags]
Prints: name, units a second, unit, mean loss over the first and over the last tenth of the steps.
"""

import array
import random
import sys
import time
from collections.abc import Callable

import dynet as dy

# A step gives its loss, and the units that it trained on.
Step = Callable[[], tuple[float, int]]

data = random.Random(7)


def below(limit: int) -> int:
    return int(data.random() * limit)


def word(vocabulary: int) -> int:
    """Word ids with a heavy head, as in text."""
    return below(1 + below(1 + below(vocabulary)))


def train_on(loss: dy.Expression, trainer: dy.Trainer) -> float:
    value = loss.scalar_value()
    loss.backward()
    trainer.update()
    return value


def dense(model: dy.Model, inputs: int, outputs: int) -> Callable[[dy.Expression], dy.Expression]:
    w, b = model.add_parameters((outputs, inputs)), model.add_parameters(outputs, init=0)
    return lambda x: dy.affine_transform([b, w, x])


def tiny(model: dy.Model) -> Step:
    first, second, third = dense(model, 4, 32), dense(model, 32, 32), dense(model, 32, 2)
    trainer = dy.SimpleSGDTrainer(model, 0.01)

    def step() -> tuple[float, int]:
        x = [2 * data.random() - 1 for _ in range(4)]
        dy.renew_cg()
        h = dy.tanh(second(dy.tanh(first(dy.noise(dy.inputVector(x), 0.05)))))
        return train_on(dy.pickneglogsoftmax(third(h), int(x[0] * x[1] > 0)), trainer), 1

    return step


def tagger(model: dy.Model, sentences: int) -> Step:
    embeddings = model.add_lookup_parameters((10000, 128))
    left, right = dy.LSTMBuilder(1, 128, 50, model), dy.LSTMBuilder(1, 128, 50, model)
    hidden, output = model.add_parameters((32, 100)), model.add_parameters((9, 32))
    trainer = dy.AdamTrainer(model)

    def step() -> tuple[float, int]:
        dy.renew_cg()
        losses = []
        for _ in range(sentences):
            words = [word(10000) for _ in range(5 + below(36))]
            xs = [dy.noise(embeddings[w], 0.01) for w in words]
            lefts = left.initial_state().transduce(xs)
            rights = right.initial_state().transduce(xs[::-1])[::-1]
            for w, from_left, from_right in zip(words, lefts, rights):
                scores = output * dy.tanh(hidden * dy.concatenate([from_left, from_right]))
                losses.append(dy.pickneglogsoftmax(scores, w % 9))
        return train_on(dy.esum(losses), trainer), len(losses)

    return step


def tree(model: dy.Model, trees: int) -> Step:
    embeddings = model.add_lookup_parameters((18000, 128))
    gates = [dense(model, inputs, 128) for inputs in (128, 128, 128, 256, 256, 256, 128, 128)]
    output = model.add_parameters((5, 128))
    trainer = dy.AdamTrainer(model)
    losses: list[dy.Expression] = []

    def encode(leaves: int) -> tuple[dy.Expression, dy.Expression, int]:
        if leaves == 1:
            leaf = word(18000)
            x, label = embeddings[leaf], leaf % 5
            c = dy.cmult(dy.logistic(gates[0](x)), dy.tanh(gates[2](x)))
            h = dy.cmult(dy.logistic(gates[1](x)), dy.tanh(c))
        else:
            split = 1 + below(leaves - 1)
            left_h, left_c, label = encode(split)
            right_h, right_c, _ = encode(leaves - split)
            x = dy.concatenate([left_h, right_h])
            c = (
                dy.cmult(dy.logistic(gates[3](x)), dy.tanh(gates[5](x)))
                + dy.cmult(dy.logistic(gates[6](left_h)), left_c)
                + dy.cmult(dy.logistic(gates[7](right_h)), right_c)
            )
            h = dy.cmult(dy.logistic(gates[4](x)), dy.tanh(c))
        losses.append(dy.pickneglogsoftmax(output * h, label))
        return h, c, label

    def step() -> tuple[float, int]:
        dy.renew_cg()
        losses.clear()
        for _ in range(trees):
            encode(5 + below(30))
        return train_on(dy.esum(losses), trainer), trees

    return step


def measure(name: str, unit: str, step: Step, budget: float) -> None:
    loss, units = step()
    losses, total = array.array("d", [loss / units]), 0
    start = time.perf_counter()
    while (seconds := time.perf_counter() - start) < budget:
        loss, units = step()
        losses.append(loss / units)
        total += units
    tenth = len(losses) // 10 + 1
    first, last = sum(losses[:tenth]) / tenth, sum(losses[-tenth:]) / tenth
    print(f"{name} {total / seconds:.6g} {unit} {first:.4g} {last:.4g}", flush=True)


WORKLOADS: list[tuple[str, str, Callable[[dy.Model], Step]]] = [
    ("tiny", "steps", tiny),
    ("tagger1", "words", lambda model: tagger(model, 1)),
    ("tagger32", "words", lambda model: tagger(model, 32)),
    ("tree1", "trees", lambda model: tree(model, 1)),
    ("tree32", "trees", lambda model: tree(model, 32)),
]

for workload, its_unit, make_step in WORKLOADS:
    if sys.argv[1] in ("all", workload):
        its_model = dy.Model()  # DyNet's trainers do not keep it alive.
        measure(workload, its_unit, make_step(its_model), float(sys.argv[2]))
