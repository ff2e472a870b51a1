#include "dynet_lite/builders/softmax.h"

#include <numeric>

#include "dynet_lite/builders/support.h"
#include "dynet_lite/devices/noise/user_engine.h"

namespace dynet {

StandardSoftmaxBuilder::StandardSoftmaxBuilder(unsigned rep_dim, unsigned num_classes,
                                               ParameterCollection& model, bool bias)
    : local_model_(model.add_subcollection("standard-softmax-builder")),
      weights_(local_model_.add_parameters({num_classes, rep_dim})) {
  if (bias) bias_ = detail::add_bias(local_model_, num_classes);
}

StandardSoftmaxBuilder::StandardSoftmaxBuilder(const Parameter& weights, const Parameter& bias)
    : weights_(weights), bias_(bias) {
  if (const ParameterCollection* root = weights.get_storage().owner) local_model_ = *root;
}

void StandardSoftmaxBuilder::new_graph(ComputationGraph& cg, bool update) {
  loaded_weights_ = detail::load(cg, weights_, update);
  if (bias_.p) loaded_bias_ = detail::load(cg, bias_, update);
}

Expression StandardSoftmaxBuilder::full_logits(const Expression& rep) {
  detail::require(detail::present(loaded_weights_),
                  "StandardSoftmaxBuilder: there is no graph yet; call new_graph first");
  return bias_.p ? affine_transform({loaded_bias_, loaded_weights_, rep}) : loaded_weights_ * rep;
}

Expression StandardSoftmaxBuilder::neg_log_softmax(const Expression& rep, unsigned label) {
  return pickneglogsoftmax(full_logits(rep), label);
}

Expression StandardSoftmaxBuilder::neg_log_softmax(const Expression& rep,
                                                   const std::vector<unsigned>& labels) {
  return pickneglogsoftmax(full_logits(rep), labels);
}

Expression StandardSoftmaxBuilder::full_log_distribution(const Expression& rep) {
  return log_softmax(full_logits(rep));
}

unsigned StandardSoftmaxBuilder::sample(const Expression& rep) {
  return detail::draw_from_logits(full_logits(rep));
}

unsigned detail::draw_from_logits(const Expression& logits) {
  require(logits.dim().size() == logits.dim().rows(), "sample: the scores are ", logits.dim(),
          "; sample for one vector at a time");
  const std::vector<float> probabilities = as_vector(softmax(logits).value());
  require<std::runtime_error>(
      std::accumulate(probabilities.begin(), probabilities.end(), 0.0) > 0,
      "sample: the scores hold NaN or +inf, or are all -inf, so they make no distribution; "
      "set_check_validity(true) finds the node that is the first to go wrong");
  double rest = rand01();
  // Rounding may leave some of `rest` over; it goes to the last class that can occur.
  unsigned drawn = 0;
  for (unsigned i = 0; i < probabilities.size() && rest >= 0; ++i) {
    if (probabilities[i] > 0) drawn = i;
    rest -= probabilities[i];
  }
  return drawn;
}

}  // namespace dynet
