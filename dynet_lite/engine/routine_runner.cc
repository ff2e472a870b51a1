#include "dynet_lite/engine/routine_runner.h"

#include <utility>

#include "dynet_lite/devices/trace.h"

namespace dynet::detail {

RoutineRunner::RoutineRunner(const Routine& routine, const Body& body)
    : recurrence_(routine.recurrence),
      routine_(routine),
      body_(body),
      device_(*body.tape.op(body.results[0]).shape->device),
      memory_(device_) {}

void RoutineRunner::for_each_arena(FunctionRef<void(Arena&)> visit) {
  values_.for_each_arena(visit);
  gradients_.for_each_arena(visit);
  visit(memory_);
}

MemberKernel* RoutineRunner::member_kernel(Device& device) {
  if (!has_compiled_ && routine_.member_trace) kernel_ = device.compile(*routine_.member_trace);
  has_compiled_ = true;
  return kernel_.get();
}

template <class IsRead>
void RoutineRunner::list_arguments(Evaluator& outer, Span<NodeId> nodes, const IsRead& is_read) {
  // A value that is computed on demand may come from an earlier loop, which lists its own here.
  std::vector<Argument> listed = std::move(arguments_);
  listed.clear();
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Op& op = outer.tape.op(nodes[i]);
    listed.push_back({is_read(i, op) ? outer.value(nodes[i]) : nullptr, op.shape->varies});
  }
  arguments_ = std::move(listed);
}

Span<RoutineRunner::Argument> RoutineRunner::arguments_of(Evaluator& outer, Span<NodeId> nodes) {
  list_arguments(outer, nodes, [&](size_t i, const Op& op) {
    return op.type != DType::kShape && (i < recurrence_.states || body_.tape.node(1 + i).uses > 0);
  });
  return arguments_;
}

void RoutineRunner::run_members(Evaluator& outer, Device& device, Span<NodeId> nodes, float* out,
                                bool resumes) {
  list_arguments(outer, nodes, [&](size_t i, const Op& op) {
    const bool is_weight = op.kind == Op::Kind::kOnDemand || op.is_parameter();
    return !(resumes && is_weight) && routine_.member_trace->reads_input(i);
  });
  memory_.reset();
  for (size_t i = 0; i < nodes.size(); ++i) {
    Device& home = *outer.tape.op(nodes[i]).shape->device;
    if (arguments_[i].values == nullptr || &home == &device) continue;
    float* copy = floats(outer.size_of(nodes[i]));
    copy_between(device, copy, home, arguments_[i].values, outer.size_of(nodes[i]));
    arguments_[i].values = copy;
  }
  kernel_->run(outer.members().count, arguments_, out);
}

void RoutineRunner::run_pass(Evaluator& outer, Span<Argument> given, FunctionRef<void()> pass) {
  settings_.perturbation = outer.settings.perturbation;
  values_.reset();
  values_.set_members(outer.members());
  memory_.reset();
  const bool is_on_gpu = device_.type != DeviceType::CPU;
  device_counter_ = is_on_gpu ? reinterpret_cast<uint32_t*>(floats(1)) : &counter_;
  states_.clear();
  for (size_t i = 0; i < recurrence_.states; ++i)
    states_.push_back(floats(members() * state(i).size()));

  const NodeId first = routine_.first_argument();
  values_.bind(body_.first_computed, [&](NodeId leaf) -> const void* {
    if (leaf < first) return &counter_;
    if (leaf < first + states_.size()) return states_[leaf - first];
    return leaf < body_.argument_count ? given[leaf - first].values : body_.tape.node(leaf).source;
  });
  // A population's products make their noise as they go, which no recording can.
  if (outer.is_capturing() || is_on_gpu || settings_.perturbation != nullptr ||
      !body_.tape.is_on_host(body_.tape.size()))
    return values_.run_for(outer, pass);
  values_.record(executable_, pass);
  values_.replay(executable_);
}

void RoutineRunner::put(const Argument& from, size_t size, float* to, size_t stride) {
  executor().move({from.values, from.varies ? size : 0, {to}, stride, size, members()});
}

void RoutineRunner::start(Span<Argument> given) {
  for (size_t i = 0; i < states_.size(); ++i)
    put(given[i], state(i).size(), states_[i], state(i).size());
}

void RoutineRunner::repeat(Loop::Order order, FunctionRef<void()> step) {
  Loop loop{recurrence_.steps, order, &counter_};
  if (recurrence_.stops && order == Loop::Order::kForward)
    loop.running = {states_.back(), members() * state(states_.size() - 1).size()};
  executor().repeat(loop, [&] {
    if (device_counter_ != &counter_) device_.copy(device_counter_, &counter_, sizeof counter_);
    step();
  });
}

