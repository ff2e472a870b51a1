#pragma once

// The scheduler has no public interface.

#include "dynet/dynet.h"
