// Exports every row of the op table and every layer, with what the library gives for each.
// tests/export/run_exports.py then compiles and runs the files.

#include "dynet_lite/export.h"

#include <cstdlib>
#include <fstream>

#include <gmock/gmock.h>

#include "dynet/lstm.h"
#include "dynet_lite/derivatives.h"
#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/devices/tracer.h"
#include "dynet_lite/nn.h"
#include "ops/random_loop.h"
#include "support/errors.h"
#include "support/files.h"

namespace dynet::test {
namespace {

/// How the outputs of a case must agree.
enum class Agreement { kClose, kSameBits, kCloseButForNoise };

class ExportedCases : public testing::Test {
 protected:
  static constexpr unsigned kCalls = 3;

  void SetUp() override {
    if (std::getenv("EXPORT_FOLDER") == nullptr) GTEST_SKIP() << "run_exports.py runs it";
  }

  /// Writes NUMBER.h and NUMBER.onnx, and NUMBER.txt with the arguments and results of some calls.
  void add(const std::string& title, const Expressions& inputs, const Expressions& outputs,
           Agreement agreement = Agreement::kClose, const ExportOptions& options = {}) const {
    static int count = 0;
    const std::string name = "case" + std::to_string(count++);
    const std::string path = detail::join(std::getenv("EXPORT_FOLDER"), '/', name);
    dynet::Function function(inputs, outputs);
    std::ofstream out(path + ".txt");
    out << "title " << title << "\nagreement " << static_cast<int>(agreement) << '\n';
    const auto attempt = [&](const char* format, const auto& write) {
      try {
        write();
      } catch (const std::invalid_argument& error) {
        out << format << ' ' << error.what() << '\n';
      }
    };
    attempt("no_c", [&] {
      const ExportReport report = export_c(function, path + ".h", name, options);
      out << "rounding " << report.largest_error << '\n';
    });
    attempt("no_onnx", [&] { export_onnx(function, path + ".onnx"); });

    set_noise_state({7, 2, 11});
    for (unsigned call = 0; call < kCalls; ++call) {
      std::vector<std::vector<float>> arrays;
      arrays.reserve(inputs.size() + outputs.size());
      std::vector<dynet::Function::Input> arguments;
      std::vector<dynet::Function::Output> results;
      for (const Expression& x : inputs) {
        std::vector<float>& values = arrays.emplace_back(
            random_numbers(x.dim().size(), 9 * call + arrays.size(), low, high));
        for (size_t i = 0; x.holds_indices() && i < values.size(); ++i)
          values[i] = std::bit_cast<float>(unsigned(i + call) % 4);
        arguments.emplace_back(values).holds_indices = x.holds_indices();
      }
      for (const Expression& y : outputs)
        results.emplace_back(arrays.emplace_back(y.dim().size())).holds_indices = y.holds_indices();
      function.run(arguments, results);
      for (size_t i = 0; i < arrays.size(); ++i) {
        const Expression& x = i < inputs.size() ? inputs[i] : outputs[i - inputs.size()];
        out << (i < inputs.size() ? "input " : "output ")
            << (x.holds_indices() ? "uint32 " : "float32 ") << x.dim();
        for (const float value : arrays[i]) out << ' ' << std::bit_cast<uint32_t>(value);
        out << '\n';
      }
    }
  }

  Expression blank(const Dim& dim) { return input(cg, dim, std::vector<float>(dim.size())); }