void RoutineRunner::compute() {
  values_.revert(body_.first_computed);
  values_.run(body_.plan, body_.tape.size(), Evaluator::Nodes::kAll);
}

void RoutineRunner::carry() {
  for (size_t i = 0; i < states_.size(); ++i) {
    const Argument next = value_of(i);
    if (next.values != states_[i]) put(next, state(i).size(), states_[i], state(i).size());
  }
}

Selection RoutineRunner::step_of(const Dim& dim, size_t members) {
  const size_t examples = dim.bd * members;
  return {dim.batch_size(), recurrence_.steps, 1, examples, device_counter_, examples};
}

void RoutineRunner::forward(Evaluator& outer, Span<Argument> given, float* out) {
  run_pass(outer, given, [&] {
    if (recurrence_.steps == 0) {
      compute();
      return put(value_of(0), routine_.size(), out, routine_.size());
    }
    const size_t results = body_.results.size();
    const auto size_of = [&](size_t i) {
      return routine_.offset_of(i + 1) - routine_.offset_of(i);
    };
    // For each output, its stack and room for one step of every member.
    stacks_.clear();
    for (size_t i = states_.size(); i < results; ++i) {
      const bool is_alone = members() == 1;
      stacks_.push_back(is_alone ? out + routine_.offset_of(i) : floats(members() * size_of(i)));
      executor().fill(stacks_.back(), members() * size_of(i), 0.F);
      stacks_.push_back(is_alone ? nullptr : floats(members() * result(i).size()));
    }
    start(given);
    repeat(recurrence_.is_reversed ? Loop::Order::kReverse : Loop::Order::kForward, [&] {
      compute();
      for (size_t i = states_.size(); i < results; ++i) {
        float* const* stack = &stacks_[2 * (i - states_.size())];
        if (stack[1] != nullptr) put(value_of(i), result(i).size(), stack[1], result(i).size());
        const float* output = stack[1] != nullptr ? stack[1] : value_of(i).values;
        executor().add_selected(step_of(result(i).dim(), members()), output, stack[0]);
      }
      carry();
    });
    for (size_t i = 0; i < results; ++i) {
      const float* from = i < states_.size() ? states_[i] : stacks_[2 * (i - states_.size())];
      float* to = out + routine_.offset_of(i);
      if (from != to) put({from, true}, size_of(i), to, routine_.size());
    }
  });
}

void RoutineRunner::backward(Evaluator& outer, Span<Argument> given, const float* dy,
                             Span<float*> dx) {
  using Order = Loop::Order;
  run_pass(outer, given, [&] {
    const size_t states = states_.size();
    stacks_.clear();
    seeds_.clear();
    sinks_.clear();
    for (size_t i = 0; i < body_.results.size(); ++i)
      seeds_.push_back({body_.results[i], floats(result(i).size())});
    for (NodeId i = 0; i < states; ++i) {
      const size_t size = state(i).size();
      stacks_.push_back(floats(recurrence_.steps * size));
      executor().fill(stacks_[i], recurrence_.steps * size, 0.F);
      put({dy + routine_.offset_of(i), false}, size, seeds_[i].gradient, size);
      sinks_.push_back({1 + i, floats(size)});
    }
    for (NodeId i = states; i < dx.size(); ++i) {
      if (dx[i] != nullptr) sinks_.push_back({1 + i, dx[i]});
    }

    start(given);
    repeat(recurrence_.is_reversed ? Order::kReverse : Order::kForward, [&] {
      for (size_t i = 0; i < states; ++i)
        executor().add_selected(step_of(state(i).dim(), 1), states_[i], stacks_[i]);
      compute();
      carry();
    });
    repeat(recurrence_.is_reversed ? Order::kForward : Order::kRetrace, [&] {
      for (size_t i = 0; i < states; ++i) {
        executor().select(step_of(state(i).dim(), 1), stacks_[i], states_[i]);
        executor().fill(sinks_[i].gradient, state(i).size(), 0.F);
      }
      for (size_t i = states; i < seeds_.size(); ++i)
        executor().select(step_of(result(i).dim(), 1), dy + routine_.offset_of(i),
                          seeds_[i].gradient);
      compute();
      gradients_.run_between(body_.plan, seeds_, sinks_);
      for (size_t i = 0; i < states; ++i)
        put({sinks_[i].gradient, false}, state(i).size(), seeds_[i].gradient, state(i).size());
    });
    for (size_t i = 0; i < states; ++i) {
      const size_t size = state(i).size();
      if (dx[i] != nullptr)
        executor().move({seeds_[i].gradient, size, {dx[i], true}, size, size, 1});
    }
  });
}

}  // namespace dynet::detail
