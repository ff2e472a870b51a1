"""DyNet's names, without initialising the library. Most programs import `dynet` instead."""

# DyNet's programs get these with `from dynet import *` too.
import os as os
import pickle as pickle
import sys as sys

import numpy as np  # noqa: F401

from ._composite_rnn import BiRNNBuilder as BiRNNBuilder
from ._composite_rnn import StackedRNNState as StackedRNNState
from ._core import *  # noqa: F403
from ._core import _RNNBuilder as _RNNBuilder
from ._saving import load as load
from ._saving import load_generator as load_generator
from ._saving import save as save
from ._settings import DynetParams as DynetParams
from ._settings import init as init
from ._settings import init_from_params as init_from_params
from ._values import FloatValue as FloatValue
from ._values import FloatVectorValue as FloatVectorValue
from ._values import UnsignedValue as UnsignedValue
from ._values import UnsignedVectorValue as UnsignedVectorValue

# The version of DyNet whose API this is.
__version__ = "2.1"

# Programs write `from dynet import *`, which must not replace names of their own.
for _submodule in ("distributions", "lite", "nn"):
    del globals()[_submodule]
