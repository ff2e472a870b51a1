#pragma once

// Node is the base of your own nodes. The classes of the built-in ones are not public.

#include "dynet/dynet.h"
#include "dynet_lite/node.h"
