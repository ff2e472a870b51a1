#pragma once

#include <cmath>
#include <limits>
#include <ostream>
#include <vector>

#include <gtest/gtest.h>

#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/es.h"
#include "dynet_lite/train/trainers.h"

namespace dynet::test {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

struct NamedStrategy {
  const char* name;
  StrategyFactory make;
};

inline std::ostream& operator<<(std::ostream& out, const NamedStrategy& strategy) {
  return out << strategy.name;
}

inline std::vector<NamedStrategy> all_strategies() {
  return {{"openai_es", openai_es()},
          {"unpaired_openai_es", openai_es({.mirrored = false})},
          {"pgpe", pgpe()},
          {"ars", ars()},
          {"guided_es", guided_es()},
          {"snes", snes()},
          {"sep_cma_es", sep_cma_es()},
          {"cma_es", cma_es()}};
}

/// A suite whose tests run under every strategy.
class EachStrategy : public testing::TestWithParam<NamedStrategy> {
 protected:
  static ESOptions options(unsigned population = 16) {
    return {.population = population, .sigma = 0.1F, .strategy = GetParam().make, .seed = 7};
  }
};

/// The flat vector that an ESTrainer searches, of weights or of their gradient.
inline std::vector<float> flatten(const ParameterCollection& model,
                                  Tensor (ParameterStorageBase::*part)() const) {
  std::vector<float> flat;
  const auto append = [&](const auto& list) {
    for (const auto& storage : list) {
      const std::vector<float> values = as_vector(((*storage).*part)());
      if (storage->updated) flat.insert(flat.end(), values.begin(), values.end());
    }
  };
  append(model.parameters_list());
  append(model.lookup_parameters_list());
  return flat;
}

inline std::vector<float> weights_of(const ParameterCollection& model) {
  return flatten(model, &ParameterStorageBase::whole_values);
}

inline std::vector<float> gradient_of(const ParameterCollection& model) {
  return flatten(model, &ParameterStorageBase::whole_gradient);
}

inline double sphere(const std::vector<float>& x) {
  double sum = 0;
  for (const double value : x) sum += value * value;
  return sum;
}

/// Two layers and a table, of odd sizes, with the same weights every time.
struct Network {
  static constexpr unsigned kInputs = 5, kHidden = 7, kOutputs = 3;

  Network() {
    float phase = 0;
    for (const auto& storage : model.get_storage().all_params) {
      std::vector<float> weights(storage->size());
      for (float& weight : weights) weight = 0.5F * std::sin(phase += 1.7F);
      TensorTools::set_elements(storage->whole_values(), weights);
    }
  }

  Expression operator()(ComputationGraph& cg, const Expression& x) const {
    const Expression hidden = tanh(parameter(cg, first) * x + parameter(cg, bias));
    return parameter(cg, second) * hidden;
  }

  Expression loss(ComputationGraph& cg) const {
    const Expression targets = input(cg, Dim({kOutputs}, 2), {1, 0, -1, 0.5F, 1, 0});
    return squared_distance((*this)(cg, lookup(cg, table, std::vector<unsigned>{1, 3})), targets);
  }

  ParameterCollection model;
  Parameter first = model.add_parameters({kHidden, kInputs});
  Parameter bias = model.add_parameters({kHidden});
  Parameter second = model.add_parameters({kOutputs, kHidden});
  LookupParameter table = model.add_lookup_parameters(4, {kInputs});
};

inline auto loss_of(const Network& network) {
  return [&network](ComputationGraph& cg) { return network.loss(cg); };
}

/// Episodes of different lengths, in which the outputs should stay near 0.
inline auto episodes_of(const Network& network) {
  return [&network](Rollout& rollout) {
    const MemberInput x = rollout.normalized_input({Network::kInputs});
    const Expression y = dropout(network(rollout.graph(), x.expression), 0.2F);
    for (unsigned step = 0; rollout.any_running(); ++step) {
      for (size_t i = 0; i < rollout.size(); ++i) {
        for (unsigned j = 0; j < x.size; ++j) {
          x[i][j] = j + std::sin(step + j + rollout.seed() % 7 + rollout.reward(i));
        }
      }
      const MemberValues outputs = rollout.forward(y);
      for (size_t i = 0; i < rollout.size(); ++i) {
        if (!rollout.running(i)) continue;
        rollout.reward(i) -= std::abs(outputs[i][0]) + std::abs(outputs[i][2]);
        if (step == 2 + (rollout.first() + i) / 2 % 3) rollout.finish(i);
      }
    }
  };
}

class ThreadCount {
 public:
  explicit ThreadCount(unsigned count) { detail::set_thread_count(count); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() { detail::set_thread_count(0); }
};

}  // namespace dynet::test
