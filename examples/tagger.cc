// Two LSTMs read a sentence from both ends, and tag each word with its part of speech. The code
// handles one sentence at a time; the scheduler batches the work of all those in a graph.
#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include <dynet/dict.h>
#include <dynet/lstm.h>
#include <dynet/training.h>

#include "support/layer.h"
#include "support/training.h"
#include "support/treebanks.h"

using namespace dynet;
using namespace examples;

namespace {

// A word's suffix says much about it, even if the word is new.
std::string suffix_of(const std::string& word) {
  return word.substr(word.size() - std::min<size_t>(word.size(), 3));
}

struct Vocabulary {
  explicit Vocabulary(const std::vector<Sentence>& sentences) {
    for (const Sentence& sentence : sentences) {
      for (const Token& token : sentence) {
        words.convert(token.word);
        suffixes.convert(suffix_of(token.word));
        tags.convert(token.tag);
      }
    }
    for (Dict* dict : {&words, &suffixes}) {
      dict->freeze();
      dict->set_unk("<unknown>");
    }
  }

  Dict words, suffixes, tags;
};

struct Tagger {
  static constexpr unsigned kSize = 48;

  void new_graph(ComputationGraph& cg) {
    forward_lstm.new_graph(cg);
    backward_lstm.new_graph(cg);
  }

  // The logits of the tags, for each word. Word dropout in training prepares for new words.
  std::vector<Expression> logits(ComputationGraph& cg, const Sentence& sentence, bool training) {
    std::vector<Expression> inputs;
    for (const Token& token : sentence) {
      const bool dropped = training && rand01() < 0.2F;
      const int word =
          dropped ? vocabulary.words.get_unk_id() : vocabulary.words.convert(token.word);
      const int suffix = vocabulary.suffixes.convert(suffix_of(token.word));
      inputs.push_back(lookup(cg, words, word) + lookup(cg, suffixes, suffix));
    }

    std::vector<Expression> states;
    states.reserve(inputs.size());
    forward_lstm.start_new_sequence();
    for (const Expression& x : inputs) states.push_back(forward_lstm.add_input(x));
    backward_lstm.start_new_sequence();
    for (size_t i = inputs.size(); i-- > 0;) {
      states[i] = output(concatenate({states[i], backward_lstm.add_input(inputs[i])}));
    }
    return states;
  }

  Vocabulary vocabulary;
  ParameterCollection model{};
  LookupParameter words = model.add_lookup_parameters(vocabulary.words.size(), {kSize});
  LookupParameter suffixes = model.add_lookup_parameters(vocabulary.suffixes.size(), {kSize});
  LSTMBuilder forward_lstm{1, kSize, kSize, model};
  LSTMBuilder backward_lstm{1, kSize, kSize, model};
  Layer output{model, 2 * kSize, vocabulary.tags.size()};
};

void train(Training& training, Tagger& tagger, const std::vector<Sentence>& sentences,
           unsigned steps) {
  AdamTrainer adam(tagger.model, 0.005F);
  const auto state = Checkpoint().add("model", tagger.model).add("adam", adam);
  training.run({"tagger", steps, state}, [&](size_t /*step*/) {
    ComputationGraph cg;
    tagger.new_graph(cg);
    std::vector<Expression> losses;
    for (int i = 0; i < 16; ++i) {
      const Sentence& sentence = sentences[rand0n(sentences.size())];
      const std::vector<Expression> logits = tagger.logits(cg, sentence, /*training=*/true);
      for (size_t t = 0; t < sentence.size(); ++t) {
        losses.push_back(
            pickneglogsoftmax(logits[t], tagger.vocabulary.tags.convert(sentence[t].tag)));
      }
    }
    const Expression loss = average(losses);
    const float value = as_scalar(cg.forward(loss));
    cg.backward(loss);
    adam.update();
    return value;
  });
}

void report_accuracy(Tagger& tagger, const std::vector<Sentence>& sentences) {
  size_t correct = 0;
  size_t total = 0;
  for (const Sentence& sentence : sentences) {
    ComputationGraph cg;
    tagger.new_graph(cg);
    const Expression logits = concatenate_cols(tagger.logits(cg, sentence, /*training=*/false));
    const auto best = as_vector(TensorTools::argmax(logits.value()));
    for (size_t t = 0; t < sentence.size(); ++t) {
      if (tagger.vocabulary.tags.convert(static_cast<int>(best[t])) == sentence[t].tag) ++correct;
    }
    total += sentence.size();
  }
  std::printf("Test accuracy: %.2f%% of %zu words\n", 100.0 * correct / total, total);
}

}  // namespace

int main(int argc, char** argv) {
  std::string train_path = SAMPLE_DIR "/tags-train.conllu";
  std::string test_path = SAMPLE_DIR "/tags-test.conllu";
  unsigned steps = 1000;
  const std::vector<Option> options = {{"--train", &train_path, "a CoNLL-U file to learn from"},
                                       {"--test", &test_path, "a CoNLL-U file to test on"},
                                       {"--steps", &steps, "minibatches to train on"}};

  const char* summary = "Trains a BiLSTM part-of-speech tagger.";
  return run_training(argc, argv, summary, options, [&](Training& training) {
    const std::vector<Sentence> sentences = read_conllu(train_path);
    const std::vector<Sentence> testing = read_conllu(test_path);
    Tagger tagger{Vocabulary(sentences)};
    train(training, tagger, sentences, steps);
    report_accuracy(tagger, testing);
  });
}
