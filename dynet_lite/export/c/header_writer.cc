#include "dynet_lite/export/c/header_writer.h"

#include <map>

#include "dynet_lite/devices/noise/streams.h"

namespace dynet::detail {
namespace {

using source::Code;
using source::Wide;

/// The floats of a cache line, at which arrays start.
constexpr size_t kAlignment = 16;

constexpr const char* kAttributes = R"(#ifdef __GNUC__
#define @ALIGNED __attribute__((aligned(64)))
#define @PUBLIC static inline __attribute__((unused))
#else
#define @ALIGNED
#define @PUBLIC static inline
#endif
/* GCC would unroll a short loop before it could vectorise it, and a long one too little. */
#if defined(__GNUC__) && __GNUC__ >= 8
#define @KEEP_LOOP _Pragma("GCC unroll 1")
#define @UNROLL_VECTORS _Pragma("GCC unroll 16")
#else
#define @KEEP_LOOP
#define @UNROLL_VECTORS
#endif
)";

constexpr const char* kNoiseState =
    R"(/* The noise is the library's for a dynet::NoiseState with the same fields. Set the seed, and the
 * rest to 0. Each call advances `draws`. */
typedef struct {
  uint64_t seed;
  uint32_t thread;
  uint64_t draws;
} @noise_state;
)";

/// The statements of the function, and the constants that they read.
class BodyWriter final : public source::TraceWriter {
 public:
  BodyWriter(const FrozenGraph& graph, const TracedFunction& traced, Code& code)
      : TraceWriter(traced.trace, source::Language::kC, code),
        placement(traced.trace.place(is_worked_in, kAlignment)),
        graph_(graph),
        traced_(traced),
        statements_(code) {}

  void write_body() {
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      const Span<float> input = trace_.inputs[i];
      if (!trace_.reads_input(i)) statements_.line("(void)input", i, ';');
      if (trace_.reads_input(i))
        statements_.line("memcpy(work + ", offset_of(input), ", input", i, ", ", input.size(),
                         " * sizeof(float));");
    }
    for (size_t i = 0; i < graph_.draws.size(); ++i) write_draw(i);
    write_steps();
    for (size_t i = 0; i < trace_.outputs.size(); ++i) {
      const Span<float> output = trace_.outputs[i];
      statements_.line("memcpy(output", i, ", work + ", offset_of(output), ", ", output.size(),
                       " * sizeof(float));");
    }
  }

  const Trace::Placement placement;
  Code constants;
  size_t weight_bytes = 0;

 private:
  static bool is_worked_in(const Trace::Array& array) {
    return array.role != Trace::Array::Role::kConstant;
  }

  size_t offset_of(Span<float> values) const {
    const auto [array, offset] = trace_.locate(values.data());
    return placement.offsets[array] + offset;
  }

  void write_draw(size_t i) {
    const auto& [draw, keeps_key] = graph_.source_of(graph_.draws[i]);
    const size_t input = graph_.inputs.size() + i;
    if (trace_.reads_input(input)) {
      const auto field = [](const char* name) {
        return source::make<Wide>(join("(uint64_t)noise->", name));
      };
      const Wide seed = keeps_key ? draw.key.seed : field("seed");
      const Wide stream = keeps_key ? draw.key.stream : stream_of(field("thread"), field("draws"));
      const Distribution& settings = draw.distribution;
      const source::Real words[kDrawWords] = {
          from_bits(low_word(seed)),
          from_bits(low_word(high_word(seed))),
          from_bits(low_word(stream)),
          from_bits(low_word(high_word(stream))),
          from_bits(source::Word(static_cast<uint32_t>(settings.kind))),
          settings.location,
          settings.scale,
          settings.highest};
      std::vector<Code::Assignment> stores;
      for (const source::Real& word : words)
        stores.push_back(
            {join("work[", offset_of(trace_.inputs[input]) + stores.size(), ']'), word});
      statements_.open();
      statements_.assign(stores);
      statements_.close();
    }
    if (!keeps_key) statements_.line("++noise->draws;");
  }

  std::string element(size_t array, const source::Index& index, const std::string& row) override {
    const Trace::Array& own = trace_.arrays[array];
    if (is_worked_in(own)) return join("work[", index.plus(placement.offsets[array]).text(), ']');
    const StoredWeights& weights = traced_.weights_of(array);
    const auto [name, is_new] = names_.try_emplace(&weights, join("@constant", names_.size()));
    if (is_new) {
      weights.define(name->second, constants);
      weight_bytes += weights.bytes();
    }
    return weights.element(name->second, index.plus(weights.offset_of(own.begin)),
                           traced_.is_read_by_rows(array) ? row : "");
  }

  const FrozenGraph& graph_;
  const TracedFunction& traced_;
  Code& statements_;
  std::map<const StoredWeights*, std::string> names_;
};

