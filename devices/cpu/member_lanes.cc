#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "dynet_lite/devices/cpu/host_memory.h"
#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/devices/recorder.h"
#include "dynet_lite/devices/trace.h"

namespace dynet::cpu {

using namespace detail;

namespace {

bool is_loop(const Trace::Step& step) {
  return std::holds_alternative<Trace::BeginLoop>(step.primitive);
}

Layout widened(const Layout& layout, size_t width) {
  Layout wide;
  wide.offset = layout.offset * width;
  wide.add_loop(width, 1);
  for (uint32_t i = 0; i < layout.rank; ++i)
    wide.add_loop(layout.extent[i], layout.stride[i] * width);
  return wide;
}

/// The words of a Draw in one lane of its rows.
using DrawWords = std::array<float, kDrawWords>;

DrawWords words_in_lane(const float* rows, size_t lane, size_t width) {
  DrawWords words;
  for (size_t i = 0; i < kDrawWords; ++i) words[i] = rows[i * width + lane];
  return words;
}

/// Whether all lanes hold the same Draw, as they do unless members have noise of their own.
bool is_common_draw(const float* rows, size_t width) {
  for (size_t i = 0; i < kDrawWords; ++i, rows += width) {
    if (std::memcmp(rows, rows + 1, (width - 1) * sizeof(float)) != 0) return false;
  }
  return true;
}

void broadcast_rows(const float* values, size_t count, float* rows, size_t width) {
  for (size_t i = 0; i < count; ++i) std::fill_n(rows + i * width, width, values[i]);
}

/// A selection whose arrays are all rows.
void select_rows(const Trace::Select& select, size_t width) {
  const Selection& s = select.selection;
  float* picked = select.picked;
  for (size_t list = 0; list < s.picks * s.outer; ++list) {
    const size_t outer = list / s.picks;
    const size_t shared = outer / s.group * s.picks + list % s.picks;
    for (size_t i = 0; i < s.inner; ++i, picked += width) {
      const uint32_t* indices = s.indices + (s.per_element ? list * s.inner + i : shared) * width;
      float* line = select.source + (outer * s.extent * s.inner + i) * width;
      for (size_t lane = 0; lane < width; ++lane) {
        float& source = line[indices[lane] * s.inner * width + lane];
        select.adds ? source += picked[lane] : picked[lane] = source;
      }
    }
  }
}

/// Runs a trace for several members at once. Each float becomes a row with a lane for each member,
/// so a scalar's arithmetic fills a vector, and a product needs no shuffle. No member's result
/// depends on the others'.
class MemberLanes final : public MemberKernel {
 public:
  /// The trace must outlive it.
  MemberLanes(HostMemoryDevice& device, const Trace& trace)
      : device_(device),
        trace_(trace),
        placement_(trace.place([](const Trace::Array&) { return true; }, 1)),
        matrix_rows_(trace.find_weight_matrices()),
        has_loop_(std::ranges::any_of(trace.steps, is_loop)) {}

  void run(size_t members, Span<Input> inputs, float* out) override {
    // A loop is worth loading for, so it takes few members at a time, whose weights stay in cache.
    const size_t width =
        has_loop_ ? kMemberLanes : (members + kMemberLanes - 1) / kMemberLanes * kMemberLanes;
    if (width != width_) compile(width);
    const Span<float> output = trace_.outputs[0];
    for (size_t first = 0; first < members; first += width) {
      const size_t count = std::min(width, members - first);
      for (size_t i = 0; i < inputs.size(); ++i) {
        const bool is_loaded = first > 0 && !inputs[i].varies;
        if (inputs[i].values != nullptr && !is_loaded)
          load(trace_.inputs[i], inputs[i], first, count);
      }
      executable_.run();
      device_.transpose(row(output.data()), width, output.size(), count,
                        out + first * output.size(), output.size());
    }
  }

 private:
  /// The row of an element of the trace.
  float* row(const void* element) const {
    if (element == nullptr) return nullptr;
    const auto [array, offset] = trace_.locate(element);
    return rows_ + (placement_.offsets[array] + offset) * width_;
  }

  /// Makes the executable for rows of that many lanes.
  void compile(size_t width) {
    width_ = width;
    try {
      executable_.clear();
      rows_ = executable_.memory().floats(placement_.size * width);
      size_t next = 0;
      append_steps(next);
    } catch (...) {
      width_ = 0;
      throw;
    }
  }

  /// Appends the steps from `next` on, up to the end of the loop that they are in.
  void append_steps(size_t& next) {
    for (; next < trace_.steps.size(); ++next) {
      const Trace::Primitive& primitive = trace_.steps[next].primitive;
      if (std::holds_alternative<Trace::EndLoop>(primitive)) return;
      const auto append_any = [&]<class Primitive>(const Primitive& step) {
        if constexpr (std::is_base_of_v<Loop, Primitive>) {
          append_loop(step, ++next);
        } else {
          append(step);
        }
      };
      std::visit(append_any, primitive);
    }
  }

  void append_loop(const Loop& loop, size_t& next) {
    auto* counter = reinterpret_cast<uint32_t*>(row(loop.counter));
    const Span<float> running(row(loop.running.data()), loop.running.size() * width_);
    recorder_.repeat({loop.steps, loop.order, counter, running}, [&] {
      executable_.add(
          [counter, width = width_] { std::fill_n(counter + 1, width - 1, +*counter); });
      append_steps(next);
    });
  }

