// Every layer against what data/pytorch/record.py saw PyTorch give.

#include <cmath>
#include <functional>

#include <gmock/gmock.h>

#include "dynet_lite/derivatives.h"
#include "dynet_lite/nn.h"
#include "support/errors.h"
#include "support/files.h"

namespace dynet {
namespace {

using testing::FloatNear;
using testing::Pointwise;

const std::string kRecords = TEST_DATA_DIR "/pytorch/";

struct Layers {
  explicit Layers(const std::string& file) { load_state_dict(kRecords + file, m); }

  ParameterCollection m;
  nn::Linear linear{m, "linear", 3, 4}, unbiased{m, "unbiased", 3, 3, {.bias = false}};
  nn::Embedding embedding{m, "embedding", 5, 3};
  nn::Conv1d conv1d{m, "conv1d", 4, 6, 3, {.stride = 2, .padding = 2, .dilation = 2, .groups = 2}};
  nn::Conv2d conv2d{m, "conv2d", 2,
                    3, {3, 2},   {.stride = {2, 1}, .padding = {1, 2}, .dilation = {1, 2}}};
  nn::Conv2d square{m, "square", 3, 3, 3, {.padding = 1, .bias = false}};
  nn::Conv2d depthwise{m, "depthwise", 3, 6, 2, {.groups = 3}};
  nn::ConvTranspose2d up{
      m, "up", 4, 2, {4, 3}, {.stride = 2, .padding = 1, .groups = 2, .output_padding = {0, 1}}};
  nn::Linear flat{m, "flat", 24, 2};
  nn::LayerNorm layer_norm{m, "layer_norm", 4};
  nn::RMSNorm rms_norm{m, "rms_norm", 4};
  nn::BatchNorm1d batch_norm1d{m, "batch_norm1d", 3};
  nn::BatchNorm2d batch_norm2d{m, "batch_norm2d", 3, {.epsilon = 0.01F, .momentum = 0.25F}};
  nn::BatchNorm2d evaluating{m, "evaluating", 3};
  nn::LSTM lstm{m, "lstm", 3, 2, {.layers = 2, .bidirectional = true}};
  nn::GRU gru{m, "gru", 3, 4, {.layers = 2}};
  nn::MultiheadAttention attention{m, "attention", 4, 2};
  nn::TransformerEncoderLayer post_norm{m, "post_norm", 4, 2, 5};
  nn::TransformerEncoderLayer pre_norm{
      m, "pre_norm", 4,
      1, 5,          {.dropout = 0, .activation = gelu, .norm_first = true, .causal = true}};
  nn::NoisyLinear noisy{m, "noisy", 3, 4};
  nn::BayesianLinear bayesian{m, "bayesian", 3, 4, {.prior_stddev = 2}};
};

class PyTorch : public testing::Test {
 protected:
  using Inputs = std::vector<Expression>;

  std::vector<float> recorded(const std::string& name) {
    return as_vector(*values_.load_param(loaded_, name).values());
  }

  /// Compares the result and the arguments' gradients, and adds to those of the weights.
  void expect_call(const std::string& name, const std::vector<Dim>& shapes,
                   const std::function<Expression(const Inputs&)>& call) {
    SCOPED_TRACE(name);
    Inputs xs;
    for (Dim shape : shapes) {
      shape.bd = 2;
      xs.push_back(input(g, shape, recorded(name + ".x" + std::to_string(xs.size()))));
    }
    const Expression y = call(xs);
    const Expression loss = dot_product(y, input(g, y.dim(), recorded(name + ".dy")));
    g.backward(loss);
    EXPECT_THAT(as_vector(y.value()), Pointwise(FloatNear(2e-5), recorded(name + ".y")));
    for (size_t i = 0; i < xs.size(); ++i) {
      EXPECT_THAT(as_vector(grad(loss, xs[i]).value()),
                  Pointwise(FloatNear(2e-5), recorded(name + ".dx" + std::to_string(i))));
    }
  }
  template <class Layer>
  void expect_layer(const std::string& name, const Dim& shape, const Layer& layer) {
    expect_call(name, {shape}, [&](const Inputs& xs) { return layer(xs[0]); });
  }

  Layers net{"weights.safetensors"};
  ComputationGraph g;

