#include "dynet_lite/devices/cuda/blas.h"

#include <algorithm>
#include <climits>

#include "dynet_lite/devices/cuda/blas_library.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet::cuda {
namespace {

void check_blas(cublasStatus_t status, int gpu, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string cause =
      detail::join("GPU:", gpu, ": cannot ", action, ": ", blas_library().describe(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) {
    detail::fail<out_of_memory>(cause, "; use a smaller model, minibatch or graph");
  }
  detail::fail<std::runtime_error>(cause);
}

/// A factor that the product reads as `rows` by `columns`.
std::optional<Gemm::Matrix> matrix_of(const detail::Factor& factor, size_t rows, size_t columns) {
  if (factor.transposed) std::swap(rows, columns);
  // cuBLAS wants a stride of a whole column even where there is no second column.
  const size_t leading = columns == 1 ? rows : factor.column_stride;
  if (leading < rows || leading > INT_MAX) return std::nullopt;
  return Gemm::Matrix{factor.v, factor.transposed, static_cast<int>(leading), factor.batch_stride};
}

cublasOperation_t operation(const Gemm::Matrix& matrix) {
  return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

}  // namespace

std::optional<Gemm> Gemm::of(const detail::Product& p) {
  const auto a = matrix_of(p.a, p.m, p.k);
  const auto b = matrix_of(p.b, p.k, p.n);
  if (!a || !b || std::max({p.m, p.n, p.k, p.batch}) > INT_MAX) return std::nullopt;
  const int m = p.m, n = p.n, k = p.k, batch = p.batch;
  return Gemm{m, n, k, batch, *a, *b, p.c, p.addend != nullptr};
}

Blas::Blas(int gpu, cudaStream_t stream, void* workspace) : gpu_(gpu) {
  const BlasLibrary& library = blas_library();
  check_blas(library.create(&handle_), gpu, "start cuBLAS");
  try {
    // In this order, as setting the stream resets the workspace.
    check_blas(library.set_stream(handle_, stream), gpu, "give cuBLAS its stream");
    check_blas(library.set_workspace(handle_, workspace, kWorkspaceBytes), gpu,
               "give cuBLAS its memory");
    // The default mode would let NVIDIA_TF32_OVERRIDE=1 turn it on.
    check_blas(library.set_math_mode(handle_, CUBLAS_PEDANTIC_MATH), gpu, "turn TF32 off");
  } catch (...) {
    static_cast<void>(library.destroy(handle_));  // The first error is the one to report.
    throw;
  }
}

void Blas::multiply(const Gemm& g) const {
  const BlasLibrary& library = blas_library();
  // cuBLAS reads these before it returns, and does not read c if the second is 0.
  const float one = 1;
  const float kept = g.accumulate ? 1 : 0;
  const cublasStatus_t status =
      g.batch == 1
          ? library.multiply(handle_, operation(g.a), operation(g.b), g.m, g.n, g.k, &one, g.a.v,
                             g.a.leading, g.b.v, g.b.leading, &kept, g.c, g.m)
          : library.multiply_batch(handle_, operation(g.a), operation(g.b), g.m, g.n, g.k, &one,
                                   g.a.v, g.a.leading, g.a.batch_stride, g.b.v, g.b.leading,
                                   g.b.batch_stride, &kept, g.c, g.m, int64_t{g.m} * g.n, g.batch);
  check_blas(status, gpu_, "multiply matrices");
}

}  // namespace dynet::cuda