  void append(const Trace::Fill& fill) {
    recorder_.fill(row(fill.to), fill.count * width_, fill.value);
  }

  void append(const Runs& runs) {
    // Concatenating scalars and handing on states is mostly this, which is not worth a call.
    if (runs.count == 1 && runs.length * width_ == kMemberLanes && !runs.to.accumulate) {
      return executable_.add([from = row(runs.from), to = row(runs.to.v)] {
        std::memcpy(to, from, kMemberLanes * sizeof(float));
      });
    }
    recorder_.move({row(runs.from),
                    runs.from_stride * width_,
                    {row(runs.to.v), runs.to.accumulate},
                    runs.to_stride * width_,
                    runs.length * width_,
                    runs.count});
  }

  void append(const Program& program) {
    Program wide = program;
    wide.steps *= width_;
    for (size_t i = 0; i < wide.instruction_count; ++i) {
      Instruction& step = wide.instructions[i];
      if (step.opcode == Opcode::kValue) continue;
      const ProgramOperand& operand = program.operands[step.operand];
      wide.operands[step.operand] = {row(operand.v), operand.size * width_};
      if (step.layout != nullptr) step.layout = executable_.keep(widened(*step.layout, width_));
    }
    recorder_.run(wide);
  }

  void append(const Trace::Noise& noise) {
    const size_t count = noise.count;
    float* samples = executable_.memory().floats(count * width_);
    executable_.add([this, count, samples, draws = row(noise.draw), to = row(noise.to)] {
      const bool is_common = is_common_draw(draws, width_);
      for (size_t lane = 0; lane < (is_common ? 1 : width_); ++lane) {
        const auto draw = std::bit_cast<Draw>(words_in_lane(draws, lane, width_));
        device_.fill_noise(samples + lane * count, count, draw.distribution, draw.key, 0, 1);
      }
      if (is_common) return broadcast_rows(samples, count, to, width_);
      device_.transpose(samples, count, width_, count, to, width_);
    });
  }

  void append(const Trace::FoldIn& fold) {
    const auto* step = reinterpret_cast<const uint32_t*>(row(fold.step));
    executable_.add([this, step, from = row(fold.draw), to = row(fold.to)] {
      for (size_t lane = 0; lane < width_; ++lane) {
        DrawWords words = words_in_lane(from, lane, width_);
        device_.fold_in(words.data(), 1, step + lane, words.data());
        for (size_t i = 0; i < kDrawWords; ++i) to[i * width_ + lane] = words[i];
      }
    });
  }

  void append(const Product& product) {
    Product rows = product;
    rows.a.v = row(product.a.v);
    rows.b.v = row(product.b.v);
    rows.c = row(product.c);
    rows.addend = row(product.addend);
    const bool is_packed = matrix_rows_[trace_.locate(product.a.v).array] > 0;
    auto* lanes = executable_.memory().create<LaneProduct>(LaneProduct{rows, width_, is_packed});
    executable_.add([this, lanes] {
      device_.multiply_lanes(*lanes);
      // The weights seldom fit in L1, but those that were read last are still there.
      lanes->backwards = !lanes->backwards;
    });
  }

  void append(const Trace::Select& select) {
    Trace::Select rows{select.selection, row(select.source), row(select.picked), select.adds};
    rows.selection.indices = reinterpret_cast<const uint32_t*>(row(select.selection.indices));
    executable_.add([rows, width = width_] { select_rows(rows, width); });
  }

  void append(const Trace::Rank& rank) {
    Ranking wide = rank.ranking;
    wide.inner *= width_;
    recorder_.rank(wide, row(rank.x), reinterpret_cast<uint32_t*>(row(rank.indices)));
  }

  /// Puts the values of `count` members from `first` on in the lanes.
  void load(Span<float> array, const Input& input, size_t first, size_t count) {
    const size_t size = array.size();
    const size_t stride = input.varies ? size : 0;
    const size_t rows = matrix_rows_[trace_.locate(array.data()).array];
    float* const target = row(array.data());
    for (size_t lane = 0; lane < width_; lane += kMemberLanes) {
      const float* values = input.values + (first + lane) * stride;
      const auto put = [&](size_t step, size_t members) {
        if (rows == 0) return device_.transpose(values, step, members, size, target + lane, width_);
        device_.pack_lanes(values, step, members, rows, size / rows, target + lane * size);
      };
      // Spare lanes repeat a member, so that their indices are in range and their episodes end.
      if (lane + kMemberLanes > count) put(0, kMemberLanes);
      put(stride, std::min(kMemberLanes, count - lane));
    }
  }

  HostMemoryDevice& device_;
  const Trace& trace_;
  const Trace::Placement placement_;
  /// By array. Those that are not 0 are packed.
  const std::vector<size_t> matrix_rows_;
  const bool has_loop_;
  size_t width_ = 0;
  float* rows_ = nullptr;
  Executable executable_;
  Recorder recorder_{executable_};
};

}  // namespace

std::unique_ptr<MemberKernel> HostMemoryDevice::compile(const Trace& trace) {
  const auto has_no_room = [](const Layout& layout) { return layout.rank == Layout::kMaxRank; };
  if (std::ranges::any_of(trace.layouts, has_no_room)) return nullptr;
  return std::make_unique<MemberLanes>(*this, trace);
}

}  // namespace dynet::cpu
