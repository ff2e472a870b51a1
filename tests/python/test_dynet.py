"""DyNet's behaviour, against what DyNet itself gives."""

import json
import os
import pickle
import pickletools
from pathlib import Path

import dynet as dy
import numpy as np
import pytest

HERE = Path(__file__).parent
RECORDED = HERE.parent / "data/dynet38"


def assert_close(got, wanted):
    assert type(got) is type(wanted)
    if isinstance(wanted, dict):
        assert_close(list(got.items()), list(wanted.items()))
    elif isinstance(wanted, (list, tuple)):
        assert len(got) == len(wanted)
        for pair in zip(got, wanted):
            assert_close(*pair)
    else:
        assert got == pytest.approx(wanted, abs=1e-5)


def assert_same_output(got, wanted):
    assert len(got.splitlines()) == len(wanted.splitlines()) > 0
    for lines in zip(got.splitlines(), wanted.splitlines()):
        print(*lines, sep="\n")
        assert_close(*map(json.loads, lines))


@pytest.mark.parametrize("autobatch", [0, 1])
def test_conformance(python, autobatch):
    lines = python(HERE / "conformance.py", "--dynet-autobatch", autobatch)
    folder = HERE.parent / "conformance"
    python(folder / "compare.py", folder / "expected.txt", input=lines)


def test_dynets_files_load_and_its_program_prints_the_same(python):
    output = python(HERE / "dynet_program.py", "load", RECORDED / "tagger")
    assert_same_output(output, (RECORDED / "output.txt").read_text())


@pytest.mark.skipif("DYNET38_PYTHON" not in os.environ, reason="no interpreter has DyNet38")
def test_our_files_load_in_dynet(python):
    ours = python(HERE / "dynet_program.py", "save", "tagger")
    peer = {"interpreter": os.environ["DYNET38_PYTHON"], "env": {}}
    assert_same_output(ours, python(HERE / "dynet_program.py", "load", "tagger", **peer))


def test_our_files_name_only_what_dynet_has(python):
    python(HERE / "dynet_program.py", "save", "tagger")
    headers = [
        [line for line in path.read_text().splitlines() if line[0] == "#"]
        for path in (Path("tagger.data"), RECORDED / "tagger.data")
    ]
    assert headers[0] == headers[1]
    with open("tagger.meta", "rb") as file:
        words = {str(word) for _ in range(5) for _, word, _ in pickletools.genops(file)}
    names = {"BiRNNBuilder", "VanillaLSTMBuilder", "GRUBuilder", "tanh"}
    assert {word for word in words if "dynet" in word} == {f"_dynet:{name}" for name in names}
    assert pickle.loads(pickle.dumps(dy.tanh)) is dy.tanh


def test_objects_of_two_models_with_the_same_names_stay_apart():
    dy.save("two", [dy.Model().add_parameters(1, init=value) for value in (1, 2)])
    assert [p.value() for p in dy.load("two", dy.Model())] == [1, 2]


def test_a_failed_save_leaves_both_old_files():
    dy.save("net", [dy.Model().add_parameters(1, init=7)])
    with pytest.raises(TypeError, match="cannot save a int"):
        dy.save("net", [dy.Model().add_parameters(2), 3])
    assert dy.load("net", dy.Model())[0].value() == 7
    assert sorted(os.listdir()) == ["net.data", "net.meta"]


def test_a_failed_load_adds_nothing_and_takes_no_name():
    source = dy.Model()
    table = source.add_lookup_parameters((2, 3), name="words")
    dy.save("net", [table, dy.GRUBuilder(1, 2, 3, source), dy.LSTMBuilder(1, 2, 3, source)])
    whole = Path("net.data").read_text()
    Path("net.data").write_text(whole[:-200])
    model, untouched = dy.Model(), dy.Model()
    parts = [each.add_subcollection("part") for each in (model, untouched)]
    for part in parts:
        part.add_parameters(1)
    with pytest.raises(RuntimeError, match="net.data"):
        dy.load("net", parts[0])
    assert model.parameter_count() == parts[0].parameter_count() == 1

    Path("net.data").write_text(whole)
    for part in parts:
        dy.load("net", part)
    ours, expected = (m.parameters_list() + m.lookup_parameters_list() for m in (model, untouched))
    assert [p.name() for p in ours] == [p.name() for p in expected]


