"""Arrays, errors, threads, and objects that outlive what they refer to."""

import contextlib
import errno
import gc
import itertools
import os
import pickle
import signal
import threading
import time
import traceback

import dynet_lite as dy
import numpy as np
import pytest

GRID = np.arange(24).reshape(4, 6)


@pytest.mark.parametrize(
    "array",
    [
        *(GRID.astype(kind) for kind in ["f2", "f4", "f8", "g", ">f4", "u1", "i8", "?"]),
        np.asfortranarray(GRID, "f4"),
        GRID.astype("f4")[::-1, ::2],
        GRID.astype("f4").T,
        np.broadcast_to(np.float32(3), (2, 5)),
        np.frombuffer(b"?" + GRID.astype("f4").tobytes(), "f4", offset=1),
        GRID.tolist(),
    ],
)
def test_any_array_goes_in_and_a_copy_comes_out(array):
    w = dy.Model().parameters_from_numpy(array)
    results = [dy.inputTensor(array).npvalue(), w.as_array(), w.npvalue()]
    w.zero()
    dy.renew_cg()
    dy.ones(1000).forward()
    for result in results:
        assert result.flags.owndata and result.flags.f_contiguous and result.dtype == np.float64
        np.testing.assert_equal(result, array)


@pytest.mark.parametrize(
    "error, message, mistake",
    [
        (TypeError, "NoneType", lambda: dy.inputVector([1, None])),
        (TypeError, "cast", lambda: dy.inputVector(["1"])),
        (TypeError, "cast", lambda: dy.inputVector(np.array([1j]))),
        (TypeError, "x: _dynet._core.Expression", lambda: dy.tanh(None)),
        (TypeError, "give an Expression", lambda: dy.esum([dy.ones(1), 3])),
        (TypeError, "unsupported operand", lambda: dy.ones(1) + "1"),
        (TypeError, "give a parameter", lambda: dy.const_parameter(dy.ones(1))),
        (ValueError, "cmult", lambda: dy.cmult(dy.ones(2), dy.ones(3))),
        (ValueError, "out of range", lambda: dy.pick(dy.ones(2), -1)),
        (ValueError, "whole number", lambda: dy.pick(dy.ones(2), 0.5)),
        (ValueError, "out of range", lambda: dy.ones(float("nan"))),
        (ValueError, "axes", lambda: dy.inputTensor(np.ones((1,) * 9))),
        (ValueError, r"shape \(2, 3\)", lambda: dy.matInput(2, 3).set(np.ones((3, 2)))),
        (RuntimeError, "scalar", lambda: dy.ones(2).scalar_value()),
        (ValueError, "sigma", lambda: dy.ESTrainer(dy.Model(), sigma=-1)),
        (ValueError, "populatoin", lambda: dy.ESTrainer(dy.Model(), populatoin=4)),
        (FileNotFoundError, "absent", lambda: dy.Model().populate("absent")),
        (RuntimeError, "absent", lambda: dy.Model().populate(os.fsdecode(b"absent\xff"))),
        (FileNotFoundError, "no/folder", lambda: dy.Model().save("no/folder")),
        (RuntimeError, "use cg", dy.ComputationGraph),
    ],
)
def test_errors(error, message, mistake):
    with pytest.raises(error, match=message):
        mistake()


def test_a_file_error_reaches_another_process():
    with pytest.raises(OSError) as raised:
        dy.Model().populate("absent")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert type(copy) is raised.type and copy.errno == errno.ENOENT


BUSY_DAEMONS = """
import os, threading, time, dynet_lite as dy
def compute():
    while True: dy.renew_cg(); (dy.ones((200, 200)) * dy.ones((200, 200))).forward()
def search():
    dy.minimize_function(lambda x: x[0] ** 2, [1, 1], max_evaluations=4e9, restarts=4e9)
for work in compute, search: threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""


def test_a_program_ends_while_daemon_threads_compute(python):
    assert python("-c", BUSY_DAEMONS + "print('done')") == "done\n"


def test_a_child_that_is_forked_meanwhile_can_compute(python):
    child = "if os.fork() == 0: print(dy.ones(1).value(), flush=True); os._exit(0)\nos.wait()"
    assert python("-c", BUSY_DAEMONS + child) == "1.0\n"


def test_running_out_of_memory_is_an_error(python):
    program = """
