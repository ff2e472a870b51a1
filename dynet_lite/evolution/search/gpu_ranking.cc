#include "dynet_lite/evolution/search/gpu_ranking.h"

#include <numeric>

namespace dynet::detail {

GpuRanking::GpuRanking(Device& gpu, size_t members, const FitnessShaping& shaping)
    : gpu_(gpu),
      on_host_(members),
      totals_(gpu, (members + 1) * sizeof(double)),
      fitness_(gpu, members * sizeof(float)),
      advantages_(gpu, members / 2 * sizeof(float)) {
  std::vector<float> utilities(members);
  shaping(std::vector<double>(members), utilities.data());
  std::vector<double> totals(members + 1);
  std::inclusive_scan(utilities.begin(), utilities.end(), totals.begin() + 1, std::plus(), 0.0);
  gpu.copy(totals_.data(), totals.data(), totals_.bytes());
}

const float* GpuRanking::advantages(bool lower_is_better, float scale) {
  const auto* totals = static_cast<const double*>(totals_.data());
  gpu_.prefetch(fitness(), on_host_.size());
  gpu_.rank_pairs({fitness(), on_host_.size() / 2, lower_is_better, totals, scale},
                  advantages_.floats());
  return advantages_.floats();
}

void GpuRanking::read_fitness(std::vector<double>& fitness) {
  gpu_.copy(on_host_.data(), fitness_.data(), fitness_.bytes());
  fitness.assign(on_host_.begin(), on_host_.end());
}

}  // namespace dynet::detail
