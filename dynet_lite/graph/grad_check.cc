#include "dynet_lite/graph/grad_check.h"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <limits>
#include <numeric>

#include "dynet_lite/devices/util/scope_exit.h"
#include "dynet_lite/graph/building.h"

namespace dynet {

using namespace detail;

namespace {

/// The sources of the random nodes below `end` that take a new key at each forward.
std::vector<DrawOp::Source*> fresh_draws(const Tape& tape, NodeId end) {
  std::vector<DrawOp::Source*> sources;
  for (NodeId node = 0; node < end; ++node) {
    if (tape.op(node).kind != Op::Kind::kLeaf || tape.op(node).type != DType::kDraw) continue;
    auto* source = static_cast<DrawOp::Source*>(const_cast<void*>(tape.node(node).source));
    if (!source->keeps_key) sources.push_back(source);
  }
  return sources;
}

/// One weight, which is put back when this goes.
class Weight {
 public:
  Weight(ParameterStorageBase& parameter, size_t index)
      : parameter_(parameter), address_(parameter.whole_values().v + index) {
    parameter.device->copy(&stored_, address_, sizeof stored_);
  }
  Weight(const Weight&) = delete;
  Weight& operator=(const Weight&) = delete;
  ~Weight() { parameter_.device->copy(address_, &stored_, sizeof stored_); }

  /// Sets it `step` from where it was, or that share of its size if that is more. Returns how far.
  double move(float step) {
    const float decay = parameter_.pending_decay;
    const float moved = stored_ + step * std::max(1 / decay, std::abs(stored_));
    parameter_.device->copy(address_, &moved, sizeof moved);
    return (double{moved} - stored_) * decay;
  }

 private:
  ParameterStorageBase& parameter_;
  float* address_;
  float stored_ = 0;
};

class Checker {
 public:
  Checker(const Expression& loss, int verbosity)
      : loss_(loss), verbosity_(verbosity), unmoved_(compute_loss()) {}

  bool check(ParameterStorageBase& parameter) const {
    const LookupParameterStorage* table = parameter.table;
    const std::vector<float> gradient = as_vector(parameter.whole_gradient());
    if (table == nullptr || table->all_updated)
      return check(parameter, gradient, 0, gradient.size());
    bool passed = true;
    for (const size_t row : table->non_zero_grads)
      passed &= check(parameter, gradient, row * table->dim.size(), table->dim.size());
    return passed;
  }

 private:
  /// The differences on each side of a weight, and how far rounding may have moved them.
  struct Slopes {
    double middle() const { return (left + right) / 2; }
    bool reach(double low, double high, double gradient) const {
      const double slack = 0.01 * std::abs(gradient) + rounding;
      return std::isfinite(gradient + low + high) && low - slack <= gradient &&
             gradient <= high + slack;
    }

    double left, right, rounding;
  };

  double compute_loss() const {
    const std::vector<float> losses = as_vector(loss_.pg->forward(loss_));
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  }

  Slopes measure(Weight& weight, float step) const {
    const double back = weight.move(-step);
    const double left = (compute_loss() - unmoved_) / back;
    const double ahead = weight.move(step);
    const double right = (compute_loss() - unmoved_) / ahead;
    return {left, right, 2 * std::numeric_limits<float>::epsilon() * std::abs(unmoved_) / ahead};
  }

  bool check(ParameterStorageBase& parameter, const std::vector<float>& gradient, size_t first,
             size_t count) const {
    bool passed = true;
    for (size_t i = first; i < first + count; ++i) {
      Weight weight(parameter, i);
      // A kink spoils the difference on one side only, so either side will do.
      const Slopes near = measure(weight, 1e-3F);
      bool agrees =
          near.reach(std::min(near.left, near.right), std::max(near.left, near.right), gradient[i]);
      if (!agrees) {
        // A loss whose terms cancel has more rounding than its size shows. A long step has less.
        Slopes far = measure(weight, 2e-2F);
        far.rounding += 1e-5;
        agrees = far.reach(far.middle(), far.middle(), gradient[i]);
      }
      if (verbosity_ > (agrees ? 1 : 0)) {
        std::cerr << join(parameter.name, '[', i, "]: gradient ", gradient[i], ", difference ",
                          near.middle(), agrees ? "\n" : "  *** disagree\n");
      }
      passed &= agrees;
    }
    return passed;
  }

  const Expression& loss_;
  int verbosity_;
  double unmoved_;
};

}  // namespace

bool check_grad(ParameterCollection& model, const Expression& loss, int verbosity) {
  Workspace& workspace = graph_of(loss).workspace();
  Interpreter& interpreter = workspace.interpreter();
  require(workspace.settings.perturbation == nullptr,
          "check_grad: the graph has a population; use a graph without one");
  interpreter.evaluate(loss.i);
  in_op("check_grad", [&] { interpreter.check_scalar(loss.i, "loss"); });
  const NodeId last = interpreter.evaluator().evaluated() - 1;
  const std::vector<DrawOp::Source*> draws = fresh_draws(workspace.tape, last + 1);
  for (DrawOp::Source* source : draws) source->keeps_key = true;
  const ScopeExit release_keys([&] {
    for (DrawOp::Source* source : draws) source->keeps_key = false;
  });
  const Checker checker(loss, verbosity);
  model.reset_gradient();
  loss.pg->backward(loss);
  bool passed = true;
  for (const auto& parameter : model.get_storage().all_params) {
    if (parameter->updated) passed &= checker.check(*parameter);
  }
  interpreter.invalidate();
  interpreter.evaluate(last);
  if (verbosity > 0) std::cerr << "GRADIENT CHECK " << (passed ? "PASSED" : "FAILED") << '\n';
  return passed;
}

}  // namespace dynet
