#pragma once

// Its helpers were for Cygwin alone.

#include <string>
