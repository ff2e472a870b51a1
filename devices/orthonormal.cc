// Apart from the rest of TensorTools because Eigen is slow to compile.

#include <algorithm>
#include <cmath>

#include <Eigen/QR>

#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet {

void TensorTools::randomize_orthonormal(Tensor& x, real scale) {
  const Eigen::Index rows = x.d.rows();
  const Eigen::Index columns = x.d.cols();
  detail::require(x.d.size() == rows * columns, "randomize_orthonormal: ", x.d, " is not a matrix");
  detail::require(std::isfinite(scale), "randomize_orthonormal: the gain is ", scale,
                  "; give a finite one");
  randomize_normal(x);
  std::vector<float> values = as_vector(x);

  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(
      Eigen::MatrixXf::Map(values.data(), std::max(rows, columns), std::min(rows, columns))
          .cast<double>());
  Eigen::MatrixXd q = Eigen::MatrixXd::Identity(qr.rows(), qr.cols());
  q.applyOnTheLeft(qr.householderQ());
  // Q is uniformly distributed only once R's diagonal is made positive (Mezzadri, 2007).
  for (Eigen::Index i = 0; i < q.cols(); ++i) q.col(i) *= qr.matrixQR()(i, i) < 0 ? -scale : scale;

  if (rows < columns) q.transposeInPlace();
  Eigen::MatrixXf::Map(values.data(), rows, columns) = q.cast<float>();
  set_elements(x, values);
}

}  // namespace dynet
