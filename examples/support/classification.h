#pragma once

#include <algorithm>
#include <vector>

#include <dynet/expr.h>

#include "images.h"

namespace examples {

/// The images of a batch as one expression: {kPixels}, with an example for each image.
inline dynet::Expression pixels_of(dynet::ComputationGraph& cg, const Batch& batch) {
  return input(cg, dynet::Dim({kPixels}, batch.size()), batch.pixels);
}

/// The mean cross-entropy, a scalar, of the logits {kClasses} of a batch.
inline dynet::Expression cross_entropy(const dynet::Expression& logits, const Batch& batch) {
  return mean_batches(pickneglogsoftmax(logits, batch.labels));
}

/// The accuracy in percent of `net`, any function from pixels {kPixels} to logits {kClasses}.
template <class Net>
double accuracy(const Net& net, Images& test) {
  constexpr unsigned kBatchSize = 500;
  size_t correct = 0;
  for (size_t first = 0; first < test.size(); first += kBatchSize) {
    const Batch& batch = test.slice(first, kBatchSize);
    dynet::ComputationGraph cg;
    const std::vector<float> logits = as_vector(net(pixels_of(cg, batch)).value());
    for (unsigned i = 0; i < batch.size(); ++i) {
      const float* own = &logits[i * kClasses];
      if (std::max_element(own, own + kClasses) == own + batch.labels[i]) ++correct;
    }
  }
  return 100.0 * correct / test.size();
}

}  // namespace examples
