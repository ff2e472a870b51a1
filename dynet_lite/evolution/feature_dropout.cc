#include "dynet_lite/evolution/feature_dropout.h"

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/expr.h"

namespace dynet {

Expression feature_dropout(const Expression& x, ColumnSampler& sampler, uint64_t step) {
  const Dim dim = x.dim();
  const unsigned features = sampler.columns();
  detail::require(dim.rows() == features, "feature_dropout: x ", dim, " does not have the ",
                  features, " features of the sampler; make the sampler with ", dim.rows());
  std::vector<float> mask(size_t{features} * dim.bd);
  for (size_t example = 0; example < dim.bd; ++example) {
    const std::vector<unsigned>& kept = sampler.example_set(step, example);
    const float scale = static_cast<float>(features) / kept.size();
    for (const unsigned feature : kept) mask[example * features + feature] = scale;
  }
  return cmult(x, input(*x.pg, Dim({features}, dim.bd), mask, x.device()));
}

}  // namespace dynet
