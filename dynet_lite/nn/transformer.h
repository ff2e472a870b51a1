#pragma once

#include "dynet_lite/nn/linear.h"
#include "dynet_lite/nn/norm.h"
#include "dynet_lite/ops/elementwise.h"

namespace dynet::nn {

/// The settings of a MultiheadAttention.
struct MultiheadAttentionOptions {
  /// The probability of dropping an attention weight.
  float dropout = 0;
  /// Whether a query sees no later key.
  bool causal = false;
  /// By default the input projections are Glorot's, and the output's is that of a Linear.
  detail::Initializer weight_init{};
};

/// Attention between projections of its arguments, in several heads.
struct MultiheadAttention : Module {
  /// Adds "in_proj_weight" {3 * width,width}, "in_proj_bias", and the Linear "out_proj".
  MultiheadAttention(ParameterCollection& model, const std::string& name, unsigned width,
                     unsigned head_count, const MultiheadAttentionOptions& options = {});
  /// Self-attention over x {width,positions}. A mask is added to the scores {keys,queries,heads}.
  Expression operator()(const Expression& x, const Expression& mask = {}) const;
  /// Attention of {width,queries} over keys and values {width,keys}, as {width,queries}.
  Expression operator()(const Expression& queries, const Expression& keys, const Expression& values,
                        const Expression& mask = {}) const;

  Parameter in_proj_weight, in_proj_bias;
  Linear out_proj;
  unsigned heads;
  float dropout;
  bool causal;
};

/// The settings of a TransformerEncoderLayer.
struct TransformerOptions {
  /// The probability of each of its four dropouts.
  float dropout = 0.1F;
  /// Between the two linear layers, such as `gelu`.
  Expression (*activation)(const Expression&) = rectify;
  /// Whether it normalises before each block, rather than after each sum.
  bool norm_first = false;
  /// Whether a position sees no later one.
  bool causal = false;
  /// Of the layer norms.
  float epsilon = 1e-5F;
  /// For all of its matrices.
  detail::Initializer weight_init{};
};

/// Self-attention and then a net of two layers, each with a residual connection and a layer norm.
struct TransformerEncoderLayer : Module {
  /// Adds "self_attn", "linear1", "linear2", "norm1" and "norm2".
  TransformerEncoderLayer(ParameterCollection& model, const std::string& name, unsigned width,
                          unsigned heads, unsigned feedforward,
                          const TransformerOptions& options = {});
  /// Maps x {width,positions} to that shape. A mask is added to the scores {keys,queries,heads}.
  Expression operator()(const Expression& x, const Expression& mask = {}) const;

  MultiheadAttention self_attn;
  Linear linear1, linear2;
  LayerNorm norm1, norm2;
  Dropout dropout;
  Expression (*activation)(const Expression&);
  bool norm_first;
};

}  // namespace dynet::nn
