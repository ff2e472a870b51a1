#pragma once

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <map>
#include <string>

#include "dynet/compat/timer.h"
