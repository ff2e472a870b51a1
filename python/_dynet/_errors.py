"""The exception for a file that cannot be read or written."""

import functools


def file_error(code: int, message: str) -> OSError:
    """The OSError for an errno, which is also the RuntimeError that DyNet's programs catch."""
    return _class_for(code)(code, message)


@functools.cache
def _class_for(code: int) -> type:
    kind = type(OSError(code, ""))

    def reduce(error: OSError) -> object:
        return file_error, error.args

    return type(kind.__name__, (kind, RuntimeError), {"__reduce__": reduce})
