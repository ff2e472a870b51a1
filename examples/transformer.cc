// A transformer learns to predict the next character of any text, and then writes some of its own.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

#include <dynet_lite/minibatches.h>
#include <dynet_lite/nn.h>
#include <dynet_lite/schedules.h>
#include <dynet_lite/training.h>

#include "support/characters.h"
#include "support/training.h"

using namespace dynet;
using namespace examples;

namespace {

using Ids = std::vector<unsigned>;

constexpr unsigned kContext = 32;
constexpr unsigned kWidth = 64;
const nn::TransformerOptions kBlock{.activation = gelu, .norm_first = true, .causal = true};

struct Transformer {
  explicit Transformer(unsigned characters)
      : embed(model, "embed", characters, kWidth), output(model, "output", kWidth, characters) {}

  // The logits {characters,positions} of each passage.
  Expression operator()(ComputationGraph& cg, const std::vector<Ids>& passages) const {
    const Expression x = embed(cg, passages);
    const Expression positions = pick_range(parameter(cg, places.weight), 0, x.dim().cols(), 1);
    return output(norm(second(first(x + positions))));
  }

  ParameterCollection model;
  nn::Embedding embed, places{model, "places", kContext, kWidth};
  nn::TransformerEncoderLayer first{model, "first", kWidth, 4, 4 * kWidth, kBlock};
  nn::TransformerEncoderLayer second{model, "second", kWidth, 4, 4 * kWidth, kBlock};
  nn::LayerNorm norm{model, "norm", kWidth};
  nn::Linear output;
};

void train(Training& training, Transformer& net, const Ids& text, unsigned steps) {
  const auto length = static_cast<unsigned>(std::min<size_t>(kContext, text.size() - 1));
  Minibatches starts(text.size() - length, 16, 1);
  AdamWTrainer adam(net.model, 0.01F);
  adam.rate_schedule = warm_up(steps / 10, cosine_decay(steps + 1));
  const auto state = Checkpoint().add("model", net.model).add("adam", adam);
  training.run({"text", steps, state, "bits"}, [&](size_t step) {
    std::vector<Ids> passages, next;
    for (const unsigned start : starts.at(step)) {
      const auto first = text.begin() + start;
      passages.emplace_back(first, first + length);
      next.emplace_back(first + 1, first + 1 + length);
    }
    ComputationGraph cg;
    const Expression nats = mean_batches(mean_elems(cross_entropy(net(cg, passages), next)));
    const float bits = as_scalar(cg.forward(nats)) / std::log(2.F);
    cg.backward(nats);
    adam.update();
    return bits;
  });
}

void write_sample(const Transformer& net, Dict& alphabet, unsigned length) {
  Ids context = {static_cast<unsigned>(alphabet.convert("\n"))};
  for (unsigned i = 0; i < length; ++i) {
    ComputationGraph cg;
    cg.set_training(false);
    const Expression logits =
        pick(net(cg, {context}), static_cast<unsigned>(context.size() - 1), 1);
    context.push_back(as_indices(random_categorical_index(logits))[0]);
    std::cout << alphabet.convert(static_cast<int>(context.back()));
    if (context.size() > kContext) context.erase(context.begin());
  }
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  std::string path = SAMPLE_DIR "/../../LICENSE";
  unsigned steps = 1000;
  unsigned length = 400;
  const std::vector<Option> options = {{"--text", &path, "the UTF-8 file to learn from"},
                                       {"--steps", &steps, "minibatches to train on"},
                                       {"--length", &length, "characters to write"}};

  const char* summary = "Trains a character-level transformer.";
  return run_training(argc, argv, summary, options, [&](Training& training) {
    Dict alphabet;
    const Ids text = read_characters(path, alphabet);
    Transformer net(alphabet.size());
    train(training, net, text, steps);
    write_sample(net, alphabet, length);
  });
}
