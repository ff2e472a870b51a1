#pragma once

// DyNet declared its own CUDA kernels here. Programs include it without calling them.

namespace dynet::gpu {}
