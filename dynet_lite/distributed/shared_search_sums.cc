// How ranks learn from a population.

#include <algorithm>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/distributed/shared_search.h"
#include "dynet_lite/evolution/search.h"
#include "dynet_lite/train/data_parallel.h"
#include "dynet_lite/train/rank_random.h"

namespace dynet::detail {

void SharedSearch::learn(Step step, FunctionRef<void()> update) {
  if (job_->rank() == 0 || !es_.traits_.yields_gradient) return update();
  // Every rank finds the whole estimate. Where gradients will be summed, only rank 0 keeps it.
  const Trainer* trainer = step == Step::kUpdate ? es_.trainer_.lock().get() : nullptr;
  const std::vector<Segment>& segments = es_.search_->space().segments();
  summed_.clear();
  for (size_t i = 0; i < segments.size(); ++i) {
    if (!learns(i) || !will_sum_gradient(trainer, *segments[i].storage)) continue;
    summed_.push_back(i);
    stash_gradient(i, before_update_);
  }
  update();
  for (const size_t i : summed_) {
    const ParameterStorageBase& parameter = *segments[i].storage;
    parameter.device->copy(parameter.whole_gradient().v, before_update_[i].data(),
                           before_update_[i].bytes());
  }
}

void SharedSearch::add_to_gradient(Span<float> factors, FunctionRef<void(Span<float>)> add) {
  if (exchange_ == mpi::Exchange::kFitness) return add(factors);
  // What the gradient holds already must stay out of the sum.
  const std::vector<Segment>& segments = es_.search_->space().segments();
  before_sum_.resize(segments.size());
  stretches_.clear();
  for (size_t i = 0; i < segments.size(); ++i) {
    const ParameterStorageBase& parameter = *segments[i].storage;
    if (learns(i))
      stretches_.push_back({parameter.device, parameter.whole_gradient().v, parameter.size()});
    if (learns(i) && parameter.has_grad()) {
      stash_gradient(i, before_sum_);
      parameter.device->fill(parameter.whole_gradient().v, parameter.size(), 0);
    } else {
      before_sum_[i] = Buffer();
    }
  }
  add(own_factors(factors, factors_));
  job_->all_reduce(stretches_, Reduction::kSum);
  for (size_t i = 0; i < segments.size(); ++i) {
    Tensor gradient = segments[i].storage->whole_gradient();
    Tensor earlier = gradient;
    earlier.v = before_sum_[i].floats();
    if (earlier.v != nullptr) TensorTools::accumulate(gradient, earlier);
  }
}

void SharedSearch::sum_noise(Span<float> factors, float* sum, Span<float> square_factors,
                             float* square_sum, FunctionRef<void(Span<float>, Span<float>)> add) {
  if (exchange_ == mpi::Exchange::kFitness) return add(factors, square_factors);
  add(own_factors(factors, factors_), own_factors(square_factors, square_factors_));
  const size_t weights = es_.search_->space().size();
  job_->all_reduce({{&host_device(), sum, weights}, {&host_device(), square_sum, weights}},
                   Reduction::kSum);
}

void SharedSearch::join_guide(float* gradient) {
  if (uses_rank_random())
    job_->all_reduce({{&host_device(), gradient, es_.search_->space().size()}}, Reduction::kSum);
}

Span<float> SharedSearch::own_factors(Span<float> factors, std::vector<float>& own) const {
  const IndexRange directions = job_->share(factors.size(), job_->rank());
  own.assign(factors.size(), 0.F);
  std::copy_n(factors.data() + directions.begin, directions.size(), own.data() + directions.begin);
  return own;
}

bool SharedSearch::learns(size_t segment) const {
  return es_.search_->reads().learns(segment) != SearchReads::Learns::kNothing;
}

void SharedSearch::stash_gradient(size_t segment, Stash& stash) const {
  const ParameterStorageBase& parameter = *es_.search_->space().segments()[segment].storage;
  const size_t bytes = parameter.size() * sizeof(float);
  if (stash.size() <= segment) stash.resize(segment + 1);
  if (stash[segment].bytes() != bytes) stash[segment] = Buffer(*parameter.device, bytes);
  parameter.device->copy(stash[segment].data(), parameter.whole_gradient().v, bytes);
}

}  // namespace dynet::detail
