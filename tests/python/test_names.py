"""Every name of DyNet's module is here, with its arguments, a docstring and a type."""

import ast
import inspect
import re
import shutil
from pathlib import Path

import _dynet
import dynet
import dynet_config
import dynet_lite
import pytest

ROOT = Path(__file__).parents[2]
API = (ROOT / "tests/data/python-api.txt").read_text(encoding="utf-8")


def entries():
    for title, body in re.findall(r"^(\S.*)\n((?:  .*\n)+)", API, re.MULTILINE):
        for entry in re.split(r";\s*|(?<=\))\n", body.strip()):
            yield title.strip(), " ".join(entry.split())


def arguments_in(signature):
    """The names with their defaults, for a signature such as f(x, y=1)."""
    arguments = ast.parse(f"def {signature}: ...").body[0].args
    defaults = [ast.literal_eval(default) for default in arguments.defaults]
    required = [inspect.Parameter.empty] * (len(arguments.args) - len(defaults))
    pairs = zip((argument.arg for argument in arguments.args), required + defaults)
    return [pair for pair in pairs if pair[0] not in {"self", "cls"}]


def arguments_of(function):
    if not hasattr(function, "__nb_signature__"):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in parameters if p.name != "self"]
    text, _, defaults = function.__nb_signature__[0]
    text = re.sub(r"\\=?(\d+)", lambda number: repr(defaults[int(number[1])]), text)
    return arguments_in(text.removeprefix("def "))


@pytest.mark.parametrize("title, entry", list(entries()))
def test_name(title, entry):
    if title == "Aliases":
        alias, name = entry.split(" = ")
        assert getattr(dynet, alias) is getattr(dynet, name)
        return
    name = entry.partition("(")[0]
    if title.startswith("Module"):
        owner = dynet_config
    elif title == "Functions":
        owner = dynet
        assert getattr(_dynet, name) is getattr(dynet, name) is getattr(dynet_lite, name)
    else:
        kind, _, base = title.rstrip(")").partition("(")
        owner = getattr(dynet, kind)
        assert owner is getattr(_dynet, kind) is getattr(dynet_lite, kind)
        assert base in {"", "object"} or issubclass(owner, getattr(dynet, base))
    member = getattr(owner, "__init__" if name == "new" else name)
    if entry.endswith("()") and name == "new" or "(" not in entry:
        return
    wanted, found = arguments_in(entry), arguments_of(member)
    assert [name for name, _ in found] == [name for name, _ in wanted]
    for (_, default), (_, ours) in zip(wanted, found):
        # An argument that DyNet requires may be optional.
        assert default is inspect.Parameter.empty or ours == pytest.approx(default)


def test_the_list_was_read_whole():
    assert len(list(entries())) >= API.count(";")


def test_a_star_import_brings_only_dynets_names():
    names = {}
    exec("from dynet import *", names)
    assert {name for name in names if not re.search(rf"\b{name}\b", API)} <= {"__builtins__", "np", "os", "pickle", "sys"}


def test_everything_public_has_a_docstring():
    def lacks_one(item):
        if hasattr(item, "__nb_signature__"):
            return not item.__nb_signature__[0][1]
        return callable(item) and not item.__doc__

    for module in dynet_lite, dynet_lite.nn, dynet_lite.distributions:
        items = {name: item for name, item in vars(module).items() if name[0] != "_"}
        for name, kind in list(items.items()):
            if isinstance(kind, type):
                items |= {f"{name}.{n}": getattr(kind, n) for n in vars(kind) if n[0] != "_"}
        assert [name for name, item in items.items() if lacks_one(item)] == []


def test_the_stubs_type_a_program(python):
    Path("wrong.py").write_text(
        "import dynet as dy\ndy.tanh(dy.ones(1)).scalar_value().upper()  # type: ignore[attr-defined]\n"
    )
    # With NumPy 2.6, mypy does not finish checking Gymnasium's own code.
    Path("mypy.ini").write_text("[mypy]\n[mypy-gymnasium.*]\nfollow_imports = skip\n")
    sources = [ROOT / "examples/python", ROOT / "benchmarks/workloads.py", "wrong.py"]
    python("-m", "mypy", "--warn-unused-ignores", *sources, ROOT / "benchmarks/gym_workloads.py")
    shutil.copytree(Path(dynet.__file__).parents[1] / "_dynet", "_dynet")
    shutil.copytree(Path(dynet_lite.__file__).parent, "dynet_lite")
    python("-m", "mypy", "_dynet", "dynet_lite")


def test_reprs():
    model = dynet.Model()
    w = model.add_parameters((2, 3), name="w")
    x = w * dynet.zeros(3, batch_size=4)
    assert repr(w) == "<Parameters /w of shape (2, 3)>"
    assert repr(model) == "<ParameterCollection / of 6 weights>"
    assert "of shape {2X4}" in repr(x)
    assert repr(dynet.AdamTrainer(model)) == "<AdamTrainer at a rate of 0.001, after 0 updates>"
    assert repr(dynet.GRUBuilder(1, 2, 3, model)) == "GRUBuilder(1, 2, 3)"
    assert repr(dynet_lite.Candidate(1, 2)) == "Candidate(generation=1, member=2)"
    dynet.renew_cg()
    assert "stale" in repr(x)
