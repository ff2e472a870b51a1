#include <random>
#include <vector>

#include <Eigen/Core>
#include <gtest/gtest.h>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/threads.h"

namespace dynet::detail {
namespace {

using Matrix = Eigen::MatrixXf;

Matrix random_matrix(size_t rows, size_t columns, uint64_t stream) {
  Matrix matrix(rows, columns);
  std::minstd_rand engine(stream + 1);
  // Small integers, so that every order of summation gives the same result.
  for (size_t i = 0; i < rows * columns; ++i)
    matrix.data()[i] = static_cast<float>(engine() % 9) - 4;
  return matrix;
}

Factor factor_of(const Matrix& stored, bool transposed) {
  return {stored.data(), static_cast<size_t>(stored.rows()), transposed};
}

/// Checks c = addend + a * b by its product with a random vector, which is quick at any size.
void expect_product(size_t m, size_t n, size_t k, unsigned variant) {
  const bool a_transposed = (variant & 1) != 0;
  const bool b_transposed = (variant & 2) != 0;
  const size_t addend_columns = std::array<size_t, 3>{0, 1, n}[variant / 4 % 3];
  const Matrix a = a_transposed ? random_matrix(k, m, 1) : random_matrix(m, k, 1);
  const Matrix b = b_transposed ? random_matrix(n, k, 2) : random_matrix(k, n, 2);
  const Matrix addend = random_matrix(m, addend_columns, 3);
  Matrix c = Matrix::Constant(m, n + 1, 77);
  host_device().multiply({m, n, k, factor_of(a, a_transposed), factor_of(b, b_transposed), c.data(),
                          addend_columns > 0 ? addend.data() : nullptr,
                          addend_columns > 1 ? m : 0});

  using Exact = Eigen::MatrixXd;
  const auto exact = [](const Matrix& x, bool transposed) {
    const Exact wide = x.cast<double>();
    return transposed ? Exact(wide.transpose()) : wide;
  };
  const Eigen::VectorXd probe = exact(random_matrix(n, 1, 4), false).array() + 5;
  Eigen::VectorXd wanted = exact(a, a_transposed) * (exact(b, b_transposed) * probe);
  if (addend_columns > 0) wanted += exact(addend.replicate(1, n / addend_columns), false) * probe;
  ASSERT_TRUE(exact(c.leftCols(n), false) * probe == wanted)
      << m << ' ' << n << ' ' << k << ' ' << variant;
  ASSERT_TRUE((c.col(n).array() == 77).all()) << "wrote past the result";
}

TEST(Gemm, MatchesEigenAtEveryEdgeOfATile) {
  unsigned variant = 0;
  for (const size_t m : {1, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 48, 63, 64, 65, 100, 129, 200}) {
    for (const size_t n : {1, 2, 3, 4, 5, 6, 7, 11, 12, 13, 25}) {
      for (const size_t k : {1, 3, 16, 17, 50}) expect_product(m, n, k, variant++);
      for (unsigned transposes = 0; transposes < 4; ++transposes)
        expect_product(m, n, 37, variant / 4 * 4 + transposes);
    }
  }
}

TEST(Gemm, MatchesEigenAcrossCacheBlocksAndThreads) {
  set_thread_count(3);
  for (unsigned variant = 0; variant < 12; ++variant) {
    expect_product(531, 67, 801, variant);
    expect_product(70, 411, 403, variant);
    expect_product(1100, 2, 517, variant);
    expect_product(variant % 2 == 0 ? 1 : 9, 3, 16'500, variant);
  }
  set_thread_count(0);
}

// On one thread, as a share of these rows would be too few to repay the packing.
TEST(Gemm, MatchesEigenWhereATransposedBIsPacked) {
  set_thread_count(1);
  for (const unsigned variant : {2, 11}) {
    expect_product(259, 31, 531, variant);   // Two blocks of depth, and part of a tile.
    expect_product(259, 1031, 13, variant);  // Two blocks of columns.
    expect_product(67, 512, 101, variant);   // Rows of B that share cache sets.
  }
  set_thread_count(0);
}

void expect_batch(size_t m, size_t n, bool adds_matrix, size_t k = 37) {
  const size_t batch = 7;
  const size_t addend_columns = adds_matrix ? n : 1;
  const Matrix a = random_matrix(m, k * batch, 1);
  const Matrix b = random_matrix(k, n * batch, 2);
  const Matrix addend = random_matrix(m, addend_columns * batch, 3);
  Matrix c = Matrix::Constant(m, n * batch + 1, 77);
  const Factor left{a.data(), m, false, m * k};
  const Factor right{b.data(), k, false, k * n};
  host_device().multiply(
      {m, n, k, left, right, c.data(), addend.data(), adds_matrix ? m : 0, batch});
  for (size_t j = 0; j < n * batch; ++j) {
    for (size_t i = 0; i < m; ++i) {
      float wanted = addend.data()[(adds_matrix ? j : j / n) * m + i];
      for (size_t d = 0; d < k; ++d)
        wanted += a.data()[(j / n * k + d) * m + i] * b.data()[j * k + d];
      ASSERT_EQ(c.data()[j * m + i], wanted) << m << ' ' << n << ' ' << adds_matrix;
    }
  }
  ASSERT_TRUE((c.col(n * batch).array() == 77).all()) << "wrote past the result";
}

TEST(Gemm, MultipliesABatchOfSmallProducts) {
  for (const size_t m : {1, 3, 8, 16, 21, 32, 70}) {
    for (const size_t n : {1, 2, 3, 7}) {
      expect_batch(m, n, false);
      expect_batch(m, n, true);
    }
  }
  expect_batch(1, 2, false, 16'500);
  expect_batch(3, 2, true, 16'500);
}

// Evolution relies on this: a member's result must not depend on who else is in its slice.
TEST(Gemm, AColumnHasTheSameBitsAloneAsAmongOthers) {
  const size_t m = 150;
  const size_t n = 29;
  const size_t k = 900;
  const Matrix a = random_matrix(m, k, 1) / 3;
  const Matrix b = random_matrix(k, n, 2) / 7;
  Matrix together(m, n);
  Matrix alone(m, n);
  host_device().multiply({m, n, k, factor_of(a, false), factor_of(b, false), together.data()});
  for (size_t j = 0; j < n; ++j) {
    host_device().multiply(
        {m, 1, k, factor_of(a, false), {b.data() + j * k, k}, alone.data() + j * m});
  }
  EXPECT_TRUE(together == alone);
}

}  // namespace
}  // namespace dynet::detail
