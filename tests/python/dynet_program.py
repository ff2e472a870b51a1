"""A program that runs on DyNet38 too: dynet_program.py save|load BASENAME

It saves a tagger or loads one, and prints what that computes and what Python's own part of the API
gives. tests/data/dynet38 has the files and the output of DyNet38 2.2's `save`.
"""

import json
import sys

import dynet as dy
import numpy as np


class Head:
    def __init__(self, model, size, activation):
        self.model = model.add_subcollection("head")
        self.w = self.model.add_parameters((2, size))
        self.spec = size, activation

    def param_collection(self):
        return self.model

    @staticmethod
    def from_spec(spec, model):
        return Head(model, *spec)


class Subclass(dy.Model):
    def __init__(self, size):
        self.size = size


def new_tagger(model):
    # Those of features that are turned off.
    model.add_parameters((0, 3)), model.add_lookup_parameters((2, 0)), dy.LSTMBuilder(1, 0, 1, model)
    return [
        model.add_lookup_parameters((5, 3)),
        dy.BiRNNBuilder(2, 3, 2, model, dy.LSTMBuilder),
        dy.GRUBuilder(1, 2, 2, model),
        Head(model, 2, dy.tanh),
        model.add_parameters(2),
    ]


def scores(words, both_ways, gru, head, bias):
    dy.renew_cg()
    last = gru.initial_state().transduce(both_ways.transduce([words[i] for i in (4, 0, 2)]))[-1]
    return head.spec[1](head.w * last + bias).value()


CASES = """
x.dim(), b.dim(), s.dim(), w.shape(), table.shape(), table.dim(), len(table), model.parameter_count()
x.value(), v.value(), b.value(), s.value(), s.npvalue(), b.npvalue(), x.vec_value(), w.value()
x[0], x[-1], x[0:1], x[:, 0:2], v[::2], v[1:], b[1], list(v), w[1], v**2, v**s, v * s, v / 2, -v
table[1], table.batch([1, 2]), dy.lookup(table, 2, False), dy.lookup_batch(table, [3, 0])
table.as_array(), table.npvalue(), table.row_as_array(1), table.rows_as_array([2, 1])
dy.inputTensor([np.arange(3), np.ones(3)]), dy.inputTensor([[1, 2, 3], [4, 5, 6]], batched=True)
dy.inputTensor([1, 2, 3], batched=True), dy.inputTensor([[1]]).value(), dy.vecInput(2)
dy.sparse_inputTensor(([0, 1], [1, 2]), [5, 6], (2, 3), batched=True, defval=1)
dy.inputTensorTranspose([1, 2, 3, 4, 5, 6], (2, 3)), dy.one_hot(3, 1), dy.one_hot(3, [1, 2])
dy.cg().inputMatrixLiteral([1, 2, 3, 4], (2,), 2), dy.cg().inputSparseTensor([1], [2], (2, 2))
dy.zeros((2, 3), 2), dy.ones(2), dy.constant(2, 3), dy.values([v, s]), dy.npvalues([v, s])
dy.log_softmax(v, [0, 1])[:2], dy.emax([v, -v]), dy.kmh_ngram(x, 2).dim(), dy.pickrange(v, 1, 2)
dy.hinge(v, 1), dy.constrained_softmax(v, dy.constant(3, 0.5)), dy.sum_dim(x, [0], False, 2)
dy.vanilla_lstm_h(dy.vanilla_lstm_c(s, gates), gates), dy.dropout(v, 0), dy.noise(v, 0)
b.tensor_value().argmax().as_numpy(), [t.as_numpy() for t in v.tensor_value().topk(0, 2)]
lstm.spec, lstm.whoami(), [p.name() for p in lstm.get_parameters()[1]], len(start.s()), start.output()
after.h(), after.s(), after.prev() is start, after.b() is lstm, after.set_h([s, s]).add_input(v).s()
lstm.initial_state([s, -s, s, s * 2]).add_input(v).output(), start.transduce([v, -v])
lstm.initial_state_from_raw_vectors([np.ones(1)] * 4).add_inputs([v, v])[-1].h()
dy.UnsignedValue(3).get(), dy.FloatValue().get(), dy.FloatVectorValue([1, 2]).get()
dy.lookup(table, np.array(1), update=0), dy.inputTensor([1, 2], batched=1), dy.mean_dim(x, [0], 0)
dy.inputVector({1: 2}.values()), dy.inputVector(np.array([1, 2], object)), v[0 : 4 / 2], v.value(0)
dy.concatenate([v, dy.reshape(v, (3, 1))]), dy.esum([s, dy.reshape(s, (1, 1))])
after.output() == after.output(), Subclass(3).add_parameters(2).name()
w.gradient(), w.grad_as_array(), table.grad_as_array(), table.rows_grad_as_array([1])
"""


def plain(value):
    if isinstance(value, dy.Expression):
        return {"dim": plain(value.dim()), "value": plain(value.npvalue())}
    if isinstance(value, np.ndarray):
        return {str(value.dtype): value.tolist()}
    return [plain(item) for item in value] if isinstance(value, (list, tuple)) else value


def behaviour():
    dy.renew_cg()
    model = dy.Model()
    w = model.add_parameters((2, 3), init=np.arange(6).reshape(2, 3))
    table = model.add_lookup_parameters((4, 2), init=np.arange(8).reshape(4, 2))
    lstm = dy.LSTMBuilder(2, 3, 1, model)
    for p in lstm.param_collection().parameters_list():
        p.set_value(np.cos(np.arange(np.prod(p.shape()))).reshape(p.shape()))
    x, v, s = dy.inputTensor(w.as_array()), dy.inputVector([1, 2, 3]), dy.scalarInput(2)
    b = dy.inputTensor(np.arange(6).reshape(3, 2), batched=True)
    gates = dy.vanilla_lstm_gates(v, s, *lstm.get_parameters()[0])
    start = lstm.initial_state()
    after = start.add_input(v)
    dy.dot_product(w * v + w.expr() * v, table[1]).backward()
    names = {**globals(), **locals()}
    return {case: plain(eval(case, names)) for case in CASES.strip().split("\n")}


def main(mode, basename):
    model = dy.Model()
    if mode == "save":
        tagger = new_tagger(model)
        dy.save(basename, tagger)
        model.save(f"{basename}.model")
        results = [scores(*tagger)] * 2
    else:
        tagger = new_tagger(model)
        model.populate(f"{basename}.model")
        results = [scores(*tagger), scores(*dy.load(basename, dy.Model()))]
    for name, value in {"scores": results, **behaviour()}.items():
        print(json.dumps([name, value]))


main(*sys.argv[1:3])
