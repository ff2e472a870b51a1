// Two models that played no part in tuning, on DyNet's API so that they build on DyNet too.
// Usage: other_workloads [--dynet-* flags] [SECONDS]
// Prints: name, units a second, unit, mean loss over the first and over the last tenth of the
// steps.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#include <dynet/expr.h>
#include <dynet/gru.h>
#include <dynet/training.h>

using namespace dynet;

namespace {

constexpr unsigned kSentences = 8;

std::vector<unsigned> random_sentence(unsigned vocabulary) {
  static std::mt19937 engine(3);
  std::vector<unsigned> words(6 + engine() % 15);
  for (unsigned& word : words) word = engine() % (1 + engine() % vocabulary);
  return words;
}

/// `add_losses` builds one sentence, adding a loss or more, and returns its length.
using Model = std::function<size_t(ComputationGraph&, std::vector<Expression>& losses)>;

void measure(const char* name, double seconds, ParameterCollection& parameters,
             const std::function<void(ComputationGraph&)>& new_graph, const Model& add_losses) {
  using Clock = std::chrono::steady_clock;
  AdamTrainer trainer(parameters);
  std::vector<double> history;
  const auto step = [&] {
    ComputationGraph cg;
    new_graph(cg);
    std::vector<Expression> losses;
    double words = 0;
    for (unsigned i = 0; i < kSentences; ++i) words += static_cast<double>(add_losses(cg, losses));
    const Expression loss = sum(losses);
    history.push_back(as_scalar(cg.forward(loss)) / words);
    cg.backward(loss);
    trainer.update();
    return words;
  };
  step();
  double words = 0;
  std::chrono::duration<double> elapsed{};
  for (const auto start = Clock::now(); elapsed.count() < seconds; elapsed = Clock::now() - start)
    words += step();
  const auto tenth = static_cast<long>(history.size() / 10 + 1);
  std::printf("%s %.6g words %.4g %.4g\n", name, words / elapsed.count(),
              std::accumulate(history.begin(), history.begin() + tenth, 0.0) / tenth,
              std::accumulate(history.end() - tenth, history.end(), 0.0) / tenth);
}

/// A GRU encoder and a GRU decoder with dot-product attention, which learn to copy a sentence.
void attention(double seconds) {
  const unsigned vocabulary = 1500;
  const unsigned size = 96;
  ParameterCollection m;
  const LookupParameter embeddings = m.add_lookup_parameters(vocabulary, {size});
  GRUBuilder encoder(1, size, size, m);
  GRUBuilder decoder(1, size, size, m);
  const Parameter mix = m.add_parameters({size, 2 * size});
  const Parameter output = m.add_parameters({vocabulary, size});
  Expression to_mix, to_output;
  const auto new_graph = [&](ComputationGraph& cg) {
    encoder.new_graph(cg);
    decoder.new_graph(cg);
    to_mix = parameter(cg, mix);
    to_output = parameter(cg, output);
  };
  measure("attention", seconds, m, new_graph,
          [&](ComputationGraph& cg, std::vector<Expression>& losses) {
            const std::vector<unsigned> words = random_sentence(vocabulary);
            std::vector<Expression> states;
            states.reserve(words.size());
            encoder.start_new_sequence();
            for (const unsigned word : words)
              states.push_back(encoder.add_input(lookup(cg, embeddings, word)));
            const Expression values = concatenate_cols(states);
            const Expression keys = transpose(values);
            decoder.start_new_sequence({states.back()});
            unsigned previous = 0;
            for (const unsigned word : words) {
              const Expression h = decoder.add_input(lookup(cg, embeddings, previous));
              const Expression context = values * softmax(keys * h);
              losses.push_back(
                  pickneglogsoftmax(to_output * tanh(to_mix * concatenate({h, context})), word));
              previous = word;
            }
            return words.size();
          });
}

/// A window tagger under a linear-chain CRF: many small nodes, and little arithmetic.
void crf(double seconds) {
  const unsigned vocabulary = 5000;
  const unsigned size = 40;
  const unsigned tags = 17;
  ParameterCollection m;
  const LookupParameter embeddings = m.add_lookup_parameters(vocabulary, {size});
  const Parameter hidden = m.add_parameters({150, 3 * size});
  const Parameter output = m.add_parameters({tags, 150});
  const Parameter transitions = m.add_parameters({tags, tags});
  Expression to_hidden, to_output, moves;
  const auto new_graph = [&](ComputationGraph& cg) {
    to_hidden = parameter(cg, hidden);
    to_output = parameter(cg, output);
    moves = parameter(cg, transitions);
  };
  measure("crf", seconds, m, new_graph, [&](ComputationGraph& cg, std::vector<Expression>& losses) {
    const std::vector<unsigned> words = random_sentence(vocabulary);
    std::vector<Expression> x = {zeros(cg, {size})};
    for (const unsigned word : words) x.push_back(dropout(lookup(cg, embeddings, word), 0.1F));
    x.push_back(x.front());
    Expression paths;
    std::vector<Expression> gold;
    for (size_t i = 0; i < words.size(); ++i) {
      const Expression scores =
          to_output * rectify(to_hidden * concatenate({x[i], x[i + 1], x[i + 2]}));
      gold.push_back(pick(scores, words[i] % tags));
      if (i > 0) gold.push_back(pick(pick(moves, words[i - 1] % tags), words[i] % tags));
      paths = i == 0 ? scores : scores + logsumexp_dim(colwise_add(moves, paths), 0);
    }
    losses.push_back(logsumexp_dim(paths, 0) - sum(gold));
    return words.size();
  });
}

}  // namespace

int main(int argc, char** argv) {
  initialize(argc, argv);
  const double seconds = argc > 1 ? std::strtod(argv[1], nullptr) : 2;
  attention(seconds);
  crf(seconds);
}