def test_numbers_on_the_left():
    x = dy.inputVector([1, 2])
    for y in 2 * x, 4 - (4 - x - x), sum([x, x]), np.float32(2) * x, x + x, 2 / (1 / x):
        assert y.value() == [2, 4]


def test_slices_are_pythons():
    values = [0.0, 1.0, 2.0, 3.0, 4.0]
    x = dy.inputVector(values)
    for part in np.s_[-2:, 1:100, :-1:2, 1::3, 4::9]:
        assert x[part].vec_value() == values[part]
    assert x[np.int64(-5)].value() == 0
    for row in 5, -6:
        with pytest.raises(IndexError):
            x[row]


@pytest.mark.parametrize(
    "init, settings, variance",
    [
        (None, {}, 2 / 500),
        ("he", {}, 1 / 600),  # As DyNet38 draws it.
        ("uniform", {"scale": 3}, 3),
        ("normal", {"mean": 1, "std": 3}, 9),
        ("saxe", {}, 1 / 300),
        (dy.NormalInitializer(0, 4), {}, 4),
        (0.5, {}, 0),
    ],
)
def test_initializers(init, settings, variance):
    for add in dy.Model().add_parameters, dy.Model().add_lookup_parameters:
        weights = add((200, 600 / 2), init, **settings).as_array()
        assert weights.shape == (200, 300)
        assert weights.var() == pytest.approx(variance, rel=0.03)


def test_a_table_of_matrices_keeps_its_array():
    array = np.arange(24).reshape(4, 2, 3)
    table = dy.Model().lookup_parameters_from_numpy(array)
    np.testing.assert_equal(table.as_array(), array)
    np.testing.assert_equal(table[1].npvalue(), array[1])
    table.init_from_array(array[2:])
    np.testing.assert_equal(table.as_array(), array[[2, 3, 2, 3]])
    assert len(list(table)) == 4


def test_one_graph_takes_new_inputs():
    model = dy.Model()
    w, table = model.add_parameters((1, 2), init=0), model.add_lookup_parameters((2, 1), init=0)
    trainer = dy.SimpleSGDTrainer(model)
    x, y, bias = dy.vecInput(2), dy.scalarInput(0), table[0]
    picked = dy.pick(x)
    loss = dy.squared_distance(w * x + bias, y)
    for step in range(400):
        point = np.cos([step, 3 * step])
        x.set(point)
        y.set(2 * point[0] - point[1] + step % 2)
        bias.set(step % 2)
        picked.set_index(1)
        assert picked.value() == pytest.approx(point[1])
        loss.backward()
        trainer.update()
    np.testing.assert_allclose(w.as_array(), [[2, -1]], atol=1e-3)
    np.testing.assert_allclose(table.as_array(), [[0], [1]], atol=1e-3)


def test_a_builder_is_constant_in_one_sequence_and_trained_in_another():
    model = dy.Model()
    lstm, x = dy.LSTMBuilder(1, 2, 1, model), dy.ones(2)
    constant, trained = (lstm.initial_state(update=u).add_input(x).output() for u in (False, True))
    assert constant.value() == trained.value()
    constant.backward()
    assert not lstm.get_parameters()[0][0].grad_as_array().any()
    trained.backward()
    assert lstm.get_parameters()[0][0].grad_as_array().any()


def test_dropout_masks_are_drawn_anew_on_request():
    lstm = dy.LSTMBuilder(1, 50, 2, dy.Model())
    lstm.set_dropouts(0.5, 0)
    lstm.set_dropout_masks(2)

    def output():
        return lstm.initial_state().add_input(dy.ones(50)).output().value()

    first = output()
    assert output() == first
    lstm.set_dropout_masks()
    assert output() != first
    lstm.disable_dropout()
    undropped = output()
    dy.renew_cg()
    assert output() == undropped


