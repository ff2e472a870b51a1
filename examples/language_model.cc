// An LSTM learns to predict the next character of any text, and then writes some of its own.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

#include <dynet/cfsm-builder.h>
#include <dynet/dict.h>
#include <dynet/lstm.h>
#include <dynet/training.h>

#include "support/characters.h"
#include "support/training.h"

using namespace dynet;
using namespace examples;

namespace {

using Ids = std::vector<unsigned>;

struct LanguageModel {
  static constexpr unsigned kEmbedding = 32;
  static constexpr unsigned kHidden = 128;

  explicit LanguageModel(unsigned characters)
      : embeddings(model.add_lookup_parameters(characters, {kEmbedding})),
        lstm(1, kEmbedding, kHidden, model),
        output(kHidden, characters, model) {}

  // Builders load their weights into each new graph.
  void begin(ComputationGraph& cg) {
    lstm.new_graph(cg);
    lstm.start_new_sequence();
    output.new_graph(cg);
  }

  ParameterCollection model;
  LookupParameter embeddings;
  LSTMBuilder lstm;
  StandardSoftmaxBuilder output;
};

// Each step reads a minibatch of passages from random places. The loss is in bits a character.
void train(Training& training, LanguageModel& lm, const Ids& text, unsigned steps) {
  constexpr unsigned kPassages = 32;
  const size_t length = std::min<size_t>(48, text.size() - 1);
  AdamTrainer adam(lm.model, 0.01F);
  const auto state = Checkpoint().add("model", lm.model).add("adam", adam);
  training.run({"text", steps, state, "bits"}, [&](size_t /*step*/) {
    Ids starts(kPassages);
    for (unsigned& start : starts) start = rand0n(text.size() - length);
    const auto characters_at = [&](size_t offset) {
      Ids ids;
      for (const unsigned start : starts) ids.push_back(text[start + offset]);
      return ids;
    };

    ComputationGraph cg;
    lm.begin(cg);
    std::vector<Expression> losses;
    for (size_t t = 0; t < length; ++t) {
      const Expression state = lm.lstm.add_input(lookup(cg, lm.embeddings, characters_at(t)));
      losses.push_back(lm.output.neg_log_softmax(state, characters_at(t + 1)));
    }
    const Expression loss = mean_batches(average(losses)) / std::log(2.F);
    const float value = as_scalar(cg.forward(loss));
    cg.backward(loss);
    adam.update();
    return value;
  });
}

// The graph grows as it runs: each character drawn is the next input.
void write_sample(LanguageModel& lm, Dict& alphabet, unsigned length) {
  ComputationGraph cg;
  lm.begin(cg);
  unsigned character = alphabet.convert("\n");
  for (unsigned i = 0; i < length; ++i) {
    character = lm.output.sample(lm.lstm.add_input(lookup(cg, lm.embeddings, character)));
    std::cout << alphabet.convert(static_cast<int>(character));
  }
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  std::string path = SAMPLE_DIR "/../../LICENSE";
  unsigned steps = 500;
  unsigned length = 400;
  const std::vector<Option> options = {{"--text", &path, "the UTF-8 file to learn from"},
                                       {"--steps", &steps, "minibatches to train on"},
                                       {"--length", &length, "characters to write"}};

  const char* summary = "Trains a character-level language model.";
  return run_training(argc, argv, summary, options, [&](Training& training) {
    Dict alphabet;
    const Ids text = read_characters(path, alphabet);
    std::cout << text.size() << " characters, of " << alphabet.size() << " kinds.\n";
    LanguageModel lm(alphabet.size());
    train(training, lm, text, steps);
    write_sample(lm, alphabet, length);
  });
}