import resource, dynet as dy
dy.ones(1).value()
resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
try: dy.exp(dy.ones(2**31 - 1)).forward()
except MemoryError: print(dy.renew_cg() and dy.ones(1).value())
"""
    assert python("-c", program) == "1.0\n"


def test_stale_objects_raise():
    model = dy.Model()
    w, lstm = model.add_parameters(1), dy.LSTMBuilder(1, 1, 1, model)
    kept = []

    def body(state, step):
        kept.extend([step.index, (state[0] + 1).value])
        return state

    def simulation(rollout):
        seen = rollout.input(1)
        kept.extend([lambda: seen.set([1, 2]), lambda: rollout.size, (w * 2).dim])
        return [0, 0]

    x, state = dy.ones(1), lstm.initial_state()
    dy.scan(2, [x], body)
    dy.ESTrainer(dy.AdamTrainer(model), population=2).simulate(simulation)
    assert state.add_input(x).output().value() < 1
    dy.renew_cg()
    lstm.initial_state()
    kept += [x.value, x.backward, x.gradient, lambda: x + w, lambda: x.set(1), lambda: x[0]]
    kept += [state.h, lambda: state.add_input(w), dy.Expression().value]
    for use in kept:
        with pytest.raises(RuntimeError):
            use()


def test_objects_keep_what_they_need_alive():
    model = dy.Model()
    w = model.add_parameters(1, init=2)
    state = dy.LSTMBuilder(1, 1, 1, model).initial_state()
    x = dy.scalarInput(0)
    loss = dy.square(w) + x
    step = dy.Function([x], loss, dy.SimpleSGDTrainer(model))
    es = dy.ESTrainer(dy.AdamTrainer(model), population=2)
    del model, w
    gc.collect()
    assert loss.value() == 4
    assert abs(state.add_input(x).output().value()) < 1
    dy.renew_cg()
    assert [step(0)[0], step(0)[0]] == pytest.approx([4, 1.6**2])
    assert es.minimize(lambda: dy.ones(1)).mean == 1


def test_a_long_chain_of_states_is_freed():
    state, x = dy.SimpleRNNBuilder(1, 1, 1, dy.Model()).initial_state(), dy.ones(1)
    first = second = state.add_input(x)
    for _ in range(200_000):
        second = second.add_input(x)
    del second
    assert first.prev() is state


@pytest.mark.filterwarnings("ignore:nanobind")
def test_any_call_on_any_odd_object_raises_or_works():
    model = dy.Model()
    stale = dy.ones(2)
    lstm = dy.LSTMBuilder(1, 2, 2, model)
    old_state = lstm.initial_state()
    dy.renew_cg()
    odd = [stale, dy.Expression(), dy.Parameters(), dy.LookupParameters(), dy.Tensor(), old_state]
    odd += [model.add_lookup_parameters((2, 2)), model.add_parameters(2), lstm, dy.cg(), model]
    odd += [dy.RNNState(lstm, 99), dy.RNNState(lstm, -7), dy.AdamTrainer(model), dy.index_input(1)]
    odd += [dy.Expression.__new__(dy.Expression), None, 0, 3, [], [stale], [0], np.ones((0, 2)), ()]
    skipped = ("init", "reset_random_seed", "renew", "print_", "dump", "status", "update_epoch")
    methods = (getattr(item, name) for item in [dy, *odd[:15]] for name in dir(item))
    calls = [f for f in methods if "nb_" in type(f).__name__ and not f.__name__.startswith(skipped)]
    assert len(calls) > 400
    for call, count in itertools.product(calls, range(3)):
        for arguments in itertools.product(odd, repeat=count):
            with contextlib.suppress(TypeError, ValueError, RuntimeError, IndexError):
                call(*arguments)


def searches():
    model = dy.Model()
    model.add_parameters(1)
    es = dy.ESTrainer(dy.AdamTrainer(model), population=4)
    return es, [
        es.minimize,
        es.simulate,
        lambda callback: es.evaluate(es.ask()[0], callback),
        lambda callback: dy.minimize_function(callback, [0]),
        lambda callback: dy.scan(2, [dy.ones(1)], callback),
    ]


@pytest.mark.parametrize("error", [KeyError("mine"), KeyboardInterrupt()])
def test_a_callbacks_exception_comes_back_with_its_traceback(error):
    calls = []

    def faulty(*_):
        calls.append(1)
        raise error

    x = dy.ones(1)
    es, runs = searches()
    for run in runs:
        with pytest.raises(type(error)) as raised:
            run(faulty)
        assert raised.value is error
        assert "faulty" in [frame.name for frame in traceback.extract_tb(error.__traceback__)]
    assert len(calls) == len(runs)
    assert (x + dy.ones(1)).value() == 2
    assert es.minimize(lambda: dy.ones(1)).failed == 0


def test_a_callback_cannot_pull_the_ground_away():
    es, _ = searches()
    for meddle in es.finish, es.ask, dy.init, lambda: dy.save_checkpoint("file", es=es):
        with pytest.raises(RuntimeError, match="outside"):
            es.minimize(meddle)
    with pytest.raises((RuntimeError, ValueError), match="cleared"):
        dy.scan(2, [dy.ones(1)], lambda state, _: dy.renew_cg(autobatching=False) and state)


def test_ctrl_c_stops_a_search_whose_function_is_not_python():
    threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        dy.minimize_function(max, np.zeros(5), max_evaluations=4e9, restarts=4e9)


def test_other_threads_run_while_a_graph_computes():
    w = dy.random_normal((300, 300))
    (y,), _ = dy.scan(100, [w], lambda state, _: [dy.tanh(w * state[0])])
    thread = threading.Thread(target=y.forward)
    turns = 0
    thread.start()
    while thread.is_alive():
        time.sleep(1e-4)
        turns += 1
    assert turns > 5


def test_threads_that_renew_each_others_graph_get_the_value_or_an_error():
    results = set()

    def work():
        for _ in range(300):
            try:
                dy.renew_cg()
                results.add(dy.sum_elems(dy.ones((100, 100)) * dy.ones((100, 100))).value())
            except RuntimeError as error:
                assert "stale" in str(error)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {1e6}
