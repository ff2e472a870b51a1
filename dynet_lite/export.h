#pragma once

// A trained Function as one C file, or as an ONNX model.

#include "dynet_lite/export/export.h"
#include "dynet_lite/function.h"
