#include "dynet_lite/builders/layered_rnn.h"

#include <utility>

#include "dynet_lite/builders/support.h"
#include "dynet_lite/nodes/random.h"
#include "dynet_lite/ops/composing.h"

namespace dynet::detail {

LayeredRNNBuilder::LayeredRNNBuilder(Cells cells, unsigned layer_count, unsigned inputs,
                                     unsigned outputs, ParameterCollection& model,
                                     const std::string& name)
    : layers(layer_count), input_dim(inputs), hid(outputs), has_cells_(cells == Cells::kYes) {
  require(layers > 0 && inputs > 0 && outputs > 0, name, ": cannot have ", layers, " layers, ",
          inputs, " inputs and ", outputs, " outputs; give at least 1 of each");
  checked_size(name.c_str(), {outputs, outputs});
  local_model = model.add_subcollection(name);
}

void LayeredRNNBuilder::add_gate(unsigned inputs, unsigned rows, std::vector<Parameter>& layer) {
  layer.push_back(local_model.add_parameters({rows, inputs}));
  layer.push_back(local_model.add_parameters({rows, hid}));
  layer.push_back(add_bias(local_model, rows));
}

const std::vector<Expression>& LayeredRNNBuilder::outputs_at(RNNPointer i) const {
  require(i >= -1 && i <= last_step(), "RNNBuilder: there is no step ", i, " in a sequence of ",
          h.size());
  return i < 0 ? h0 : h[i];
}

LayeredRNNBuilder::State LayeredRNNBuilder::state_at(RNNPointer i, unsigned layer) const {
  const std::vector<Expression>& outputs = outputs_at(i);
  if (outputs.empty()) return {};
  if (!has_cells_) return {outputs[layer], {}};
  return {outputs[layer], i < 0 ? c0[layer] : c[i][layer]};
}

Expression LayeredRNNBuilder::back() const {
  const std::vector<Expression>& outputs = outputs_at(cur);
  require(!outputs.empty(), "back: there is no output yet; add an input or give an initial state");
  return outputs.back();
}

std::vector<Expression> LayeredRNNBuilder::get_s(RNNPointer i) const {
  const std::vector<Expression>& outputs = outputs_at(i);
  if (!has_cells_) return outputs;
  std::vector<Expression> state = i < 0 ? c0 : c[i];
  state.insert(state.end(), outputs.begin(), outputs.end());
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

ComputationGraph& LayeredRNNBuilder::graph(const char* name) const {
  require(!param_vars.empty(), name, ": there is no graph yet; call new_graph first");
  return graph_of(name, param_vars.front().front());
}

void LayeredRNNBuilder::draw_mask_keys() {
  const char* name = "set_dropout_masks";
  ComputationGraph& cg = graph(name);
  masks.resize(layers);
  mask_keys_.resize(layers);
  for (unsigned layer = 0; layer < layers; ++layer) {
    masks[layer].clear();
    mask_keys_[layer].resize(dropout_rate_c > 0 ? kCellMask + 1 : kCellMask);
    for (Expression& key : mask_keys_[layer]) key = add_key(name, cg, nullptr);
  }
}

void LayeredRNNBuilder::make_masks(unsigned layer, const Expression& like) {
  const char* name = "dropout_mask";
  const float rates[] = {dropout_rate, dropout_rate_h, dropout_rate_c};
  masks[layer].clear();
  for (size_t mask = 0; mask < mask_keys_[layer].size(); ++mask) {
    const unsigned rows = mask == kInputMask ? params[layer].front().dim().cols() : hid;
    masks[layer].push_back(add<ColumnNoiseOp>(name, {like, mask_keys_[layer][mask]},
                                              dropout_mask(name, rates[mask]), rows));
  }
}

void LayeredRNNBuilder::set_dropout_masks(unsigned batch_size) {
  const char* name = "set_dropout_masks";
  ComputationGraph& cg = graph(name);
  const Expression like = NoiseShape({1}, batch_size).in(name, cg, param_vars[0][0].device());
  draw_mask_keys();
  for (unsigned layer = 0; layer < layers; ++layer) make_masks(layer, like);
  dropout_masks_valid = true;
  masks_follow_ = false;
}

void LayeredRNNBuilder::fit_masks(unsigned layer, const Expression& x, const State& previous) {
  if (!dropout_masks_valid) {
    draw_mask_keys();
    dropout_masks_valid = true;
    masks_follow_ = true;
  }
  if (!masks_follow_) return;
  const Expression* widest = &x;
  for (const Expression* state : {&previous.h, &previous.c}) {
    if (present(*state) && state->dim().bd > widest->dim().bd) widest = state;
  }
  const std::vector<Expression>& own = masks[layer];
  if (own.empty() || own.front().is_stale() || own.front().dim().bd != widest->dim().bd)
    make_masks(layer, *widest);
}

Expression LayeredRNNBuilder::masked(unsigned layer, Mask mask, const Expression& x) const {
  const float rates[] = {dropout_rate, dropout_rate_h, dropout_rate_c};
  return present(x) && rates[mask] > 0 ? cmult(x, masks[layer].at(mask)) : x;
}

void LayeredRNNBuilder::new_graph_impl(ComputationGraph& cg, bool update) {
  require(layers > 0, "new_graph: the builder was made without sizes; assign one that has them");
  load_layers(cg, params, update, param_vars);
}

void LayeredRNNBuilder::start_new_sequence_impl(const std::vector<Expression>& h_0) {
  require(h_0.empty() || h_0.size() == num_h0_components(),
          "start_new_sequence: the initial state has ", h_0.size(), " expressions; give ",
          num_h0_components(), ", as final_s() does, or none");
  // The steps go last, as `h_0` may be one of them.
  has_initial_state = !h_0.empty();
  if (has_initial_state) {
    c0.assign(h_0.begin(), h_0.end() - layers);
    if (&h_0 != &h0) h0.assign(h_0.end() - layers, h_0.end());
  } else {
    c0.clear();
    h0.clear();
  }
  pool_.reclaim(h);
  pool_.reclaim(c);
  dropout_masks_valid = false;
  masks_follow_ = false;
}

template <class NextState>
Expression LayeredRNNBuilder::append_step(const NextState& next_state) {
  StepPool::Step outputs = pool_.take();
  StepPool::Step cells = has_cells_ ? pool_.take() : StepPool::Step();
  for (unsigned layer = 0; layer < layers; ++layer) {
    const State state = next_state(layer);
    outputs.push_back(state.h);
    if (has_cells_) cells.push_back(state.c);
  }
  h.push_back(std::move(outputs));
  if (has_cells_) c.push_back(std::move(cells));
  return h.back().back();
}

Expression LayeredRNNBuilder::add_input_impl(int prev, const Expression& x) {
  const Dim& dim = dim_of("add_input", x);
  require(dim.rows() == input_dim, "add_input: the input ", dim,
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
  return with_batch("RNNBuilder", one, like);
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
    const Expression kept = state_at(prev, layer).h;
    const Expression& cell = s_new[layer];
    return State{whole ? s_new[s_new.size() - layers + layer] : or_zeros(kept, cell), cell};
  });
}

}  // namespace dynet::detail
