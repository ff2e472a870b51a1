#include "dynet_lite/evolution/samplers/column_sampler.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/keyed_word.h"
#include "dynet_lite/evolution/samplers/global_random.h"
#include "dynet_lite/ops/all.h"

namespace dynet {
namespace {

using detail::keyed_word;
using detail::require;
using Scores = std::vector<std::pair<double, unsigned>>;

void check_weights(const char* op, Span<float> weights) {
  for (size_t i = 0; i < weights.size(); ++i) {
    require(std::isfinite(weights[i]) && weights[i] >= 0, op, ": weight ", i, " is ", weights[i],
            "; use a finite number, 0 or more");
  }
}

/// Scores an item by log(u) / weight (Efraimidis and Spirakis). The top scores are the sample.
void add_score(Scores& scores, unsigned item, float weight, uint64_t bits) {
  const double unit = static_cast<double>((bits >> 11) | 1) * 0x1p-53;
  if (weight > 0) scores.emplace_back(std::log(unit) / weight, item);
}

void keep_top(Scores& scores, size_t count) {
  if (count >= scores.size()) return;
  std::nth_element(scores.begin(), scores.begin() + count, scores.end(), std::greater<>());
  scores.resize(count);
}

}  // namespace

std::vector<unsigned> WeightedSamplingWithoutReplacement(Span<float> weights, size_t count) {
  check_weights("WeightedSamplingWithoutReplacement", weights);
  require(count <= weights.size(), "WeightedSamplingWithoutReplacement: cannot draw ", count,
          " of ", weights.size(), " items");
  Scores scores;
  for (unsigned i = 0; i < weights.size(); ++i) add_score(scores, i, weights[i], GlobalRandom()());
  keep_top(scores, count);
  std::sort(scores.begin(), scores.end(), std::greater<>());
  std::vector<unsigned> items;
  items.reserve(scores.size());
  for (const auto& score : scores) items.push_back(score.second);
  return items;
}

void ColumnFractions::validate() const {
  for (const auto& [name, fraction] :
       {std::pair{"by_run", by_run}, {"by_step", by_step}, {"by_example", by_example}}) {
    require(fraction > 0 && fraction <= 1, "columns: ", name, " is ", fraction,
            "; use a fraction above 0 and up to 1");
  }
}

ColumnSampler::ColumnSampler(unsigned columns, const ColumnFractions& fractions,
                             std::vector<float> weights, uint64_t seed)
    : columns_(columns), fractions_(fractions), weights_(std::move(weights)), seed_(seed) {
  fractions.validate();
  if (weights_.empty()) weights_.assign(columns, 1.F);
  require(weights_.size() == columns, "ColumnSampler: ", weights_.size(), " weights for ", columns,
          " columns; give one a column, or none");
  check_weights("ColumnSampler", weights_);
  require(std::any_of(weights_.begin(), weights_.end(), [](float weight) { return weight > 0; }),
          "ColumnSampler: no column can be drawn; give at least one a weight above 0");
  start_run(0);
}

void ColumnSampler::start_run(uint64_t run) {
  std::vector<unsigned> all(columns_);
  std::iota(all.begin(), all.end(), 0U);
  run_key_ = keyed_word(seed_, run);
  draw(all, fractions_.by_run, run_key_, run_set_);
  step_set_.clear();
}

const std::vector<unsigned>& ColumnSampler::step_set(uint64_t step) {
  if (step_set_.empty() || step != step_) {
    step_ = step;
    draw(run_set_, fractions_.by_step, keyed_word(run_key_, step), step_set_);
  }
  return step_set_;
}

const std::vector<unsigned>& ColumnSampler::example_set(uint64_t step, uint64_t example) {
  const uint64_t key = keyed_word(keyed_word(run_key_, step), example);
  draw(step_set(step), fractions_.by_example, key, example_set_);
  return example_set_;
}

void ColumnSampler::draw(const std::vector<unsigned>& parent, double fraction, uint64_t key,
                         std::vector<unsigned>& chosen) {
  // The margin lets 0.29 of 100 be 29, though the product rounds to just below.
  const double share = fraction * parent.size();
  const double margin = std::min(1e-7 * share, 0.01);
  const size_t count = std::max<size_t>(1, static_cast<size_t>(share + margin));
  chosen.clear();
  if (count >= parent.size()) {
    std::copy_if(parent.begin(), parent.end(), std::back_inserter(chosen),
                 [&](unsigned column) { return weights_[column] > 0; });
    return;
  }
  scores_.clear();
  // Inverted, so that a column's bits are not also the key of a scope within this one.
  for (const unsigned column : parent) {
    add_score(scores_, column, weights_[column], keyed_word(~key, column));
  }
  keep_top(scores_, count);
  for (const auto& score : scores_) chosen.push_back(score.second);
  std::sort(chosen.begin(), chosen.end());
}

Expression feature_dropout(const Expression& x, ColumnSampler& sampler, uint64_t step) {
  const Dim dim = x.dim();
  const unsigned features = sampler.columns();
  require(dim.rows() == features, "feature_dropout: x ", dim, " does not have the ", features,
          " features of the sampler; make the sampler with ", dim.rows());
  std::vector<float> mask(size_t{features} * dim.bd);
  for (size_t example = 0; example < dim.bd; ++example) {
    const std::vector<unsigned>& kept = sampler.example_set(step, example);
    const float scale = static_cast<float>(features) / kept.size();
    for (const unsigned feature : kept) mask[example * features + feature] = scale;
  }
  return cmult(x, input(*x.pg, Dim({features}, dim.bd), mask, x.device()));
}

}  // namespace dynet
