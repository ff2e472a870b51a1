#pragma once

/// Marks a function that a GPU's kernels call too.
#ifdef __CUDACC__
#define DYNET_HOST_DEVICE __host__ __device__
#else
#define DYNET_HOST_DEVICE
#endif
