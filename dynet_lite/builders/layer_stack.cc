#include "dynet_lite/builders/layer_stack.h"

#include <utility>

#include "dynet_lite/builders/support.h"

namespace dynet::detail {

void LayerStack::load_weights(ComputationGraph& cg, bool update) {
  require(layers > 0, "new_graph: the builder was made without sizes; assign one that has them");
  load_layers(cg, params, update, param_vars);
}

void LayerStack::reset_states(const std::vector<Expression>& initial, unsigned size) {
  require(initial.empty() || initial.size() == size, "start_new_sequence: the initial state has ",
          initial.size(), " expressions; give ", size, ", any cell states first, or none");
  has_initial_state = !initial.empty();
  const auto hidden = initial.end() - (has_initial_state ? layers : 0);
  // `initial` may be h0 or an entry of `h`, so those change last.
  c0.assign(initial.begin(), hidden);
  if (&initial != &h0) h0.assign(hidden, initial.end());
  for (auto* states : {&h, &c}) {
    for (std::vector<Expression>& entry : *states) {
      entry.clear();
      if (entry.capacity() > 0) spare_entries_.push_back(std::move(entry));
    }
    states->clear();
  }
}

std::vector<Expression> LayerStack::new_entry() {
  if (spare_entries_.empty()) return {};
  std::vector<Expression> entry = std::move(spare_entries_.back());
  spare_entries_.pop_back();
  return entry;
}

}  // namespace dynet::detail
