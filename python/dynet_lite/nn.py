"""Layers with PyTorch's formulas, names and stored layouts."""

from _dynet._core.nn import *  # noqa: F403