/// What the function shows of itself.
struct Interface {
  explicit Interface(const FrozenGraph& graph) {
    for (const bool is_input : {true, false}) {
      const std::vector<NodeId>& nodes = is_input ? graph.inputs : graph.outputs;
      for (size_t i = 0; i < nodes.size(); ++i) {
        const Op& op = graph.tape.op(nodes[i]);
        const std::string name = join(is_input ? "input" : "output", i);
        const bool holds_floats = op.shape->holds_floats();
        add(join(is_input ? "const " : "", holds_floats ? "float*" : "uint32_t*"), name);
        shapes += join(" *   ", name, ' ', op.dim(), holds_floats ? "\n" : ", indices\n");
        sizes += join("#define @", is_input ? "INPUT" : "OUTPUT", i, "_SIZE ", op.size(), '\n');
      }
    }
    for (const NodeId draw : graph.draws)
      kinds |= 1U << static_cast<unsigned>(graph.source_of(draw).draw.distribution.kind);
    if (!graph.draws.empty()) add("@noise_state*", "noise");
  }

  void add(const std::string& type, const std::string& name) {
    parameters += join(parameters.empty() ? "" : ", ", type, ' ', name);
    arguments += ", " + name;
  }

  std::string parameters, arguments, shapes, sizes;
  source::NoiseKinds kinds = 0;
};

}  // namespace

CHeader::CHeader(const FrozenGraph& graph, const TracedFunction& traced, const std::string& name,
                 const std::string& remark) {
  const Interface interface(graph);
  Code code;
  code.line("/* As ", name,
            ", but it works in @WORKSPACE_FLOATS floats of yours, and not on the stack. */");
  code.open("@PUBLIC void @in(float* work, ", interface.parameters, ')');
  if (!graph.draws.empty()) code.line("(void)noise;");
  BodyWriter body(graph, traced, code);
  body.write_body();
  code.close();
  code.text += '\n';
  code.open("@PUBLIC void ", name, '(', interface.parameters, ')');
  code.line("@ALIGNED float work[@WORKSPACE_FLOATS];");
  code.line("@in(work", interface.arguments, ");");
  code.close();

  weight_bytes = body.weight_bytes;
  workspace_bytes = body.placement.size * sizeof(float);
  const std::string introduction = join(
      "/* A net that dynet_lite exported. It needs no library but the C library's mathematics.\n",
      " *\n * void ", name, '(', interface.parameters, ");\n *\n", interface.shapes, " *\n",
      " * Arrays are in column-major order, with the minibatch last. An output may be an input's\n",
      " * memory. An index that is out of range counts as the last one.\n", " * The weights take ",
      weight_bytes, " bytes. A call needs ", workspace_bytes,
      " bytes of stack for its workspace,\n * and a few hundred more.\n", remark, " */\n");
  text = source::with_prefix(
      join(introduction, "#ifndef @EXPORTED_H\n#define @EXPORTED_H\n\n",
           "#include <math.h>\n#include <stdint.h>\n#include <string.h>\n\n", interface.sizes,
           "#define @WORKSPACE_FLOATS ", body.placement.size, "\n\n", kAttributes, '\n',
           graph.draws.empty() ? "" : join(kNoiseState, '\n'), body.constants.text, '\n',
           helpers_for(code.text, source::Language::kC, interface.kinds), code.text, "\n#endif\n"),
      name + '_');
}

}  // namespace dynet::detail
