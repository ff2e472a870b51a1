#pragma once

// DyNet kept the internals of its own ops here. Programs include it for the standard headers.

#include <cmath>
#include <cstdint>
#include <limits>
