#pragma once

#include <algorithm>
#include <vector>

#include <dynet/expr.h>

#include "images.h"

namespace examples {

// A whole minibatch is one expression.
inline dynet::Expression pixels_of(dynet::ComputationGraph& cg, const Batch& batch) {
  return input(cg, dynet::Dim({kPixels}, batch.size()), batch.pixels);
}

inline dynet::Expression cross_entropy(const dynet::Expression& scores, const Batch& batch) {
  return mean_batches(pickneglogsoftmax(scores, batch.labels));
}

// In percent. A net is any function from pixels to the scores of the classes.
template <class Net>
double accuracy(const Net& net, Images& test) {
  constexpr unsigned kBatchSize = 500;
  size_t right = 0;
  for (size_t first = 0; first < test.size(); first += kBatchSize) {
    const Batch& batch = test.slice(first, kBatchSize);
    dynet::ComputationGraph cg;
    const std::vector<float> scores = as_vector(net(pixels_of(cg, batch)).value());
    for (unsigned i = 0; i < batch.size(); ++i) {
      const float* own = &scores[i * kClasses];
      if (std::max_element(own, own + kClasses) == own + batch.labels[i]) ++right;
    }
  }
  return 100.0 * right / test.size();
}

}  // namespace examples
