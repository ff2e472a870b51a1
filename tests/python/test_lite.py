"""What DyNet lacks, against formulas in NumPy."""

import re
from pathlib import Path

import dynet_lite as dy
import numpy as np
import pytest
from dynet_lite import distributions, nn

X = np.array([[-1.5, 0.5, 2], [0.25, -0.75, 1]])


def assert_close(expression, wanted):
    np.testing.assert_allclose(expression.npvalue(), wanted, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    "op, wanted",
    [
        (dy.softplus, np.log1p(np.exp(X))),
        (dy.expm1, np.expm1(X)),
        (lambda x: dy.leaky_relu(x, 0.1), np.maximum(X, 0.1 * X)),
        (lambda x: dy.clamp(x, -1, 1), X.clip(-1, 1)),
        (lambda x: dy.less(x, 0.5), X < 0.5),
        (lambda x: dy.less_equal(x, 0.5), X <= 0.5),
        (lambda x: dy.greater(x, 0.5), X > 0.5),
        (lambda x: dy.greater_equal(x, 0.5), X >= 0.5),
        (lambda x: dy.not_equal(x, 0.5), X != 0.5),
        (lambda x: dy.where(dy.equal(x, dy.abs(x)), x, 7), np.where(X > 0, X, 7)),
        (lambda x: dy.var_keepdim(x, 1), X.var(1, keepdims=True)),
        (lambda x: dy.min_keepdim(x, 1), X.min(1, keepdims=True)),
        (lambda x: dy.pad(x, [(1, 0), (0, 2)], 9), np.pad(X, [(1, 0), (0, 2)], constant_values=9)),
        (lambda x: dy.cross_entropy(x, [[0, 0, 0]]), np.logaddexp(*X) - X[0]),
        (dy.argmax_index, X.argmax(0)),
    ],
)
def test_ops(op, wanted):
    np.testing.assert_allclose(op(dy.inputTensor(X)).npvalue().squeeze(), wanted.squeeze(), 1e-5)


def test_derivatives():
    x, direction = dy.Model().parameters_from_numpy(X[0]), dy.inputVector(X[1])
    cubes = dy.cube(x)
    total = dy.sum_elems(cubes)
    assert_close(dy.grad(total, x), 3 * X[0] ** 2)
    assert_close(dy.grad(dy.sum_elems(dy.grad(total, [x])[0]), x), 6 * X[0])
    assert_close(dy.hvp(total, x, direction), 6 * X[0] * X[1])
    assert_close(dy.vjp(cubes, x, direction), 3 * X[0] ** 2 * X[1])
    assert_close(dy.jvp(cubes, [x], [direction]), 3 * X[0] ** 2 * X[1])
    assert_close(dy.jacobian(cubes, x), np.diag(3 * X[0] ** 2))


def test_scan():
    x = dy.inputTensor(X)

    def body(state, step):
        total = state[0] + step.input(x)
        step.output(total)
        step.stop_if(dy.equal(dy.to_float(step.index()), 1))
        return [total]

    (last,), (totals,) = dy.scan(3, [dy.zeros(2)], body)
    assert_close(totals, X.cumsum(1) * [1, 1, 0])
    assert_close(dy.grad(dy.sum_elems(last), x), [[1, 1, 0]] * 2)


def test_a_builder_steps_in_a_scan():
    gru, x = dy.GRUBuilder(1, 2, 3, dy.Model()), dy.inputTensor(X)
    (last,), _ = dy.scan(
        3, [dy.zeros(3)], lambda h, step: gru.initial_state(h).add_input(step.input(x)).s()
    )
    unrolled = gru.initial_state().transduce(dy.transpose(x))
    assert_close(last, unrolled[-1].npvalue())


def test_a_function_takes_arrays_and_indices():
    x, row = dy.inputTensor(X, batched=True), dy.index_input([0, 0, 0])
    function = dy.Function([x, row], [dy.pick(x, row), dy.argmax_index(x)])
    dy.renew_cg()
    picked, best = function(-X, [1, 0, 1])
    np.testing.assert_equal(picked, [-X[[1, 0, 1], range(3)]])
    np.testing.assert_array_equal(best, [X.argmin(0)], strict=True)
    for error, arguments in [
        (TypeError, [X]),
        (ValueError, [X.T, [0] * 3]),
        (ValueError, [X, [2] * 3]),
    ]:
        with pytest.raises(error):
            function(*arguments)


def test_export():
    layer, x = nn.Linear(dy.Model(), "fc", 2, 4), dy.vecInput(2)
    function = dy.Function(x, layer(x))
    report = dy.export_c(function, "net.h", "my net", weights="int8", samples=[X.T])
    wanted = layer.weight.as_array() @ X + layer.bias.as_array()[:, None]
    assert report.name == "my_net"
    assert report.largest_output == pytest.approx(abs(wanted).max())
    runtime = pytest.importorskip("onnxruntime")
    dy.export_onnx(function, "net.onnx")
    (result,) = runtime.InferenceSession("net.onnx").run(None, {"input0": X.T.astype("f4")})
    np.testing.assert_allclose(result, wanted.T, atol=1e-6)
    dy.export_onnx(dy.Function(x, dy.ones(5)), "constant.onnx")
    (result,) = runtime.InferenceSession("constant.onnx").run(None, {"input0": X.T.astype("f4")})
    np.testing.assert_equal(result, np.ones((3, 5)))


