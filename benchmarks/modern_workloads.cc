// Today's small nets, written as a user would. peers/peer_torch.py has the same five.
// Usage: modern_workloads [--dynet-* flags] NAME|all [SECONDS]
// Prints: name, units a second, unit, and the loss a unit at the first step and at the last.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <dynet_lite/derivatives.h>
#include <dynet_lite/nn.h>
#include <dynet_lite/training.h>

namespace {

using namespace dynet;
using Clock = std::chrono::steady_clock;

double budget_seconds = 2;
std::mt19937 engine(7);

/// Trains by Adam on the sum of loss(cg).
template <class Loss>
void measure(const char* name, const char* unit, unsigned units, ParameterCollection& model,
             const Loss& loss) {
  AdamTrainer trainer(model);
  const auto step = [&] {
    ComputationGraph cg;
    const Expression total = sum_batches(loss(cg));
    const float value = as_scalar(cg.forward(total));
    cg.backward(total);
    trainer.update();
    return value / static_cast<float>(units);
  };
  const float first = step();
  float last = first;
  double steps = 0;
  double seconds = 0;
  for (const auto start = Clock::now(); seconds < budget_seconds; ++steps) {
    last = step();
    seconds = std::chrono::duration<double>(Clock::now() - start).count();
  }
  std::printf("%s %.6g %s %.4g %.4g\n", name, steps * units / seconds, unit, first, last);
}

/// 64 minibatches of random pixels and labels.
class Pictures {
 public:
  explicit Pictures(unsigned batch) : batch_(batch), pixels_(64), labels_(64) {
    for (size_t i = 0; i < pixels_.size(); ++i) {
      for (unsigned n = 0; n < 784 * batch; ++n)
        pixels_[i].push_back(std::generate_canonical<float, 24>(engine));
      for (unsigned n = 0; n < batch; ++n) labels_[i].push_back(engine() % 10);
    }
  }
  Expression next(ComputationGraph& cg, Dim shape) {
    at_ = engine() % pixels_.size();
    shape.bd = batch_;
    return input(cg, shape, pixels_[at_]);
  }
  const std::vector<unsigned>& labels() const { return labels_[at_]; }

 private:
  unsigned batch_;
  size_t at_ = 0;
  std::vector<std::vector<float>> pixels_;
  std::vector<std::vector<unsigned>> labels_;
};

void transformer() {
  constexpr unsigned kSequences = 16, kLength = 64;
  ParameterCollection model;
  const nn::Embedding embed(model, "embed", 256, 128);
  const nn::Embedding places(model, "places", kLength, 128);
  const nn::TransformerOptions options{.activation = gelu, .norm_first = true, .causal = true};
  const nn::TransformerEncoderLayer first(model, "first", 128, 4, 512, options);
  const nn::TransformerEncoderLayer second(model, "second", 128, 4, 512, options);
  const nn::LayerNorm norm(model, "norm", 128);
  const nn::Linear output(model, "output", 128, 256);
  measure("transformer", "tokens", kSequences * kLength, model, [&](ComputationGraph& cg) {
    std::vector<std::vector<unsigned>> ids, next_ids;
    std::vector<unsigned> text(kLength + 1);
    for (unsigned i = 0; i < kSequences; ++i) {
      for (unsigned& id : text) id = engine() % 256;
      ids.emplace_back(text.begin(), text.end() - 1);
      next_ids.emplace_back(text.begin() + 1, text.end());
    }
    const Expression x = embed(cg, ids) + parameter(cg, places.weight);
    return sum_elems(cross_entropy(output(norm(second(first(x)))), next_ids));
  });
}

struct ConvNorm {
  ConvNorm(ParameterCollection& model, unsigned before, unsigned after, unsigned stride)
      : conv(model, "conv", before, after, 3, {.stride = stride, .padding = 1, .bias = false}),
        norm(model, "norm", after) {}
  Expression operator()(const Expression& x) const { return norm(conv(x)); }

  nn::Conv2d conv;
  nn::BatchNorm2d norm;
};

struct Residual {
  Residual(ParameterCollection& model, unsigned before, unsigned after, unsigned stride)
      : first(model, before, after, stride), second(model, after, after, 1) {
    if (stride > 1) shortcut = nn::Conv2d(model, "shortcut", before, after, 1, {.stride = stride});
  }
  Expression operator()(const Expression& x) const {
    return rectify(second(rectify(first(x))) + (shortcut ? (*shortcut)(x) : x));
  }

