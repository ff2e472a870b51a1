"""The library's settings. They are kept as --dynet- flags, which the library itself checks."""

import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from ._core import _initialize

_GPU_FLAGS = ("devices", "gpu-ids", "gpus")
_FLAGS = (*_GPU_FLAGS, "autobatch", "mem", "profiling", "seed", "threads", "weight-decay")

initialized = False


class DynetParams:
    """Settings, which init() applies."""

    def __init__(self) -> None:
        self._flags: dict[str, object] = {}
        self._shares_parameters = False
        self._needs_gpu = False

    def __repr__(self) -> str:
        return f"DynetParams({self._flags})"

    def from_args(self, shared_parameters: bool | None = None) -> None:
        """Takes the --dynet- flags that it knows from sys.argv, which it leaves as it is."""
        for word, following in zip(sys.argv[1:], [*sys.argv[2:], ""]):
            flag, equals, value = word.partition("=")
            flag = flag.replace("_", "-")
            if flag == "--dynet-gpu":
                self.set_requested_gpus(1)
            elif flag.startswith("--dynet-") and flag.removeprefix("--dynet-") in _FLAGS:
                self._flags[flag.removeprefix("--dynet-")] = value if equals else following
        self._needs_gpu = any(name in self._flags for name in _GPU_FLAGS)
        if shared_parameters is not None:
            self.set_shared_parameters(shared_parameters)

    def from_config(self, conf: Mapping[str, Any]) -> None:
        """Takes what dynet_config.get() gives. A setting of 0 there counts as not given."""
        setters = {
            "mem": self.set_mem,
            "seed": self.set_random_seed,
            "autobatch": self.set_autobatch,
            "profiling": self.set_profiling,
            "weight_decay": self.set_weight_decay,
            "shared_params": self.set_shared_parameters,
            "requested_gpus": self.set_requested_gpus,
            "gpu_mask": self.set_gpu_mask,
        }
        for name, value in conf.items():
            if value:
                setters[name](value)  # type: ignore[operator]

    def init(self) -> None:
        """Applies the settings, in place of any earlier ones."""
        global initialized
        try:
            self._apply()
        except RuntimeError as error:
            # Programs ask for a GPU in their code, and count on DyNet to go on without one.
            if self._needs_gpu or "a GPU was asked for" not in str(error):
                raise
            warnings.warn("there is no GPU, so dynet uses the CPU", RuntimeWarning, stacklevel=2)
            self.set_cpu_mode()
            self._apply()
        initialized = True

    def _apply(self) -> None:
        flags = [f"--dynet-{name}={value}" for name, value in self._flags.items()]
        _initialize(flags, self._shares_parameters)

    def set_mem(self, mem: int | str) -> None:
        """Has no effect, as memory grows by itself."""

    def set_random_seed(self, random_seed: int) -> None:
        """Fixes all noise and all initial weights. 0 stands for a random seed."""
        self._flags["seed"] = int(random_seed) % 2**32

    def set_autobatch(self, autobatch: bool) -> None:
        """Whether graphs batch and fuse their nodes, as they do by default."""
        self._flags["autobatch"] = int(autobatch)

    def set_profiling(self, profiling: int) -> None:
        """Whether to print the time of each kind of node."""
        self._flags["profiling"] = int(profiling)

    def set_weight_decay(self, weight_decay: float) -> None:
        """The weight decay of the collections that are made afterwards."""
        self._flags["weight-decay"] = float(weight_decay)

    def set_shared_parameters(self, shared_parameters: bool) -> None:
        """Whether the weights that are made afterwards are shared with forked processes."""
        self._shares_parameters = bool(shared_parameters)

    def set_threads(self, threads: int) -> None:
        """The most threads to compute on. 0 stands for all the CPUs."""
        self._flags["threads"] = int(threads)

    def set_requested_gpus(self, requested_gpus: int) -> None:
        """How many GPUs to use."""
        self._flags["gpus"] = int(requested_gpus)

    def set_gpu_mask(self, gpu_mask: Iterable[int]) -> None:
        """Which GPUs to use: a 1 or a 0 for each."""
        chosen = [f"GPU:{number}" for number, used in enumerate(gpu_mask) if used]
        self._flags["devices"] = ",".join([*chosen, "CPU"])

    def set_cpu_mode(self) -> None:
        """Uses no GPU."""
        for name in _GPU_FLAGS:
            self._flags.pop(name, None)


def init(shared_parameters: bool | None = None) -> None:
    """Applies the --dynet- flags of sys.argv."""
    params = DynetParams()
    params.from_args(shared_parameters)
    params.init()


def init_from_params(params: DynetParams) -> None:
    """Applies settings."""
    params.init()
