#include <gtest/gtest.h>

#include <dynet/tensor-eigen.h>

#include "support/errors.h"

namespace dynet {
namespace {

TEST(EigenBridge, ViewsAreColumnMajorWithTheMinibatchLast) {
  float values[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const Tensor batch(Dim({2, 3}, 2), values, nullptr, DeviceMempool::NONE);
  EXPECT_EQ(vec(batch).sum(), 66);
  EXPECT_EQ(batch_matrix(batch, 1)(1, 2), 11);
  EXPECT_EQ(rowcol_matrix(batch)(2, 1), 8);
  EXPECT_EQ(colbatch_matrix(batch)(1, 3), 7);
  EXPECT_EQ(tb<2>(batch)(0, 1, 1), 8);
  EXPECT_EQ(tbvec(batch)(5, 1), 11);
  EXPECT_EQ(tvec(batch)(7), 7);
  EXPECT_EQ(t<0>(Tensor({1}, values + 3, nullptr, DeviceMempool::NONE))(), 3);
  mat(batch.batch_elem(0))(1, 1) = -1;
  EXPECT_EQ(values[3], -1);
  EXPECT_ERROR(mat(batch), "{2,3X2}", "batch_matrix");
  EXPECT_ERROR(t<2>(batch), "{2,3X2}", "2 axes");
}

}  // namespace
}  // namespace dynet
