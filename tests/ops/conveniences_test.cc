// Printing, compound assignment, and the corners of the ops that DyNet lacks.

#include <cmath>
#include <sstream>

#include <gmock/gmock.h>

#include "dynet_lite/derivatives.h"
#include "support/errors.h"

namespace dynet {
namespace {

std::string printed(const Expression& x) {
  std::ostringstream text;
  text << x;
  return text.str();
}

class Conveniences : public testing::Test {
 protected:
  ComputationGraph g;
};

TEST_F(Conveniences, PrintingShowsTheShapeAndEachExample) {
  EXPECT_EQ(printed(input(g, 2.5F)), "2.5");
  EXPECT_EQ(printed(input(g, {2, 2}, {1, 2, 30, 4})), "{2,2}\n 1 30\n 2  4");
  EXPECT_EQ(printed(input(g, Dim({1, 2}, 2), {1, 2, 3, 4})),
            "{1,2X2}\nexample 0\n1 2\nexample 1\n3 4");
  EXPECT_EQ(printed(input(g, {1, 1, 2}, {1, 2})), "{1,1,2}\n[:,:,0]\n1\n[:,:,1]\n2");
}

TEST_F(Conveniences, PrintingKeepsTheEndsOfWhatIsLong) {
  const Expression counts = cumsum(ones(g, {1, 2000}), 1);
  EXPECT_EQ(printed(counts), "{1,2000}\n   1    2    3  ... 1998 1999 2000");
  EXPECT_THAT(detail::in_full(counts.value()), testing::HasSubstr(" 1000 1001 "));
}

TEST_F(Conveniences, CompoundAssignmentMakesANewNode) {
  const Expression start = input(g, 3.F);
  Expression x = start;
  x += start;
  x *= 4.F;
  x -= 3.F;
  x /= start;
  EXPECT_EQ(as_scalar(x.value()), 7);
  EXPECT_EQ(as_scalar(start.value()), 3);
}

TEST_F(Conveniences, TheBranchNotTakenKeepsItsNaNToItself) {
  const Expression x = input(g, {3}, {-4, 0, 4});
  const Expression y = where(x > 0.F, cmult(sqrt(x), log(x) / x), 2 * x);
  const Expression slope = grad(sum_elems(y), x);
  const Expression curvature = grad(sum_elems(slope), x);
  g.backward(sum_elems(y), true);
  const auto right = testing::ElementsAre(2, 2, testing::FloatEq((1 - std::log(2.F)) / 8));
  EXPECT_THAT(as_vector(x.gradient()), right);
  EXPECT_THAT(as_vector(slope.value()), right);
  EXPECT_THAT(as_vector(curvature.value()), testing::ElementsAre(0, 0, testing::Lt(0)));
}

TEST_F(Conveniences, AQueryThatSeesNoKeyGivesZeros) {
  const Expression x = input(g, {1, 2}, {1, 2});
  const Expression mask = input(g, {2, 2}, {-INFINITY, -INFINITY, 0, -INFINITY});
  const Expression y = attention(x, x, x, {.mask = mask});
  EXPECT_THAT(as_vector(y.value()), testing::ElementsAre(0, 1));
  EXPECT_THAT(as_vector(grad(sum_elems(y), x).value()), testing::ElementsAre(1, 0));
}

TEST_F(Conveniences, ErrorsNameTheOpThatWasCalled) {
  const Expression x = ones(g, {4, 3});
  EXPECT_ERROR(attention(x, x, x, {.heads = 3}), "attention", "3 heads");
  EXPECT_ERROR(matmul(x, x), "matmul", "{4,3}");
  EXPECT_ERROR(cross_entropy(x, {0, 1}), "cross_entropy", "each column");
  EXPECT_ERROR(cross_entropy(x, {0, 1, 4}), "cross_entropy", "4");
  EXPECT_ERROR(clamp(x, 1, 0), "clamp", "empty");
  EXPECT_ERROR(rms_norm(x, ones(g, {3})), "rms_norm", "vector of 4");
  EXPECT_ERROR(nn::conv2d(x, ones(g, {2, 2}), {.dilation = 3}), "conv2d");
  EXPECT_ERROR(nn::conv2d(x, ones(g, {2, 2}), {.stride = 0}), "conv2d", "stride");
  EXPECT_ERROR(nn::conv_transpose2d(x, ones(g, {2, 2}), {.padding = 3}), "conv_transpose2d",
               "padding");
  EXPECT_ERROR(avg_pool2d(x, 5, 1), "avg_pool2d");
}

}  // namespace
}  // namespace dynet
