#include "dynet_lite/devices/trace.h"

#include <algorithm>
#include <functional>

#include "dynet_lite/devices/noise/noise.h"

namespace dynet::detail {
namespace {

using Array = Trace::Array;
using Role = Array::Role;

/// Lists the memory that primitives read and write, as arrays that may overlap.
struct Accesses {
  void operator()(const Trace::Fill& fill) { write(fill.to, fill.count); }
  void operator()(const Runs& runs) {
    read(runs.from, (runs.count - 1) * runs.from_stride + runs.length);
    write(runs.to.v, (runs.count - 1) * runs.to_stride + runs.length);
  }
  void operator()(const Program& program) {
    for (const Instruction& access : Span(program.instructions, program.instruction_count)) {
      if (access.opcode == Opcode::kValue) continue;
      const ProgramOperand& operand = program.operands[access.operand];
      access.opcode == Opcode::kWrite ? write(operand.v, operand.size)
                                      : read(operand.v, operand.size);
    }
  }
  void operator()(const Trace::Noise& noise) {
    read(noise.draw, kDrawWords);
    write(noise.to, noise.count);
  }
  void operator()(const Trace::FoldIn& fold) {
    read(fold.draw, kDrawWords);
    read(fold.step, 1);
    write(fold.to, kDrawWords);
  }
  void operator()(const Product& p) {
    const auto read_factor = [&](const Factor& factor, size_t rows, size_t columns) {
      if (factor.transposed) std::swap(rows, columns);
      read(factor.v,
           (p.batch - 1) * factor.batch_stride + (columns - 1) * factor.column_stride + rows);
    };
    read_factor(p.a, p.m, p.k);
    read_factor(p.b, p.k, p.n);
    if (p.addend != nullptr) read(p.addend, p.batch * p.m * (p.addend_stride > 0 ? p.n : 1));
    write(p.c, p.batch * p.m * p.n);
  }
  void operator()(const Trace::Select& select) {
    const Selection& s = select.selection;
    const size_t picked = s.inner * s.picks * s.outer;
    read(s.indices, s.per_element ? picked : s.picks * (s.outer / s.group));
    add(select.source, s.inner * s.extent * s.outer, select.adds);
    add(select.picked, picked, !select.adds);
  }
  void operator()(const Trace::Rank& rank) {
    const Ranking& r = rank.ranking;
    read(rank.x, r.inner * r.extent * r.outer);
    write(rank.indices, r.inner * r.k * r.outer);
  }
  void operator()(const Loop& loop) {
    write(loop.counter, 1);
    if (!loop.running.empty()) read(loop.running.data(), loop.running.size());
  }

  void read(const void* first, size_t count) { add(first, count, false); }
  void write(const void* first, size_t count) { add(first, count, true); }
  void add(const void* first, size_t count, bool writes) {
    const Role role = writes ? Role::kTemporary : Role::kConstant;
    all.push_back({static_cast<const float*>(first), count, role, step, step, all.size(), 1});
  }

  std::vector<Array> all;
  size_t step = 0;
};

std::vector<Array> merge_overlapping(std::vector<Array> parts) {
  std::ranges::sort(parts, std::less(), &Array::begin);
  std::vector<Array> merged;
  for (const Array& part : parts) {
    if (merged.empty() || !std::less()(part.begin, merged.back().begin + merged.back().size)) {
      merged.push_back(part);
      continue;
    }
    Array& whole = merged.back();
    whole.size = std::max<size_t>(whole.size, part.begin + part.size - whole.begin);
    whole.role = std::max(whole.role, part.role);
    whole.first_step = std::min(whole.first_step, part.first_step);
    whole.accesses += part.accesses;
    whole.first_access = std::min(whole.first_access, part.first_access);
    whole.last_step = std::max(whole.last_step, part.last_step);
  }
  return merged;
}

/// An array that crosses an end of a loop is needed in all of its steps.
void span_loop(std::vector<Array>& arrays, size_t begin, size_t end) {
  for (Array& array : arrays) {
    if (array.first_step <= begin && array.last_step > begin)
      array.last_step = std::max(array.last_step, end);
    if (array.first_step < end && array.last_step >= end)
      array.first_step = std::min(array.first_step, begin);
  }
}

}  // namespace

void Trace::finish() {
  Accesses accesses;
  for (; accesses.step < steps.size(); ++accesses.step)
    std::visit(accesses, steps[accesses.step].primitive);
  for (const Span<float>& input : inputs) {
    if (input.data() != nullptr) accesses.all.push_back({input.data(), input.size(), Role::kInput});
  }
  for (const Span<float>& output : outputs)
    accesses.all.push_back({output.data(), output.size(), Role::kOutput});
  arrays = merge_overlapping(std::move(accesses.all));

  std::vector<size_t> open_loops;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (std::holds_alternative<BeginLoop>(steps[i].primitive)) open_loops.push_back(i);
    if (!std::holds_alternative<EndLoop>(steps[i].primitive)) continue;
    span_loop(arrays, open_loops.back(), i);
    open_loops.pop_back();
  }
}

Trace::Place Trace::locate(const void* address) const {
  const auto* element = static_cast<const float*>(address);
  const auto array = std::ranges::upper_bound(arrays, element, std::less(), &Array::begin) - 1;
  return {static_cast<size_t>(array - arrays.begin()), static_cast<size_t>(element - array->begin)};
}

std::vector<size_t> Trace::find_weight_matrices() const {
  std::vector<size_t> rows(arrays.size());
  std::vector<size_t> uses(arrays.size());
  for (const Step& step : steps) {
    const auto* p = std::get_if<Product>(&step.primitive);
    if (p == nullptr || p->a.transposed || p->a.column_stride != p->m) continue;
    const size_t array = locate(p->a.v).array;
    if (arrays[array].size != p->m * p->k || (uses[array] > 0 && rows[array] != p->m)) continue;
    rows[array] = p->m;
    ++uses[array];
  }
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (uses[i] != arrays[i].accesses) rows[i] = 0;
  }
  return rows;
}

Trace::Placement Trace::place(FunctionRef<bool(const Array&)> takes, size_t alignment) const {
  const auto first_step = [&](size_t i) {
    return arrays[i].role == Role::kTemporary ? arrays[i].first_step : 0;
  };
  std::vector<size_t> order;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].is_used() && takes(arrays[i])) order.push_back(i);
  }
  std::ranges::sort(order, {},
                    [&](size_t i) { return std::pair(first_step(i), arrays[i].first_access); });

  Placement placement{std::vector(arrays.size(), Placement::kElsewhere)};
  std::vector<size_t> live;  // In the order of their offsets.
  for (const size_t i : order) {
    std::erase_if(live, [&](size_t other) {
      return arrays[other].role == Role::kTemporary && arrays[other].last_step < first_step(i);
    });
    const size_t unit = arrays[i].size >= alignment ? alignment : 1;
    size_t offset = 0;
    auto next = live.begin();
    for (; next != live.end() && offset + arrays[i].size > placement.offsets[*next]; ++next)
      offset = (placement.offsets[*next] + arrays[*next].size + unit - 1) / unit * unit;
    live.insert(next, i);
    placement.offsets[i] = offset;
    placement.size = std::max(placement.size, offset + arrays[i].size);
  }
  return placement;
}

}  // namespace dynet::detail
