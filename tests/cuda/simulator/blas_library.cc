#include "dynet_lite/devices/cuda/blas_library.h"

#include <cstdint>
#include <vector>

#include "cuda/simulator/simulator.h"

struct cublasContext {
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};

namespace dynet::cuda {
namespace {

using namespace simulator;

cublasStatus_t blas_call(const std::function<void()>& call) {
  const cudaError_t status = api_call(call);
  if (status == cudaErrorMemoryAllocation) return CUBLAS_STATUS_ALLOC_FAILED;
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

/// A batch of matrices that a product reads as `rows` by `columns`.
struct Matrices {
  Matrices(const float* first, cublasOperation_t operation, size_t rows, size_t columns,
           size_t leading, size_t stride, size_t batch)
      : v(first),
        row_step(operation == CUBLAS_OP_N ? 1 : leading),
        column_step(operation == CUBLAS_OP_N ? leading : 1),
        batch_step(stride) {
    insist(leading >= (operation == CUBLAS_OP_N ? rows : columns),
           "a leading dimension spans a column");
    insist(is_on_gpu(v, (offset(rows - 1, columns - 1, batch - 1) + 1) * sizeof(float)),
           "matrices are on the current GPU");
  }
  size_t offset(size_t row, size_t column, size_t item) const {
    return row * row_step + column * column_step + item * batch_step;
  }

  const float* v;
  size_t row_step, column_step, batch_step;
};

cublasStatus_t multiply_batch(cublasHandle_t handle, cublasOperation_t a_operation,
                              cublasOperation_t b_operation, int m, int n, int k,
                              const float* alpha, const float* a, int a_leading, long long a_stride,
                              const float* b, int b_leading, long long b_stride, const float* beta,
                              float* c, int c_leading, long long c_stride, int batch) {
  return blas_call([&] {
    insist(m > 0 && n > 0 && k > 0 && batch > 0, "a product is not empty");
    insist(batch == 1 || c_stride >= int64_t{c_leading} * n, "the results of a batch lie apart");
    insist(handle->has_workspace || !is_capturing(handle->stream), "a capture has a workspace");
    const Matrices left(a, a_operation, m, k, a_leading, a_stride, batch);
    const Matrices right(b, b_operation, k, n, b_leading, b_stride, batch);
    const Matrices result(c, CUBLAS_OP_N, m, n, c_leading, c_stride, batch);
    const auto work = [=, scale = *alpha, kept = *beta] {
      std::vector<double> sums;
      for (int column = 0; column < n * batch; ++column) {
        const int j = column % n;
        const int item = column / n;
        sums.assign(m, 0.0);
        for (int l = 0; l < k; ++l) {
          const double factor = b[right.offset(l, j, item)];
          for (int i = 0; i < m; ++i) sums[i] += a[left.offset(i, l, item)] * factor;
        }
        float* out = c + result.offset(0, j, item);
        for (int i = 0; i < m; ++i) out[i] = scale * sums[i] + (kept != 0 ? kept * out[i] : 0);
      }
    };
    enqueue(handle->stream, work, controls().counts.products);
  });
}

cublasStatus_t multiply(cublasHandle_t handle, cublasOperation_t a_operation,
                        cublasOperation_t b_operation, int m, int n, int k, const float* alpha,
                        const float* a, int a_leading, const float* b, int b_leading,
                        const float* beta, float* c, int c_leading) {
  return multiply_batch(handle, a_operation, b_operation, m, n, k, alpha, a, a_leading, 0, b,
                        b_leading, 0, beta, c, c_leading, 0, 1);
}

cublasStatus_t create(cublasHandle_t* handle) {
  return blas_call([&] { *handle = new cublasContext; });
}

cublasStatus_t destroy(cublasHandle_t handle) {
  return blas_call([&] { delete handle; });
}

cublasStatus_t set_stream(cublasHandle_t handle, cudaStream_t stream) {
  return blas_call([&] { *handle = {stream, false}; });
}

cublasStatus_t set_workspace(cublasHandle_t handle, void* workspace, size_t bytes) {
  return blas_call([&] {
    insist(reinterpret_cast<uintptr_t>(workspace) % 256 == 0 && is_on_gpu(workspace, bytes),
           "a workspace is on the GPU and aligned to 256 bytes");
    handle->has_workspace = true;
  });
}

cublasStatus_t set_math_mode(cublasHandle_t /*handle*/, cublasMath_t mode) {
  insist(mode == CUBLAS_PEDANTIC_MATH, "products are in float32, whatever the environment says");
  return blas_call([] {});
}

const char* describe(cublasStatus_t /*status*/) { return "simulated failure"; }

}  // namespace

const BlasLibrary& blas_library() {
  static constexpr BlasLibrary kLibrary{create,        destroy,  set_stream,     set_workspace,
                                        set_math_mode, multiply, multiply_batch, describe};
  return kLibrary;
}

}  // namespace dynet::cuda
