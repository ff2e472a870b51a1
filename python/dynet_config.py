"""Settings for a later `import dynet`."""

from typing import Any

_settings: dict[str, Any] | None = None
_wants_gpu: bool | None = None


def set(
    mem: int | str = "512",
    random_seed: int = 0,
    autobatch: int = 0,
    profiling: int = 0,
    weight_decay: float = 0,
    shared_parameters: int = 0,
    requested_gpus: int = 0,
    gpu_mask: list[int] | None = None,
) -> None:
    """Records settings. One of 0 counts as not given, so batching stays on."""
    global _settings
    _settings = {
        "mem": mem,
        "seed": random_seed,
        "autobatch": autobatch,
        "profiling": profiling,
        "weight_decay": weight_decay,
        "shared_params": shared_parameters,
        "requested_gpus": requested_gpus,
        "gpu_mask": gpu_mask or [],
    }


def set_gpu(flag: bool = True) -> None:
    """Asks for a GPU."""
    global _wants_gpu
    _wants_gpu = flag


def gpu() -> bool | None:
    """What set_gpu was given, or None."""
    return _wants_gpu


def get() -> dict[str, Any] | None:
    """The settings, or None if there are none."""
    if not _wants_gpu:
        return _settings
    settings = _settings or {}
    return {**settings, "requested_gpus": settings.get("requested_gpus") or 1}
