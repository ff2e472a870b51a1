#include "dynet_lite/evolution/normalizer_layer.h"

#include "dynet_lite/nn/support.h"
#include "dynet_lite/ops/comparisons.h"

namespace dynet {

using namespace detail;

nn::Normalizer::Normalizer(ParameterCollection& model, const std::string& name, unsigned size)
    : Module(model, name),
      mean(add_statistic(parameters, "mean", size, 0)),
      var(add_statistic(parameters, "var", size, 0)),
      count(add_statistic(parameters, "count", 1, 0)) {}

Expression nn::Normalizer::operator()(const Expression& x) const {
  return compose(Arguments(x, "Normalizer"), [&] {
    check(x.dim().rows() == mean.dim().rows(), x.dim(), " does not fit; give it ",
          mean.dim().rows(), " rows");
    const Expression center = const_parameter(*x.pg, mean);
    const Expression deviation = sqrt(const_parameter(*x.pg, var));
    const Expression has_varied = deviation > ObservationNormalizer::kRounding * abs(center);
    return cdiv(x - center, where(has_varied, deviation, 1.F));
  });
}

ObservationNormalizer nn::Normalizer::statistics() const {
  const float observations = as_scalar(*count.values());
  require<std::runtime_error>(observations >= 0 && observations < 0x1p63F,
                              "Normalizer: its count is ", observations,
                              "; load it from a file that a Normalizer saved");
  return {static_cast<uint64_t>(observations), as_vector(*mean.values()), as_vector(*var.values())};
}

void nn::Normalizer::set_statistics(const ObservationNormalizer& observed) {
  std::vector<float> means(mean.dim().size());
  std::vector<float> variances(means.size());
  require(observed.count() == 0 || observed.mean().size() == means.size(), "Normalizer: it has ",
          means.size(), " numbers but the observations have ", observed.mean().size(),
          "; give it their size");
  for (size_t i = 0; observed.count() > 0 && i < means.size(); ++i) {
    means[i] = static_cast<float>(observed.mean()[i]);
    variances[i] = static_cast<float>(observed.variance(i));
  }
  mean.set_value(means);
  var.set_value(variances);
  count.set_value({static_cast<float>(observed.count())});
}

}  // namespace dynet
