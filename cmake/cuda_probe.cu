// The build turns CUDA on only if nvcc can compile and link this.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <cmath>
#include <functional>

__global__ void kernel() {}

int main() { return cudaDeviceSynchronize(); }
