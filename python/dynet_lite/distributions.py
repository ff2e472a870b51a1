"""Probability distributions, whose parameters are expressions or numbers."""

from _dynet._core.distributions import *  # noqa: F403
