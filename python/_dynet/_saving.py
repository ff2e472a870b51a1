"""Objects in two files: their weights in BASENAME.data, and how to make them in BASENAME.meta."""

import copyreg
import io
import os
import pickle
import pkgutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ._core import (
    LookupParameters,
    ParameterCollection,
    Parameters,
    _add_all_or_none,
    _save_together,
    tanh,
)


def _by_public_name(item: Any) -> Any:
    """Pickles one of DyNet's classes or functions as _dynet.NAME, which DyNet too can read."""
    name, module = item.__qualname__, item.__module__
    if getattr(sys.modules["_dynet"], name, None) is item:
        module = "_dynet"
    return pkgutil.resolve_name, (f"{module}:{name}",)


# A spec often holds an activation, and nanobind's functions cannot be pickled by themselves.
copyreg.pickle(type(tanh), _by_public_name)


class _Pickler(pickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        is_ours = isinstance(item, type) and item.__module__.startswith("_dynet.")
        return _by_public_name(item) if is_ours else NotImplemented


def _describe(item: Any) -> tuple[tuple[Any, ...], Any]:
    """What makes an object again, and what holds its weights."""
    for kind in (Parameters, LookupParameters):
        if isinstance(item, kind):
            return (kind.__name__,), item
    if not all(hasattr(item, name) for name in ("spec", "from_spec", "param_collection")):
        raise TypeError(
            f"save: cannot save a {type(item).__name__}; give a parameter, a table, or an object "
            "with spec, from_spec and param_collection"
        )
    return (type(item), item.spec), item.param_collection()


def save(basename: str | os.PathLike[str], objects: Iterable[Any]) -> None:
    """Saves parameters, tables, and objects with `spec`, `from_spec` and `param_collection`."""
    records = io.BytesIO()
    weights: dict[str, Any] = {}
    for item in objects:
        recipe, holder = _describe(item)
        key = holder.name()
        if key in weights:  # Two models can have the same names.
            key = f"/object-{len(weights)}{key}"
        weights[key] = holder
        _Pickler(records, protocol=4).dump((*recipe, key))

    # The old pair of files stays whole until both new ones are written.
    meta = Path(f"{os.fspath(basename)}.meta").resolve()
    draft = meta.with_name(f"{meta.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(records.getvalue())
        _save_together(f"{os.fspath(basename)}.data", weights)
        draft.replace(meta)
    finally:
        draft.unlink(missing_ok=True)


def _read_records(path: str) -> list[tuple[Any, ...]]:
    records = []
    with open(path, "rb") as file:
        while file.peek(1):
            try:
                *recipe, key = pickle.load(file)
            except (EOFError, pickle.UnpicklingError) as error:
                raise ValueError(f"{path}: it is cut short, or was not written by save") from error
            records.append((recipe, key))
    return records


def load_generator(basename: str | os.PathLike[str], params: ParameterCollection) -> Iterator[Any]:
    """Gives the objects of load one at a time."""
    data = f"{os.fspath(basename)}.data"
    for recipe, key in _read_records(f"{os.fspath(basename)}.meta"):
        if recipe == ["Parameters"]:
            yield params.load_param(data, key)
        elif recipe == ["LookupParameters"]:
            yield params.load_lookup_param(data, key)
        else:
            kind, spec = recipe
            item = kind.from_spec(spec, params)
            item.param_collection().populate(data, key)
            yield item


def load(basename: str | os.PathLike[str], params: ParameterCollection) -> list[Any]:
    """Makes the objects that save wrote, in a model. It unpickles, so the files must be trusted."""
    objects: list[Any] = []
    _add_all_or_none(params, lambda: objects.extend(load_generator(basename, params)))
    return objects
