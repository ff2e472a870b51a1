#pragma once

// The classes of the built-in nodes are not public; use parameter() and lookup().

#include "dynet/dynet.h"
