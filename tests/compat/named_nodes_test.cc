#include <vector>

#include <gtest/gtest.h>

#include <dynet/nodes.h>

#include "dynet_lite/devices/noise/streams.h"

namespace dynet {
namespace {

TEST(NamedNodes, TheRandomOnesDrawAsTheirFunctionsDo) {
  const Dim d({40});
  ComputationGraph cg;
  const Expression x = ones(cg, d);
  const std::vector<VariableIndex> named = {cg.add_function<GaussianNoise>({x.i}, 0.5F),
                                            cg.add_function<Dropout>({x.i}, 0.5F),
                                            cg.add_function<RandomNormal>(d, 1.F, 2.F),
                                            cg.add_function<RandomBernoulli>({}, d, 0.3F),
                                            cg.add_function<RandomUniform>({}, d, 2.F, 3.F),
                                            cg.add_function<RandomGumbel>({}, d, 2.F, 3.F)};
  cg.forward(named.back());
  set_noise_thread(0);
  const std::vector<Expression> plain = {noise(x, 0.5F),
                                         dropout(x, 0.5F),
                                         random_normal(cg, d, 1, 2),
                                         random_bernoulli(cg, d, 0.3F),
                                         random_uniform(cg, d, 2, 3),
                                         random_gumbel(cg, d, 2, 3)};
  for (size_t i = 0; i < named.size(); ++i) {
    EXPECT_EQ(as_vector(cg.get_value(named[i])), as_vector(plain[i].value())) << i;
  }
}

}  // namespace
}  // namespace dynet
