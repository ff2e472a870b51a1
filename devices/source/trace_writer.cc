#include "dynet_lite/devices/source/trace_writer.h"

#include <algorithm>

#include "dynet_lite/devices/noise/transforms.h"

namespace dynet::source {

using namespace detail;

namespace {

Index index_in(const Layout* layout, const std::vector<size_t>& extents,
               const std::vector<std::string>& variables) {
  Index index(layout != nullptr ? layout->offset : 0);
  size_t span = 1;
  if (layout != nullptr && layout->rank > extents.size()) {
    for (uint32_t i = 0; i < layout->rank; span *= layout->extent[i++])
      index =
          index.plus(join(variables[0], " / ", span, " % ", layout->extent[i]), layout->stride[i]);
    return index;
  }
  for (size_t i = 0; i < extents.size(); span *= extents[i++])
    index = index.plus(variables[i], stride_at(layout, span));
  return index;
}

/// Whether two steps may write to one element, other than along a loop of stride 0.
bool overlaps_itself(const Layout& layout) {
  Layout moving;
  for (uint32_t i = 0; i < layout.rank; ++i) {
    if (layout.stride[i] != 0) moving.add_loop(layout.extent[i], layout.stride[i]);
  }
  return moving.may_revisit();
}

}  // namespace

Index Index::plus(const std::string& variable, size_t factor) const {
  Index sum = *this;
  if (variable.empty() || factor == 0) return sum;
  if (!sum.multiples_.empty()) sum.multiples_ += " + ";
  sum.multiples_ += factor == 1 ? variable : join(variable, " * ", factor);
  return sum;
}

Index Index::plus(size_t number) const {
  Index sum = *this;
  sum.number_ += number;
  return sum;
}

std::string Index::text() const {
  if (multiples_.empty()) return join(number_);
  return number_ == 0 ? multiples_ : join(number_, " + ", multiples_);
}

std::string TraceWriter::at(const void* first, const Index& index, const std::string& row) {
  const auto [array, offset] = trace_.locate(first);
  return element(array, index.plus(offset), row);
}

void TraceWriter::synchronize() {
  if (language_ == Language::kCuda) code_.line("__syncthreads();");
  is_alone_ = false;
}

std::vector<std::string> TraceWriter::open_nest(const std::vector<Loop>& loops) {
  std::vector<std::string> variables;
  size_t shared = 1;
  for (const Loop& loop : loops) {
    variables.push_back(loop.extent > 1 ? join('i', variables.size()) : "");
    if (!loop.is_serial) shared *= loop.extent;
  }
  const bool is_cuda = language_ == Language::kCuda;
  if (is_cuda && shared > 1) {
    if (is_alone_) synchronize();
    if (shared > threads_) {
      code_.open("for (uint32_t i = threadIdx.x; i < ", shared, "; i += ", threads_, ')');
    } else {
      // NVRTC does not see that such a loop has one turn, and unrolls it.
      code_.open("if (const uint32_t i = threadIdx.x; i < ", shared, ')');
    }
    for (size_t i = 0, span = 1; i < loops.size(); ++i) {
      if (loops[i].is_serial || loops[i].extent == 1) continue;
      code_.line("const int32_t ", variables[i], " = i / ", span, " % ", loops[i].extent, ';');
      span *= loops[i].extent;
    }
  } else if (is_cuda) {
    code_.open("if (threadIdx.x == 0)");
    is_alone_ = true;
  } else if (std::ranges::all_of(variables, &std::string::empty)) {
    code_.open();
  }
  for (size_t i = loops.size(); i-- > 0;) {
    if (loops[i].extent > 1 && (!is_cuda || loops[i].is_serial))
      code_.open_loop(variables[i], loops[i].extent);
  }
  return variables;
}

void TraceWriter::close_step() {
  code_.close_to(step_depth_);
  if (!is_alone_) synchronize();
}

void TraceWriter::write_steps() {
  step_depth_ = code_.depth();
  const auto write_any = [&](const auto& primitive) { write(primitive); };
  std::string_view last_function;
  for (const auto& [primitive, function] : trace_.steps) {
    if (std::exchange(last_function, function) != function) code_.line("/* ", function, " */");
    in_op(function, [&, &step = primitive] { std::visit(write_any, step); });
    if (!std::holds_alternative<Trace::EndLoop>(primitive)) close_step();
  }
}

void TraceWriter::write(const Trace::Fill& fill) {
  const auto i = open_nest({{fill.count}});
  code_.assign({{at(fill.to, Index().plus(i[0])), Real(fill.value)}});
}

void TraceWriter::write(const Runs& runs) {
  const bool sums = runs.to_stride == 0 && runs.count > 1;
  if (sums && !runs.to.accumulate) {
    write(Trace::Fill{runs.to.v, runs.length, 0.F});
    close_step();
  }
  const auto i = open_nest({{runs.length}, {runs.count, sums}});
  const Index first = Index().plus(i[0]);
  code_.assign({{at(runs.to.v, first.plus(i[1], runs.to_stride)),
                 read(runs.from, first.plus(i[1], runs.from_stride)), sums || runs.to.accumulate}});
}

void TraceWriter::write(const Program& program) {
  const Span<Instruction> steps(program.instructions, program.instruction_count);
  std::vector<const Layout*> layouts;
  for (const Instruction& step : steps) {
    if (step.opcode != Opcode::kValue) layouts.push_back(step.layout);
  }
  const std::vector<size_t> extents = common_extents(program.steps, layouts);
  std::vector<Loop> loops;
  for (size_t span = 1; loops.size() < extents.size(); span *= loops.back().extent) {
    const auto collides = [&](const Instruction& step) {
      if (step.opcode != Opcode::kWrite || step.layout == nullptr) return false;
      if (step.layout->rank > extents.size()) return step.layout->may_revisit();
      return stride_at(step.layout, span) == 0 || overlaps_itself(*step.layout);
    };
    loops.push_back({extents[loops.size()], std::ranges::any_of(steps, collides)});
  }
  const std::vector<std::string> variables = open_nest(loops);

  std::vector<Real> values;
  std::vector<Code::Assignment> stores;
  for (const Instruction& step : steps) {
    if (step.opcode == Opcode::kValue) {
      values.push_back(value_of(*step.functor, step.constant, values[step.a], values[step.b]));
      continue;
    }
    const std::string place =
        at(program.operands[step.operand].v, index_in(step.layout, extents, variables));
    values.push_back(make<Real>(place));
    if (step.opcode == Opcode::kWrite) stores.push_back({place, values[step.a], step.accumulate});
  }
  code_.assign(stores);
}

void TraceWriter::write(const Trace::Noise& noise) {
  using math::kNoiseCounters;
  using math::kNoiseGroup;
  const size_t groups = (noise.count + kNoiseGroup - 1) / kNoiseGroup;
  const auto i = open_nest({{std::min<size_t>(noise.count, kNoiseCounters)}, {groups}});
  const Index first = Index().plus(i[0]);
  const Index sample = first.plus(i[1], kNoiseGroup).plus("word", kNoiseCounters);
  code_.line("float samples[4] = {0};");
  code_.line("@noise(&", at(noise.draw), ", (uint32_t)(", first.plus(i[1], kNoiseCounters).text(),
             "), samples);");
  code_.open_loop("word", 4);
  code_.line("if (", sample.text(), " < ", noise.count, ") ", at(noise.to, sample),
             " = samples[word];");
}

void TraceWriter::write(const Trace::FoldIn& fold) {
  open_nest({});
  code_.line("@fold_in(&", at(fold.draw), ", @bits(", at(fold.step), "), &", at(fold.to), ");");
}

void TraceWriter::write(const Trace::Select& select) {
  const Selection& s = select.selection;
  const auto i = open_nest({{s.inner}, {s.picks, select.adds}, {s.outer}});
  const Index picked = Index().plus(i[0]).plus(i[1], s.inner).plus(i[2], s.inner * s.picks);
  const std::string list = s.group == s.outer ? ""
                           : s.group == 1     ? i[2]
                                              : join(i[2], " / ", s.group);
  const Index index = s.per_element ? picked : Index().plus(i[1]).plus(list, s.picks);
  code_.line("const int32_t pick = @index(", at(s.indices, index), ", ", s.extent, "u);");
  const Index source = Index().plus(i[0]).plus("pick", s.inner).plus(i[2], s.inner * s.extent);
  if (select.adds)
    return code_.assign({{at(select.source, source), read(select.picked, picked), true}});
  code_.assign({{at(select.picked, picked), read(select.source, source)}});
}

// Each winner is the best of those that the last one precedes.
void TraceWriter::write(const Trace::Rank& rank) {
  const Ranking& r = rank.ranking;
  const auto i = open_nest({{r.inner}, {r.outer}});
  const auto candidate = [&](const char* position) {
    const Index index = Index().plus(i[0]).plus(position, r.inner).plus(i[1], r.inner * r.extent);
    return join(r.smallest ? "-" : "", at(rank.x, index), ", ", position);
  };
  const Index place = Index().plus(i[0]).plus("place", r.inner).plus(i[1], r.inner * r.k);
  code_.line("int32_t last = -1;");
  code_.open_loop("place", r.k);
  code_.line("int32_t best = -1;");
  code_.open_loop("j", r.extent);
  code_.line("if (last >= 0 && !@precedes(", candidate("last"), ", ", candidate("j"),
             ")) continue;");
  code_.line("if (best < 0 || @precedes(", candidate("j"), ", ", candidate("best"), ")) best = j;");
  code_.close();
  code_.line("last = best;");
  if (r.by_position) {
    code_.close();
    code_.open("for (int32_t j = 0, place = 0; j < ", r.extent, "; ++j)");
    code_.line("if (@precedes(", candidate("last"), ", ", candidate("j"), ")) continue;");
  }
  code_.line(at(rank.indices, place), " = @float((uint32_t)", r.by_position ? "j" : "best", ");");
  if (r.by_position) code_.line("++place;");
}

void TraceWriter::write(const Trace::BeginLoop& loop) {
  const std::string step = join("step", step_depth_++);
  if (is_alone_) synchronize();
  code_.open("for (uint32_t ", step, " = 0; ", step, " < ", loop.steps, "u; ++", step, ')');
  open_nest({});
  const bool is_forward = loop.order == detail::Loop::Order::kForward;
  code_.line(at(loop.counter), " = @float(", is_forward ? "" : join(loop.steps - 1, "u - "), step,
             ");");
}

void TraceWriter::write(const Trace::EndLoop& loop) {
  if (is_alone_) synchronize();
  if (!loop.running.empty()) {
    code_.line("int goes_on = 0;");
    code_.open_loop("i", loop.running.size());
    code_.line("goes_on |= ", at(loop.running.data(), Index().plus("i")), " != 0;");
    code_.close();
    synchronize();
    code_.line("if (!goes_on) break;");
  }
  code_.close_to(--step_depth_);
}

}  // namespace dynet::source