def test_a_builder_with_dropout_goes_on_after_a_revert():
    lstm = dy.LSTMBuilder(1, 2, 1, dy.Model())
    lstm.set_dropout(0.5)
    start = lstm.initial_state()
    for _ in range(2):
        dy.cg_checkpoint()
        assert abs(start.add_input(dy.ones(2)).output().value()) < 1
        dy.cg_revert()


def test_a_program_that_asks_for_a_gpu_in_its_code_runs_without_one(python):
    program = "import dynet_config; dynet_config.set_gpu(); import dynet; print(dynet.ones(1).value())"
    assert python("-c", program, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""}) == "1.0\n"


def test_composite_nets_are_their_parts():
    model, xs = dy.Model(), [dy.random_normal(2) for _ in range(3)]
    both = dy.BiRNNBuilder(2, 2, 4.0, model, dy.GRUBuilder)
    for (forward, backward), joined in zip(both.add_inputs(iter(xs)), both.transduce(iter(xs))):
        assert forward.output().value() + backward.output().value() == pytest.approx(joined.value())
    lower, upper = (dy.SimpleRNNBuilder(1, 2, 2, model).initial_state() for _ in range(2))
    stacked = dy.StackedRNNState([lower, upper]).add_inputs(xs)
    assert stacked[2].prev() is stacked[1]
    assert stacked[2].output().value() == upper.transduce(lower.transduce(xs))[2].value()


def test_output_layers_give_distributions():
    Path("clusters").write_text("0 a\n0 b\n1 c\n")
    model, x = dy.Model(), dy.inputVector([1, -1])
    factored = dy.ClassFactoredSoftmaxBuilder(2, "clusters", {"c": 0, "a": 1, "b": 2}, model)
    assert factored.neg_log_softmax(x, 0).value() == -factored.class_log_distribution(x)[1].value()
    for layer in factored, dy.StandardSoftmaxBuilder(2, 3, model):
        logs = layer.full_log_distribution(x).npvalue()
        assert np.exp(logs).sum() == pytest.approx(1)
        losses = layer.neg_log_softmax_batch(dy.concatenate_to_batch([x, x]), [2, 0])
        assert losses.value() == pytest.approx(-logs[[2, 0]])
        assert {layer.sample(x) for _ in range(200)} == {0, 1, 2}


def test_clipping_and_partial_updates():
    model = dy.Model()
    first, second = (model.add_parameters(1, init=0) for _ in range(2))
    trainer = dy.SimpleSGDTrainer(model, learning_rate=1)
    (100 * first).backward()
    trainer.update()
    assert first.value() == pytest.approx(-5)
    trainer.set_clip_threshold(0)
    dy.renew_cg()
    (100 * (first + second)).backward()
    trainer.update_subset([1], [])
    assert (first.value(), second.value()) == pytest.approx((-5, -100))


SEEDED = "; import sys; print(dy.random_normal(2).value(), sys.argv[1:])"


def test_every_way_to_give_a_seed(python):
    flags = ["--dynet-viz", "--dynet-seed", "7", "--dynet_mem=10", "--epochs", "3"]
    drawn, _, argv = python("-c", "import dynet as dy" + SEEDED, *flags).partition("] ")
    assert argv == f"{flags}\n"
    for start in [
        "import dynet_config; dynet_config.set(random_seed=7); import dynet as dy",
        "import _dynet; p = _dynet.DynetParams(); p.set_random_seed(7); p.init(); import dynet as dy",
        "import dynet_lite as dy; dy.reset_random_seed(7)",
    ]:
        assert python("-c", start + SEEDED).startswith(drawn)
    assert not python("-c", "import _dynet as dy" + SEEDED, *flags).startswith(drawn)
