#include "dynet_lite/nn/transformer.h"

#include "dynet_lite/nn/support.h"
#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/ops/attention.h"

namespace dynet::nn {

using namespace detail;

namespace {

Expression third(const Expression& all, unsigned which) { return add<PartOp>(all, which, 3U); }

unsigned projected_width(const std::string& name, unsigned width, unsigned heads) {
  require(heads > 0 && width % heads == 0, name, ": a width of ", width, " does not split into ",
          heads, " heads; use a divisor of it");
  return checked_size({3, width});
}

}  // namespace

MultiheadAttention::MultiheadAttention(ParameterCollection& model, const std::string& name,
                                       unsigned width, unsigned head_count,
                                       const MultiheadAttentionOptions& options)
    : Module(model, name),
      in_proj_weight(parameters.add_parameters({projected_width(name, width, head_count), width},
                                               options.weight_init.or_else(ParameterInitGlorot()),
                                               "in_proj_weight")),
      in_proj_bias(parameters.add_parameters({3 * width}, ParameterInitConst(0), "in_proj_bias")),
      out_proj(parameters, "out_proj", width, width,
               {.weight_init = options.weight_init, .bias_init = ParameterInitConst(0)}),
      heads(head_count),
      dropout(options.dropout),
      causal(options.causal) {}

Expression MultiheadAttention::operator()(const Expression& x, const Expression& mask) const {
  return (*this)(x, x, x, mask);
}

Expression MultiheadAttention::operator()(const Expression& queries, const Expression& keys,
                                          const Expression& values, const Expression& mask) const {
  const Expression xs[] = {queries, keys, values};
  return compose(Arguments(queries, "MultiheadAttention"), [&] {
    ComputationGraph& graph = *queries.pg;
    const auto is_query = [&](const Expression& x) {
      return &graph_of(x) == &graph && x.i == queries.i;
    };
    const bool is_self = is_query(keys) && is_query(values);
    const Expression all =
        is_self ? affine_by(in_proj_weight, in_proj_bias, queries) : Expression();
    Expression projected[3];
    for (unsigned i = 0; i < 3; ++i) {
      projected[i] = is_self
                         ? third(all, i)
                         : affine_transform({third(parameter(graph, in_proj_bias), i),
                                             third(parameter(graph, in_proj_weight), i), xs[i]});
    }
    return out_proj(
        attention(projected[0], projected[1], projected[2], {heads, causal, mask, dropout}));
  });
}

TransformerEncoderLayer::TransformerEncoderLayer(ParameterCollection& model,
                                                 const std::string& name, unsigned width,
                                                 unsigned heads, unsigned feedforward,
                                                 const TransformerOptions& options)
    : Module(model, name),
      self_attn(parameters, "self_attn", width, heads,
                {options.dropout, options.causal, options.weight_init}),
      linear1(parameters, "linear1", width, feedforward, {.weight_init = options.weight_init}),
      linear2(parameters, "linear2", feedforward, width, {.weight_init = options.weight_init}),
      norm1(parameters, "norm1", width, {.epsilon = options.epsilon}),
      norm2(parameters, "norm2", width, {.epsilon = options.epsilon}),
      dropout(options.dropout),
      activation(options.activation),
      norm_first(options.norm_first) {}

// It is not one composed op, so that errors and profiles name its parts.
Expression TransformerEncoderLayer::operator()(const Expression& x, const Expression& mask) const {
  const auto residual = [&](const Expression& in, const LayerNorm& norm, const auto& block) {
    return norm_first ? in + dropout(block(norm(in))) : norm(in + dropout(block(in)));
  };
  const Expression attended =
      residual(x, norm1, [&](const Expression& in) { return self_attn(in, mask); });
  return residual(attended, norm2,
                  [&](const Expression& in) { return linear2(dropout(activation(linear1(in)))); });
}

}  // namespace dynet::nn