 private:
  SafetensorsLoader values_{kRecords + "values.safetensors"};
  ParameterCollection loaded_;
};

TEST_F(PyTorch, EveryLayerHasItsValuesGradientsAndStatistics) {
  expect_layer("linear", {3, 5, 2}, net.linear);
  expect_layer("unbiased", {3}, net.unbiased);
  expect_layer("conv1d", {4, 7}, net.conv1d);
  expect_layer("conv2d", {5, 4, 2}, net.conv2d);
  expect_layer("square", {4, 3, 3}, net.square);
  expect_layer("depthwise", {3, 4, 3}, net.depthwise);
  expect_layer("up", {3, 2, 4}, net.up);
  expect_layer("flat", {3, 4, 2}, [&](const Expression& x) { return net.flat(nn::flatten(x)); });
  expect_layer("unflat", {24}, [](const Expression& x) { return nn::unflatten(x, {3, 4, 2}); });
  expect_layer("pool", {5, 4, 2}, [](const Expression& x) { return avg_pool2d(x, 3, 2, 1); });
  expect_layer("layer_norm", {4, 3}, net.layer_norm);
  expect_layer("rms_norm", {4, 3}, net.rms_norm);
  expect_layer("batch_norm1d", {3, 4}, net.batch_norm1d);
  expect_layer("batch_norm2d", {2, 4, 3}, net.batch_norm2d);
  expect_layer("lstm", {3, 4}, net.lstm);
  expect_layer("gru", {3, 4}, net.gru);
  expect_layer("pre_norm", {4, 3}, net.pre_norm);
  expect_call("embedding", {}, [&](const Inputs&) {
    return net.embedding(g, {{4, 0, 4}, {1, 2, 0}});
  });
  expect_call("bayesian", {}, [&](const Inputs&) { return net.bayesian.kl(g); });
  expect_call("attention", {{4, 2}, {4, 3}, {4, 3}}, [&](const Inputs& xs) {
    return net.attention(xs[0], xs[1], xs[2],
                         input(g, {3, 2}, {0, -INFINITY, 0.5F, 1, 0, -INFINITY}));
  });
  g.set_training(false);
  expect_layer("evaluating", {2, 4, 3}, net.evaluating);
  expect_layer("post_norm", {4, 3}, net.post_norm);
  expect_layer("noisy", {3}, net.noisy);

  const Layers after("after.safetensors");
  const auto& wanted = after.m.get_storage().all_params;
  for (size_t i = 0; i < wanted.size(); ++i) {
    ParameterStorageBase& ours = *net.m.get_storage().all_params[i];
    EXPECT_THAT(as_vector(ours.is_statistic ? ours.whole_values() : ours.whole_gradient()),
                Pointwise(FloatNear(4e-5), as_vector(wanted[i]->whole_values())))
        << ours.name;
  }
}

TEST_F(PyTorch, AStateDictIsWrittenAsItWasRead) {
  const test::ScratchFolder folder;
  save_state_dict(folder.path("out"), net.m);
  Layers other("after.safetensors");
  load_state_dict(folder.path("out"), other.m);
  EXPECT_EQ(as_vector(*other.up.weight.values()), as_vector(*net.up.weight.values()));
  EXPECT_THAT(test::read_file(folder.path("out")),
              testing::HasSubstr(R"("conv2d.weight":{"dtype":"F32","shape":[3,2,3,2])"));
}

TEST_F(PyTorch, AStateDictThatDoesNotFitNamesTheKeyAndChangesNothing) {
  const std::string file = kRecords + "weights.safetensors";
  const auto expect_refusal = [&](const auto& add_layer, std::initializer_list<std::string> parts) {
    ParameterCollection model;
    const nn::Linear first(model, "linear", 3, 4, {.weight_init = ParameterInitConst(7)});
    add_layer(model);
    EXPECT_TRUE(test::throws_with([&] { load_state_dict(file, model); }, parts));
    EXPECT_THAT(as_vector(*first.weight.values()), testing::Each(7));
  };
  expect_refusal([](auto& m) { return nn::Linear(m, "other", 3, 4); }, {file, "other.weight"});
  expect_refusal([](auto& m) { return nn::Linear(m, "flat", 2, 24); }, {"flat.weight", "[24,2]"});
  expect_refusal([](auto& m) { return nn::Linear(m, "flat", 24, 2); }, {"no parameter for"});
}

TEST_F(PyTorch, AFilterInItsOrderIsNotReadAsOneOfConv2d) {
  for (const auto& [name, shape] :
       {std::pair{"square", Dim({3, 3, 3, 3})}, {"depthwise", {2, 2, 1, 6}}}) {
    ParameterCollection model;
    model.add_subcollection(name).add_parameters(shape, "weight");
    EXPECT_ERROR(load_safetensors(kRecords + "weights.safetensors", model), name);
  }
  const test::ScratchFolder folder;
  ParameterCollection plain;
  plain.add_parameters({3, 5, 3}, "weight");
  save_state_dict(folder.path("layer"),
                  nn::Conv1d(net.m, "alone", 5, 3, 3, {.bias = false}).parameters);
  EXPECT_ERROR(load_state_dict(folder.path("layer"), plain), "weight", "PyTorch's order");
  EXPECT_ERROR(save_state_dict(folder.path("plain"), plain), "weight", "PyTorch's order");
  save_safetensors(folder.path("plain"), plain);
  EXPECT_NO_THROW(load_safetensors(folder.path("plain"), plain));
}

}  // namespace
}  // namespace dynet
