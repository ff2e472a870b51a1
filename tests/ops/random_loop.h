#pragma once

// Seeded random loops, each of which can be built as a scan or unrolled.

#include <random>
#include <vector>

#include "dynet_lite/devices/util/keyed_word.h"
#include "dynet_lite/ops.h"
#include "dynet_lite/scan.h"
#include "ops/cases.h"

namespace dynet::test {

class RandomLoop {
 public:
  enum class Way { kScan, kUnrolled };

  RandomLoop(unsigned seed, unsigned rows, unsigned batch)
      : seed_(seed), rows_(rows), batch_(batch), steps_(1 + seed % 6) {
    for (int i = 0; i < 2; ++i) {
      weights_.push_back(model.add_parameters({rows, rows}));
      biases_.push_back(model.add_parameters({rows}));
    }
    sequence_ = model.add_parameters({rows, steps_});
    table_ = model.add_lookup_parameters(steps_, {rows});
  }

  /// A scalar that depends on the last state and on every output.
  Expression loss(ComputationGraph& cg, Way way) const {
    const Dim dim({rows_}, batch_);
    const Expression data = input(cg, dim, random_numbers(dim.size(), seed_));
    const State initial = {data + parameter(cg, biases_[0]), parameter(cg, biases_[1]), data};
    const ScanResult result = way == Way::kScan ? as_scan(initial) : unrolled(initial);
    std::vector<Expression> terms;
    for (const State* part : {&result.last, &result.outputs}) {
      for (const Expression& x : *part) {
        const Dim each = x.dim().single_batch();
        const Expression factors = input(cg, each, random_numbers(each.size(), terms.size()));
        terms.push_back(mean_batches(sum_elems(cmult(tanh(x), factors))));
      }
    }
    return sum(terms);
  }

  ParameterCollection model;

 private:
  /// What a step has besides its state.
  struct Given {
    Expression index, part;
    NoiseSeed noise;
  };
  struct Made {
    State next;
    Expression output, done;
  };

  bool stops() const { return seed_ % 3 == 0; }

  Made step(const State& state, const Given& given) const {
    ComputationGraph& cg = *state[0].pg;
    std::mt19937 random(seed_);
    State pool = {given.part, state[0], state[1], state[2]};
    const auto any = [&] { return pool[random() % pool.size()]; };
    for (unsigned i = 0; i < 4 + seed_ % 5; ++i) {
      const Expression a = any();
      const Expression b = any();
      const Expression w = parameter(cg, weights_[random() % 2]);
      const Expression bias = parameter(cg, biases_[random() % 2]);
      const NoiseSeed own(given.noise.seed, i);
      switch (random() % 10) {
        case 0:
          pool.push_back(tanh(w * a));
          break;
        case 1:
          pool.push_back(tanh(affine_transform({bias, w, a, w, b})));
          break;
        case 2:
          pool.push_back(cmult(logistic(a), b) + square(bias));
          break;
        case 3:
          pool.push_back(noise(a - state[0], 0.2F, own));
          break;
        case 4:
          pool.push_back(dropout(a - state[0], 0.3F, own) - b * 0.5F);
          break;
        case 5:
          pool.push_back(concatenate({pick_range(a, 1, rows_), pick(b, 0U)}));
          break;
        case 6:
          pool.push_back(cmult(softmax(a), sin(b)) - mean_elems(a));
          break;
        case 7:
          pool.push_back(a + lookup(cg, table_, given.index));
          break;
        case 8:
          pool.push_back(log_softmax(transpose(w) * a) * 0.2F);
          break;
        default:
          pool.push_back(cos(a + to_float(given.index)));
      }
    }
    // The last state is an earlier one, unchanged.
    return {{pool.back(), any(), state[0]}, any(), pick(state[2], 0U) > 0.3F};
  }

  ScanResult as_scan(const State& initial) const {
    return scan(steps_, initial, [&](const State& state, ScanStep& at) {
      const Expression part = at.input(parameter(*state[0].pg, sequence_));
      const Made made = step(state, {at.index(), part, NoiseSeed(seed_)});
      at.output(made.output);
      if (stops()) at.stop_if(made.done);
      return made.next;
    });
  }

  ScanResult unrolled(State state) const {
    ComputationGraph& cg = *state[0].pg;
    Expression running = ones(cg, {1});
    std::vector<Expression> outputs;
    for (unsigned t = 0; t < steps_; ++t) {
      const Expression part = pick(parameter(cg, sequence_), t, 1);
      const Made made =
          step(state, {index_input(cg, t), part, NoiseSeed(detail::keyed_word(seed_, t))});
      for (size_t i = 0; i < state.size(); ++i) state[i] = where(running, made.next[i], state[i]);
      outputs.push_back(where(running, made.output, 0.F));
      if (stops()) running = cmult(running, 1.F - made.done);
    }
    return {state, {concatenate_cols(outputs)}};
  }

  const unsigned seed_, rows_, batch_, steps_;
  std::vector<Parameter> weights_, biases_;
  Parameter sequence_;
  LookupParameter table_;
};

}  // namespace dynet::test