  ConvNorm first, second;
  std::optional<nn::Conv2d> shortcut;
};

void resnet() {
  ParameterCollection model;
  const ConvNorm stem(model, 1, 16, 1);
  const Residual blocks[] = {{model, 16, 16, 1}, {model, 16, 32, 2}, {model, 32, 64, 2}};
  const nn::Linear output(model, "output", 64, 10);
  Pictures data(32);
  measure("resnet", "examples", 32, model, [&](ComputationGraph& cg) {
    Expression x = rectify(stem(data.next(cg, {28, 28, 1})));
    for (const Residual& block : blocks) x = block(x);
    return cross_entropy(output(mean_dim(x, {0, 1})), data.labels());
  });
}

void conv_vae() {
  ParameterCollection model;
  const nn::ConvOptions halving{.stride = 2, .padding = 1};
  const nn::Conv2d down1(model, "down1", 1, 16, 4, halving);
  const nn::Conv2d down2(model, "down2", 16, 32, 4, halving);
  const nn::Linear encode(model, "encode", 1568, 32);
  const nn::Linear decode(model, "decode", 16, 1568);
  const nn::ConvTranspose2d up1(model, "up1", 32, 16, 4, halving);
  const nn::ConvTranspose2d up2(model, "up2", 16, 1, 4, halving);
  Pictures data(64);
  measure("conv_vae", "examples", 64, model, [&](ComputationGraph& cg) {
    const Expression x = data.next(cg, {28, 28, 1});
    const Expression code = encode(nn::flatten(rectify(down2(rectify(down1(x))))));
    const Expression mean = pick_range(code, 0, 16);
    const Expression log_variance = pick_range(code, 16, 32);
    const Expression z = reparameterized_normal(mean, exp(0.5F * log_variance));
    const Expression logits = up2(rectify(up1(nn::unflatten(rectify(decode(z)), {7, 7, 32}))));
    const Expression kl = 0.5F * sum_elems(exp(log_variance) + square(mean) - 1.F - log_variance);
    return sum_elems(binary_cross_entropy_with_logits(logits, x)) + kl;
  });
}

void bayes_mlp() {
  ParameterCollection model;
  const nn::BayesianLinear first(model, "first", 784, 256);
  const nn::BayesianLinear second(model, "second", 256, 256);
  const nn::BayesianLinear third(model, "third", 256, 10);
  Pictures data(64);
  measure("bayes_mlp", "examples", 64, model, [&](ComputationGraph& cg) {
    const Expression logits = third(rectify(second(rectify(first(data.next(cg, {784}))))));
    const Expression kl = first.kl(cg) + second.kl(cg) + third.kl(cg);
    return sum_batches(cross_entropy(logits, data.labels())) + 1e-3F * kl;
  });
}

/// The residual of Burgers' equation at random points (x, t).
void pinn() {
  ParameterCollection model;
  const nn::Linear hidden[] = {{model, "0", 2, 32}, {model, "1", 32, 32}, {model, "2", 32, 32}};
  const nn::Linear output(model, "output", 32, 1);
  measure("pinn", "points", 256, model, [&](ComputationGraph& cg) {
    const Expression points = random_uniform(cg, Dim({2}, 256), 0, 1);
    Expression h = points;
    for (const nn::Linear& layer : hidden) h = tanh(layer(h));
    const Expression u = output(h);
    const Expression slopes = grad(u, points);
    const Expression along_x = pick(slopes, 0);
    const Expression curvature = pick(grad(along_x, points), 0);
    return square(pick(slopes, 1) + cmult(u, along_x) - 0.01F * curvature);
  });
}

}  // namespace

int main(int argc, char** argv) {
  initialize(argc, argv);
  const std::string wanted = argc > 1 ? argv[1] : "all";
  if (argc > 2) budget_seconds = std::strtod(argv[2], nullptr);
  const std::pair<const char*, void (*)()> workloads[] = {{"transformer", transformer},
                                                          {"resnet", resnet},
                                                          {"conv_vae", conv_vae},
                                                          {"bayes_mlp", bayes_mlp},
                                                          {"pinn", pinn}};
  bool found = false;
  for (const auto& [name, run] : workloads) {
    if (wanted != "all" && wanted != name) continue;
    run();
    found = true;
  }
  if (!found) std::fprintf(stderr, "no workload named %s\n", wanted.c_str());
  return found ? 0 : 2;
}
