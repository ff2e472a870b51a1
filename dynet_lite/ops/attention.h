#pragma once

// Products of stacks of matrices, and attention.

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// The product of each matrix of a {m,k,...} with the matching one of b {k,n,...}, as {m,n,...}.
/// The later axes broadcast.
Expression matmul(const Expression& a, const Expression& b);

/// How `attention` weighs its keys.
struct AttentionOptions {
  /// The features are cut into this many equal parts, which attend apart.
  unsigned heads = 1;
  /// Whether a query sees no later key. The last query stands at the last key.
  bool causal = false;
  /// If it is set, it is added to the scores {keys,queries,heads}, and broadcasts. Minus infinity
  /// hides a key, and a query that sees none gives zeros.
  Expression mask{};
  /// The probability of dropping a weight.
  float dropout = 0;
};

/// Scaled dot-product attention. The queries are {features,queries}, the keys {features,keys} and
/// the values {outputs,keys}. The result is {outputs,queries}.
Expression attention(const Expression& queries, const Expression& keys, const Expression& values,
                     const AttentionOptions& options = {});

}  // namespace dynet
