#pragma once

#include "dynet/dynet.h"