  ParameterCollection m;
  ComputationGraph cg;
  float low = -1, high = 1;
};

TEST_F(ExportedCases, OpTable) {
  for (const OpCase& op : op_cases(5, 4)) {
    low = op.low;
    high = op.high;
    for (const unsigned pattern : batch_patterns(op)) {
      cg.clear();
      const Arguments arguments(op, pattern, m, 1);
      // Without a minibatch, all arguments but the first are weights.
      Expressions xs = arguments.in(cg);
      Expressions inputs;
      for (size_t i = 0; i < xs.size() && (i == 0 || pattern != 0); ++i)
        inputs.push_back(xs[i] = blank(xs[i].dim()));
      add(op.text, inputs, {op.build(cg, xs, 5, 4)});
    }
  }
}

TEST_F(ExportedCases, Layers) {
  cg.set_training(false);
  const auto add_layer = [&](const char* title, Dim dim, const auto& layer) {
    for (const auto& parameter : layer.parameters.parameters_list())
      parameter->set_value(
          random_numbers(parameter->size(), 3, parameter->is_statistic ? 0.5F : -0.5F, 0.6F));
    for (dim.bd = 1; dim.bd <= 2; ++dim.bd) {
      const Expression x = blank(dim);
      add(title, {x}, {layer(x)});
    }
  };
  add_layer("Linear", {70}, nn::Linear(m, "a", 70, 131));
  add_layer("Linear", {35, 2}, nn::Linear(m, "b", 35, 6));
  add_layer("Linear", {41}, nn::Linear(m, "c", 41, 19));
  add_layer("Conv1d", {4, 9},
            nn::Conv1d(m, "d", 4, 6, 3, {.stride = 2, .padding = 2, .dilation = 2, .groups = 2}));
  add_layer(
      "Conv2d", {7, 6, 2},
      nn::Conv2d(m, "e", 2, 3, {3, 2}, {.stride = {2, 1}, .padding = {1, 2}, .dilation = {1, 2}}));
  add_layer(
      "ConvTranspose2d", {3, 4, 4},
      nn::ConvTranspose2d(m, "f", 4, 2, {4, 3},
                          {.stride = 2, .padding = 1, .groups = 2, .output_padding = {0, 1}}));
  add_layer("LayerNorm", {4, 3}, nn::LayerNorm(m, "g", 4));
  add_layer("RMSNorm", {4, 3}, nn::RMSNorm(m, "h", 4));
  add_layer("BatchNorm1d", {3}, nn::BatchNorm1d(m, "i", 3));
  add_layer("BatchNorm2d", {2, 4, 3}, nn::BatchNorm2d(m, "j", 3));
  add_layer("LSTM", {3, 4}, nn::LSTM(m, "k", 3, 2, {.layers = 2, .bidirectional = true}));
  add_layer("GRU", {3, 4}, nn::GRU(m, "l", 3, 4));
  add_layer("MultiheadAttention", {4, 3}, nn::MultiheadAttention(m, "m", 4, 2));
  add_layer("TransformerEncoderLayer", {4, 3},
            nn::TransformerEncoderLayer(m, "n", 4, 2, 5, {.activation = gelu, .causal = true}));
  add_layer("NoisyLinear", {3}, nn::NoisyLinear(m, "o", 3, 4));
  add_layer("Normalizer", {3}, nn::Normalizer(m, "p", 3));

  const nn::Embedding embed(m, "q", 4, 3);
  const Expression ids = index_input(cg, std::vector<std::vector<unsigned>>{{0, 0, 0, 0, 0}});
  const Expression x = blank({3});
  const Expression words = embed(cg, ids);
  add("Embedding", {ids, x}, {words, argmax_index(words), x, nn::Dropout{0.5F}(x)});
  add("BayesianLinear", {x}, {nn::BayesianLinear(m, "r", 3, 4)(x)}, Agreement::kCloseButForNoise);
}

TEST_F(ExportedCases, Noise) {
  const Expression x = blank({1});
  const Expression gust = random_normal(cg, {1});
  const auto blow = [&](const State& state, ScanStep& step) {
    step.output(random_normal(cg, {3}));
    return state;
  };
  add("each kind of noise", {x},
      {random_normal(cg, {1500}, 1, 3), random_uniform(cg, {1500}, -1.5F, 2),
       random_gumbel(cg, {1500}, 1, 2), random_bernoulli(cg, {1500}, 0.3F, 2),
       scan(500, {x + gust}, blow).outputs[0]},
      Agreement::kSameBits);
  add("random_truncated_normal", {}, {random_truncated_normal(cg, {99}, 1, 2)},
      Agreement::kSameBits);
}

TEST_F(ExportedCases, Loops) {
  VanillaLSTMBuilder lstm(1, 2, 3, m);
  lstm.new_graph(cg);
  const Expression sequence = blank({2, 6});
  const ScanResult read =
      scan(6, {zeros(cg, {3}), zeros(cg, {3})}, [&](const State& state, ScanStep& step) {
        lstm.start_new_sequence(state);
        step.output(lstm.add_input(step.input(sequence)) + to_float(step.index()));
        step.stop_if(pick(step.input(sequence), 0U) > 0.5F);
        return lstm.final_s();
      });
  add("scan", {sequence},
      {read.last[0], read.outputs[0], grad(sum_elems(read.outputs[0]), sequence)});

  const Expression start = blank({1});
  const auto halve = [&](const State& state, ScanStep& step) {
    step.stop_if(abs(state[0]) < 0.01F);
    return State{scan(2, state, [](const State& x) { return State{x[0] * 0.8F}; })[0]};
  };
  add("a scan that ends early", {start}, scan(2'000'000'000, {start}, halve).last);

  const Expression shared = scan(9, {start}, halve).last[0];
  const Expression several = blank(Dim({2}, 3));
  add("a scan that all examples share", {start, several}, {shared, several + shared});
}

TEST_F(ExportedCases, SmallerWeights) {
  const nn::Embedding embed(m, "embed", 4, 18);
  const nn::Conv2d conv(m, "conv", 2, 3, 2);
  const nn::Linear hidden(m, "hidden", 30, 40);
  const nn::Linear last(m, "last", 40, 3);
  const Expression id = index_input(cg, 0);
  const Expression image = blank({3, 3, 2});
  const Expression y = last(tanh(hidden(concatenate({embed(cg, id), nn::flatten(conv(image))}))));
  for (const WeightFormat format : {WeightFormat::kFloat16, WeightFormat::kInt8}) {
    ExportOptions options{format, {{}, {}}};
    for (unsigned call = 0; call < kCalls; ++call) {
      options.samples[0].push_back(call);
      for (const float x : random_numbers(18, 9 * call + 1)) options.samples[1].push_back(x);
    }
    add(format == WeightFormat::kInt8 ? "int8" : "float16", {id, image}, {y}, Agreement::kClose,
        options);
  }
}

TEST(Export, StatesItsSizesWhichTheStepsOfAScanDoNotChange) {
  const ScratchFolder folder;
  ParameterCollection model;
  const nn::Linear layer(model, "layer", 32, 32);
  const auto export_loop = [&](unsigned steps, WeightFormat format) {
    ComputationGraph cg;
    const Expression x = input(cg, {32}, std::vector<float>(32));
    const State last =
        scan(steps, {x}, [&](const State& state) { return State{tanh(layer(state[0]))}; });
    return export_c({{x}, last}, folder.path(std::to_string(steps)), "f", {format});
  };
  if (default_device->type != DeviceType::CPU) {
    EXPECT_ERROR(export_loop(2, WeightFormat::kFloat32), "export_c: scan: ", "on the CPU");
    return;
  }
  EXPECT_EQ(export_loop(3, WeightFormat::kFloat16).weight_bytes, 32 * 32 * 2 + 32 * 4U);
  EXPECT_EQ(export_loop(3, WeightFormat::kInt8).weight_bytes, 32 * 32 + 2 * 32 * 4U);
  const ExportReport brief = export_loop(2, WeightFormat::kFloat32);
  EXPECT_EQ(brief.weight_bytes, 33 * 32 * 4U);
  EXPECT_EQ(export_loop(1000, WeightFormat::kFloat32).workspace_bytes, brief.workspace_bytes);
  EXPECT_EQ(read_file(folder.path("1000")).size(), read_file(folder.path("2")).size() + 3);
}

TEST(Export, LeavesOutEmptyPrimitivesWhichGeneratedLoopsWouldRunOnce) {
  detail::Trace trace;
  detail::Tracer tracer(trace);
  float x = 0;
  tracer.move({&x, 1, {&x}, 1, /*length=*/0, 1});
  tracer.move({&x, 1, {&x}, 1, 1, /*count=*/0});
  tracer.fill(&x, 0, 1);
  tracer.run(detail::Program(0, 1));
  EXPECT_TRUE(trace.steps.empty());
}

TEST(Export, NamesWhatItCannotWriteAndLeavesTheOldFile) {
  const ScratchFolder folder;
  const std::string path = folder.write("net", "old");
  ParameterCollection model;
  const Parameter huge = model.add_parameters({2, 2}, ParameterInitConst(1e6F), "huge");
  const nn::BatchNorm1d norm(model, "norm", 2);
  ComputationGraph cg;
  const Expression x = input(cg, Dim({2}, 2), {1, 2, 3, 4});
  const dynet::Function product({x}, {parameter(cg, huge) * x});
  EXPECT_ERROR(export_c({{x}, {sparsemax(x)}}, path, "f"),
               "export_c: sparsemax: ", "inside the library");
  const auto step = [](const State& state) { return State{tanh(digamma(state[0]))}; };
  if (default_device->type == DeviceType::CPU) {
    EXPECT_ERROR(export_c({{x}, scan(2, {x}, step)}, path, "f"), "export_c: digamma: ");
  }
  EXPECT_ERROR(export_c({{x}, {norm(x)}}, path, "f"),
               "export_c: BatchNorm: ", "set_training(false)");
  EXPECT_ERROR(export_c(product, path, "f", {WeightFormat::kFloat16}), "/huge", "as float32");
  EXPECT_ERROR(export_c(product, path, "f", {WeightFormat::kInt8, {{1, 2, 3}}}), "4 for each call");
  EXPECT_ERROR(export_onnx({{x}, {sparsemax(x)}}, path), "export_onnx: ");
  EXPECT_ERROR(export_c(product, folder.path("none/f.h"), "f"), "none/f.h");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(folder.file_count(), 1U);
}

TEST(Export, MakesAnyNameAnIdentifierAndKeepsOthersInTheirComments) {
  const ScratchFolder folder;
  ParameterCollection model;
  const Parameter w = model.add_parameters({1}, "a* @ $ ?");
  ComputationGraph cg;
  const Expression x = input(cg, 1.F);
  const dynet::Function function({x}, {x + parameter(cg, w)});
  const std::pair<const char*, const char*> names[] = {
      {"step", "step"},  {"my net!", "my_net"},  {"2d", "net_2d"},     {"__x__y", "x_y"},
      {"", "net"},       {"float", "float_net"}, {"expf", "expf_net"}, {"M_PI", "M_PI_net"},
      {"größe", "gr_e"}, {"puts", "puts_net"}};
  for (const auto& [given, made] : names)
    EXPECT_EQ(export_c(function, folder.path("f"), given).name, made);
  EXPECT_THAT(read_file(folder.path("f")), testing::HasSubstr("/* /a_ _ _ _ {1} */"));
}

}  // namespace
}  // namespace dynet::test
