#pragma once

// Memory pools grow by themselves, and have no public interface.

#include "dynet/except.h"
#include "dynet/globals.h"
