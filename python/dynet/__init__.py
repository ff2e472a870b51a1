"""DyNet 2's Python API, on dynet_lite. Importing it applies the --dynet- flags and dynet_config."""

import dynet_config as _config
from _dynet import *  # noqa: F403
from _dynet import __version__ as __version__
from _dynet import _RNNBuilder as _RNNBuilder
from _dynet import _settings

if not _settings.initialized:
    _params = _settings.DynetParams()
    _params.from_args()
    _params.from_config(_config.get() or {})
    _params.init()
