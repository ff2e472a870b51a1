#include "dynet_lite/builders/layered_rnn.h"

#include <utility>

#include "dynet_lite/builders/support.h"
#include "dynet_lite/nodes/random.h"

namespace dynet::detail {

LayeredRNNBuilder::LayeredRNNBuilder(Cells cells, unsigned layer_count, unsigned inputs,
                                     unsigned outputs, ParameterCollection& model,
                                     const std::string& name)
    : input_dim(inputs), hid(outputs), has_cells_(cells == Cells::kYes) {
  layers = layer_count;
  require(layers > 0 && outputs > 0, name, ": cannot have ", layers, " layers and ", outputs,
          " outputs; give at least 1 of each");
  checked_size(name.c_str(), {outputs, outputs});
  local_model = model.add_subcollection(name);
}

void LayeredRNNBuilder::add_gate(unsigned inputs, unsigned rows, std::vector<Parameter>& layer) {
  layer.push_back(local_model.add_parameters({rows, inputs}));
  layer.push_back(local_model.add_parameters({rows, hid}));
  layer.push_back(add_bias(local_model, rows));
}

const std::vector<Expression>& LayeredRNNBuilder::hidden_at(RNNPointer i) const {
  require(i >= -1 && i <= last_step(), "RNNBuilder: there is no step ", i, " in a sequence of ",
          h.size());
  return i < 0 ? h0 : h[i];
}

LayeredRNNBuilder::State LayeredRNNBuilder::state_at(RNNPointer i, unsigned layer) const {
  const std::vector<Expression>& hidden = hidden_at(i);
  if (hidden.empty()) return {};
  if (!has_cells_) return {hidden[layer], {}};
  return {hidden[layer], i < 0 ? c0[layer] : c[i][layer]};
}

Expression LayeredRNNBuilder::back() const {
  const std::vector<Expression>& hidden = hidden_at(cur);
  require(!hidden.empty(), "back: there is no output yet; add an input or give an initial state");
  return hidden.back();
}

std::vector<Expression> LayeredRNNBuilder::get_s(RNNPointer i) const {
  const std::vector<Expression>& hidden = hidden_at(i);
  if (!has_cells_) return hidden;
  std::vector<Expression> state = i < 0 ? c0 : c[i];
  state.insert(state.end(), hidden.begin(), hidden.end());
  return state;
}

void LayeredRNNBuilder::copy(const RNNBuilder& source) {
  const LayeredRNNBuilder& other = same_kind(*this, source);
  require_same_shapes(params, other.params);
  params = other.params;
}

void LayeredRNNBuilder::set_dropout(float d, float d_h) {
  checked_dropout_rate(d);
  dropout_rate_h = checked_dropout_rate(d_h);
  dropout_rate = d;
  dropout_masks_valid = false;
}

ComputationGraph& LayeredRNNBuilder::graph(const char* function) const {
  require(!param_vars.empty(), function, ": there is no graph yet; call new_graph first");
  return graph_of(param_vars.front().front(), function);
}

void LayeredRNNBuilder::draw_mask_keys(bool follow_batch) {
  ComputationGraph& cg = graph("set_dropout_masks");
  const float rates[] = {dropout_rate, dropout_rate_h, dropout_rate_c};
  masks.resize(layers);
  mask_keys_.resize(layers);
  for (unsigned layer = 0; layer < layers; ++layer) {
    masks[layer].clear();
    mask_keys_[layer].resize(dropout_rate_c > 0 ? kCellMask + 1 : kCellMask);
    for (size_t mask = 0; mask < mask_keys_[layer].size(); ++mask) {
      const auto draw = [&] { return add_draw(cg, dropout_mask(cg, rates[mask])); };
      mask_keys_[layer][mask] = compose(cg, draw, "dropout_mask");
    }
  }
  dropout_masks_valid = true;
  masks_follow_batch_ = follow_batch;
}

void LayeredRNNBuilder::make_masks(unsigned layer, const Expression& like) {
  masks[layer].clear();
  for (size_t mask = 0; mask < mask_keys_[layer].size(); ++mask) {
    const unsigned rows = mask == kInputMask ? params[layer].front().dim().cols() : hid;
    masks[layer].push_back(
        add<ColumnNoiseOp>(Arguments({like, mask_keys_[layer][mask]}, "dropout_mask"), rows));
  }
}

void LayeredRNNBuilder::set_dropout_masks(unsigned batch_size) {
  ComputationGraph& cg = graph("set_dropout_masks");
  const Expression like = zeros(cg, Dim({1}, batch_size), param_vars[0][0].device());
  draw_mask_keys(/*follow_batch=*/false);
  for (unsigned layer = 0; layer < layers; ++layer) make_masks(layer, like);
}

void LayeredRNNBuilder::fit_masks(unsigned layer, const Expression& x, const State& previous) {
  // A revert, or the end of a scan, may have taken the keys away.
  if (!dropout_masks_valid || mask_keys_[layer].front().is_stale())
    draw_mask_keys(/*follow_batch=*/true);
  if (!masks_follow_batch_) return;
  const Expression* widest = &x;
  for (const Expression* state : {&previous.h, &previous.c}) {
    if (present(*state) && state->dim().bd > widest->dim().bd) widest = state;
  }
  const std::vector<Expression>& own = masks[layer];
  if (own.empty() || own.front().is_stale() || own.front().dim().bd != widest->dim().bd) {
    make_masks(layer, *widest);
  }
}

Expression LayeredRNNBuilder::masked(unsigned layer, Mask mask, const Expression& x) const {
  const float rates[] = {dropout_rate, dropout_rate_h, dropout_rate_c};
  return present(x) && rates[mask] > 0 ? cmult(x, masks[layer].at(mask)) : x;
}

void LayeredRNNBuilder::start_new_sequence_impl(const std::vector<Expression>& h_0) {
  reset_states(h_0, num_h0_components());
  dropout_masks_valid = false;
  masks_follow_batch_ = false;
}

template <class NextState>
Expression LayeredRNNBuilder::append_step(const NextState& next_state) {
  std::vector<Expression> hidden = new_entry();
  std::vector<Expression> cells = has_cells_ ? new_entry() : std::vector<Expression>();
  for (unsigned layer = 0; layer < layers; ++layer) {
    const State state = next_state(layer);
    hidden.push_back(state.h);
    if (has_cells_) cells.push_back(state.c);
  }
  h.push_back(std::move(hidden));
  if (has_cells_) c.push_back(std::move(cells));
  return h.back().back();
}

Expression LayeredRNNBuilder::add_input_impl(int prev, const Expression& x) {
  graph_of(x, "add_input");
  require(x.dim().rows() == input_dim, "add_input: the input ", x.dim(),
          " does not fit the builder; give it ", input_dim, " rows");
  Expression below = x;
  const bool had_masks = dropout_masks_valid;
  try {
    return append_step([&](unsigned layer) {
      const State previous = state_at(prev, layer);
      if (uses_masks()) fit_masks(layer, below, previous);
      const State state = step(layer, below, previous);
      below = state.h;
      return state;
    });
  } catch (...) {
    dropout_masks_valid = had_masks;
    throw;
  }
}

Expression LayeredRNNBuilder::or_zeros(const Expression& x, const Expression& like) const {
  if (present(x) || !has_cells_) return x;
  const Expression one = zeros(graph("RNNBuilder"), like.dim().single_batch(), like.device());
  return with_batch(one, like);
}

Expression LayeredRNNBuilder::set_h_impl(int prev, const std::vector<Expression>& h_new) {
  require(h_new.size() == layers, "set_h: got ", h_new.size(), " expressions; give ", layers,
          ", one for each layer");
  return append_step([&](unsigned layer) {
    return State{h_new[layer], or_zeros(state_at(prev, layer).c, h_new[layer])};
  });
}

Expression LayeredRNNBuilder::set_s_impl(int prev, const std::vector<Expression>& s_new) {
  const bool whole = s_new.size() == num_h0_components();
  require(whole || s_new.size() == layers, "set_s: got ", s_new.size(), " expressions; give ",
          num_h0_components(), ", as final_s() does, or one for each layer");
  return append_step([&](unsigned layer) {
    const Expression hidden = state_at(prev, layer).h;
    const Expression& cell = s_new[layer];
    return State{whole ? s_new[s_new.size() - layers + layer] : or_zeros(hidden, cell), cell};
  });
}

}  // namespace dynet::detail
