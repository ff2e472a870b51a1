// The host ops that use Eigen, apart because it is slow to compile.

#include <algorithm>
#include <bit>
#include <complex>
#include <limits>
#include <unsupported/Eigen/FFT>

#include <Eigen/LU>

#include "dynet_lite/nodes/host.h"

namespace dynet::detail {
namespace {

using Eigen::MatrixXd;
using Eigen::MatrixXf;
using Lu = Eigen::PartialPivLU<MatrixXd>;

struct LuMemory {
  Lu lu;
  MatrixXd inverse;
};

struct FftMemory {
  Eigen::FFT<double> fft{{}, Eigen::FFT<double>::HalfSpectrum};
  std::vector<double> signal;
  std::vector<std::complex<double>> spectra[2];
};

const Lu& decompose(const float* x, Eigen::Index n, Lu& lu) {
  return lu.compute(MatrixXf::Map(x, n, n).cast<double>());
}

/// Whether some pivot is no more than the rounding of the terms that were subtracted to make it.
/// That does not depend on the units of the rows and columns.
bool is_singular(const Lu& lu) {
  const MatrixXd& factors = lu.matrixLU();
  const double rounding =
      8 * std::numeric_limits<double>::epsilon() * static_cast<double>(lu.rows());
  for (Eigen::Index k = 0; k < lu.rows(); ++k) {
    double terms = 0;
    for (Eigen::Index j = 0; j < k; ++j) terms += std::abs(factors(k, j) * factors(j, k));
    if (std::isfinite(terms) && std::abs(factors(k, k)) <= rounding * terms) return true;
  }
  return false;
}

const MatrixXd& invert(const float* x, Eigen::Index n, LuMemory& memory) {
  auto& [lu, inverse] = memory;
  decompose(x, n, lu);
  // Lu::inverse() would allocate.
  inverse = lu.solve(MatrixXd::Identity(n, n));
  if (is_singular(lu)) inverse.setConstant(std::numeric_limits<double>::quiet_NaN());
  return inverse;
}

/// A sum of logarithms, since the determinant itself soon overflows.
double log_determinant(const Lu& lu) {
  const auto pivots = lu.matrixLU().diagonal().array();
  const double magnitude = pivots.abs().log().sum();
  if (!std::isfinite(magnitude)) return magnitude;
  if (is_singular(lu)) return -std::numeric_limits<double>::infinity();
  // The sign of a product survives its overflow and underflow.
  return std::signbit(lu.determinant()) ? std::numeric_limits<double>::quiet_NaN() : magnitude;
}

/// Adds the circular product of `u` and `v` to `out`. They are padded to a power of two, so that no
/// length is slow, and the result is wrapped around afterwards.
void add_circular(CircularOp::Product product, const float* u, const float* v, size_t n,
                  float* out) {
  WorkingMemory<FftMemory> memory(n);
  auto& [fft, signal, spectra] = memory.get();
  const size_t padded = std::bit_ceil(std::max<size_t>(2 * n, 4));
  for (size_t i = 0; i < 2; ++i) {
    signal.assign(padded, 0);
    std::copy_n(i == 0 ? u : v, n, signal.data());
    if (i == 0 && product == CircularOp::Product::kCorrelation)
      std::reverse(signal.data() + 1, signal.data() + n);
    spectra[i].resize(padded / 2 + 1);
    fft.fwd(spectra[i].data(), signal.data(), static_cast<Eigen::Index>(padded));
  }
  for (size_t k = 0; k < spectra[0].size(); ++k) spectra[0][k] *= spectra[1][k];
  fft.inv(signal.data(), spectra[0].data(), static_cast<Eigen::Index>(padded));
  for (size_t k = 0; k < n; ++k) out[k] += static_cast<float>(signal[k] + signal[k + n]);
}

}  // namespace

Dim LuOp::dim_forward(Span<Dim> xs) {
  check(same_axes(xs[0], Dim({xs[0].rows(), xs[0].rows()})), xs[0],
        " is not a square matrix; give it as many columns as rows");
  return result_ == Result::kInverse ? xs[0] : Dim({1}, xs[0].bd);
}

void LuOp::compute(const Example& example, float* y) const {
  const Eigen::Index n = x_dim(0).rows();
  WorkingMemory<LuMemory> memory(n * n);
  if (result_ == Result::kInverse) {
    MatrixXf::Map(y, n, n) = invert(example.x[0], n, memory.get()).cast<float>();
  } else {
    *y = static_cast<float>(log_determinant(decompose(example.x[0], n, memory.get().lu)));
  }
}

void LuOp::add_gradient(const Example& example, size_t /*i*/, float* dx) const {
  const Eigen::Index n = x_dim(0).rows();
  auto gradient = MatrixXf::Map(dx, n, n);
  if (result_ == Result::kLogDeterminant) {
    WorkingMemory<LuMemory> memory(n * n);
    gradient += *example.dy * invert(example.x[0], n, memory.get()).transpose().cast<float>();
    return;
  }
  WorkingMemory<MatrixXf> memory(n * n);
  MatrixXf& left = memory.get();
  const auto inverse = MatrixXf::Map(example.y, n, n);
  left.noalias() = inverse.transpose() * MatrixXf::Map(example.dy, n, n);
  gradient.noalias() -= left * inverse.transpose();
}

Dim CircularOp::dim_forward(Span<Dim> xs) {
  check(xs[0].batch_size() == xs[0].rows() && same_axes(xs[0], xs[1]), xs[0], " and ", xs[1],
        " are not vectors of one length; reshape them");
  return with_extent(xs[0], kBatchAxis, common_batch(xs));
}

void CircularOp::compute(const Example& example, float* y) const {
  add_circular(product_, example.x[0], example.x[1], dim().rows(), y);
}

void CircularOp::add_gradient(const Example& example, size_t i, float* dx) const {
  const size_t n = dim().rows();
  if (product_ == Product::kConvolution) {
    add_circular(Product::kCorrelation, example.x[1 - i], example.dy, n, dx);
  } else if (i == 0) {
    add_circular(Product::kCorrelation, example.dy, example.x[1], n, dx);
  } else {
    add_circular(Product::kConvolution, example.x[0], example.dy, n, dx);
  }
}

}  // namespace dynet::detail