@pytest.mark.parametrize(
    "kind, arguments, options, shape, result, weights",
    [
        (nn.Linear, (2, 5), {"bias": False}, (2, 3), (5, 3), 10),
        (nn.NoisyLinear, (2, 5), {}, 2, (5,), 30),
        (nn.BayesianLinear, (2, 5), {}, 2, (5,), 30),
        (nn.Conv1d, (2, 4, 3), {"dilation": 2}, (2, 9), (4, 5), 28),
        (nn.Conv2d, (2, 4, (3, 1)), {"stride": (2, 1), "groups": 2}, (7, 5, 2), (3, 5, 4), 16),
        (nn.ConvTranspose2d, (2, 1, 3), {"stride": 2, "padding": 1, "output_padding": 1}, (4, 4, 2), (8, 8, 1), 19),
        (nn.LayerNorm, (2,), {}, (2, 3), (2, 3), 4),
        (nn.RMSNorm, (2,), {}, (2, 3), (2, 3), 2),
        (nn.BatchNorm1d, (2,), {}, (2, 3), (2, 3), 8),
        (nn.BatchNorm2d, (2,), {}, (3, 3, 2), (3, 3, 2), 8),
        (nn.LSTM, (2, 1), {"bidirectional": True}, (2, 3), (2, 3), 40),
        (nn.GRU, (2, 1), {"layers": 2}, (2, 3), (1, 3), 27),
        (nn.MultiheadAttention, (4, 2), {"causal": True}, (4, 3), (4, 3), 80),
        (nn.TransformerEncoderLayer, (4, 2, 1), {"activation": "gelu"}, (4, 3), (4, 3), 109),
    ],
)  # fmt: skip
@pytest.mark.parametrize("files", ["state_dict", "safetensors"])
def test_layers_have_pytorchs_shapes_and_are_saved(
    kind, arguments, options, shape, result, weights, files
):
    models = dy.Model(), dy.Model()
    layers = [kind(model, "layer", *arguments, **options) for model in models]
    assert layers[0].parameters.parameter_count() == weights
    getattr(dy, f"save_{files}")("weights", models[0])
    getattr(dy, f"load_{files}")("weights", models[1])
    outputs = []
    for layer in layers:
        dy.reset_random_seed(2)
        dy.renew_cg()
        outputs.append(layer(dy.random_normal(shape)).npvalue())
    assert outputs[0].shape == result
    np.testing.assert_equal(*outputs)


def test_layers_with_other_arguments():
    model, x = dy.Model(), dy.inputTensor(X)
    embed = nn.Embedding(model, "embed", 3, 2, dy.NumpyInitializer(X.T))
    assert_close(embed([2, 0]), X[:, [2, 0]])
    lstm = nn.LSTM(model, "lstm", 2, 4)
    _, h, c = lstm.run(x[:, :2])
    assert_close(lstm.run(x[:, 2:], h, c)[0], lstm(x).npvalue()[:, 2:])
    attend = nn.MultiheadAttention(model, "attend", 2, 1)
    assert_close(attend(x, x, x), attend(x).npvalue())
    assert not nn.Dropout(1)(x).npvalue().any()
    dy.cg().set_training(False)
    assert_close(nn.Dropout(1)(x), X)


@pytest.mark.parametrize(
    "kind, parameters, mean, entropy",
    [
        (distributions.Normal, (1, 2), 1, np.log(2 * np.sqrt(2 * np.pi * np.e))),
        (distributions.Uniform, (1, 3), 2, np.log(2)),
        (distributions.Gumbel, (1, 2), 1 + 2 * np.euler_gamma, np.log(2) + np.euler_gamma + 1),
        (distributions.Gamma, (1, 2), 0.5, 1 - np.log(2)),
        (distributions.Beta, (2, 1), 2 / 3, 0.5 - np.log(2)),
        (distributions.Bernoulli, (0,), 0.5, np.log(2)),
    ],
)
def test_distributions(kind, parameters, mean, entropy):
    p = kind(dy.constant(20000, parameters[0]), *parameters[1:])
    sample = p.sample()
    assert sample.npvalue().mean() == pytest.approx(mean, abs=0.06)
    assert -p.log_prob(sample).npvalue().mean() == pytest.approx(entropy, abs=0.03)
    assert p.entropy().npvalue() == pytest.approx(entropy, abs=1e-5)
    assert distributions.kl(p, p).npvalue() == pytest.approx(0, abs=1e-5)
    assert p.sample(seed=3).value() == p.sample(seed=3).value()


def test_categorical_and_squashed():
    choice = distributions.Categorical(dy.log(dy.inputVector([0.25, 0, 0.75])))
    assert {choice.sample().value() for _ in range(100)} == {0, 2}
    assert_close(choice.log_prob(2), [np.log(0.75)])
    action, log_prob = distributions.TanhNormal(0, 1).sample_with_log_prob()
    before = np.arctanh(action.value())
    wanted = -(before**2) / 2 - np.log(np.sqrt(2 * np.pi) * (1 - action.value() ** 2))
    assert log_prob.value() == pytest.approx(wanted, abs=1e-4)


def test_the_manual(python):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert "ESStats(generation=0" in python("-c", "".join(blocks), "--dynet-seed=1")
