#include "dynet_lite/evolution/options/options.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "dynet_lite/devices/util/error.h"

namespace dynet {

using detail::require;

SigmaSchedule exponential_decay(float rate, float least) {
  require(rate > 0 && rate <= 1, "exponential_decay: rate is ", rate,
          "; use a number above 0 and up to 1");
  require(std::isfinite(least) && least >= 0, "exponential_decay: least is ", least,
          "; use a finite number, 0 or more");
  return [=](float sigma, uint64_t generation) {
    return std::max<float>(least, sigma * std::pow(rate, generation));
  };
}

SigmaSchedule linear_decay(uint64_t generations, float last) {
  require(generations > 0, "linear_decay: generations is 0; use 1 or more");
  require(std::isfinite(last) && last >= 0, "linear_decay: last is ", last,
          "; use a finite number, 0 or more");
  return [=](float sigma, uint64_t generation) {
    return std::lerp(sigma, last, std::min(1.F, static_cast<float>(generation) / generations));
  };
}

void ESOptions::validate() const {
  require(population != 1 && population <= kMaxPopulation, "ESOptions: population is ", population,
          "; use 2 to ", kMaxPopulation, ", or 0 for a size that suits the number of weights");
  require(std::isfinite(sigma) && sigma > 0, "ESOptions: sigma is ", sigma,
          "; use a finite number above 0");
  require(min_sigma >= 1e-30F && min_sigma <= sigma, "ESOptions: min_sigma is ", min_sigma,
          "; use 1e-30 up to sigma, which is ", sigma);
  columns.validate();

  const std::unique_ptr<Strategy> sample = strategy ? strategy() : nullptr;
  require(sample != nullptr, "ESOptions: strategy is empty; use openai_es() or another");
  const StrategyTraits traits = sample->traits();
  for (const auto& [name, members] : {std::pair{"population", population}, {"slice", slice}}) {
    require(!traits.mirrored || members % 2 == 0, "ESOptions: ", name, " is ", members, ", but ",
            traits.name, " draws mirrored pairs; use an even number");
  }
  require(!shaping || traits.shaping, "ESOptions: ", traits.name,
          " weighs the members by its own rule; leave shaping unset");
  require(bounds.lower.size() == bounds.upper.size(), "ESOptions: there are ", bounds.lower.size(),
          " lower bounds and ", bounds.upper.size(), " upper ones; give as many of each");
  for (size_t i = 0; i < bounds.lower.size(); ++i) {
    require(bounds.lower[i] < bounds.upper[i], "ESOptions: the bounds ", bounds.lower[i], " and ",
            bounds.upper[i],
            " leave no room; give the lower first, and freeze a weight that is fixed");
  }
  const bool is_bounded = !bounds.lower.empty();
  require(!is_bounded || !(traits.yields_gradient || traits.mirrored), "ESOptions: ", traits.name,
          " cannot keep to bounds, as it draws mirrored pairs or yields a gradient; use cma_es, "
          "sep_cma_es or snes");
  require(!is_bounded || rank == 0,
          "ESOptions: noise of a low rank cannot keep to bounds; use rank 0");
  require(windows > 0, "ESOptions: windows is 0; use 1 or more");
  require(windows == 1 || (traits.plain_noise && traits.mirrored && columns.keeps_all()),
          "ESOptions: an episode in windows needs mirrored pairs whose noise stays the same; use "
          "a strategy such as openai_es, and perturb all columns");
  if (traits.plain_noise) return;
  const auto refuse_if = [&](bool used, const char* setting) {
    require(!used, "ESOptions: ", traits.name, " shapes its own noise, which rules out ", setting,
            "; leave that unset, or use a strategy such as openai_es");
  };
  refuse_if(rank > 0, "a low rank");
  refuse_if(!columns.keeps_all(), "sampled columns");
  refuse_if(sampler && sampler->config().std != 1, "a sampler with a std other than 1");
}

}  // namespace dynet
