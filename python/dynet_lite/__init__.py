"""All of `dynet`, and also evolution, derivatives as expressions, layers and export."""

from _dynet._core import _version
from _dynet._core.lite import *  # noqa: F403
from dynet import *  # noqa: F403
from dynet import _RNNBuilder as _RNNBuilder

from . import distributions as distributions  # type: ignore[no-redef]
from . import gym as gym
from . import nn as nn  # type: ignore[no-redef]

__version__ = _version
