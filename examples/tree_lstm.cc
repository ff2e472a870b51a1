// A tree LSTM labels every phrase of a parse tree with its sentiment. Each tree has its own shape,
// and so its own graph; the scheduler finds the nodes that can run together.
#include <cstdio>
#include <string>
#include <vector>

#include <dynet/dict.h>
#include <dynet/training.h>
#include <dynet/treelstm.h>

#include "support/layer.h"
#include "support/training.h"
#include "support/treebanks.h"

using namespace dynet;
using namespace examples;

namespace {

struct Vocabulary {
  // A phrase has the word "", and so gets an embedding too.
  explicit Vocabulary(const std::vector<Tree>& trees) {
    for (const Tree& tree : trees) {
      for (const TreeNode& node : tree) {
        words.convert(node.word);
        labels.convert(node.label);
      }
    }
    words.freeze();
    words.set_unk("<unknown>");
  }

  Dict words, labels;
};

struct Classifier {
  static constexpr unsigned kSize = 32;

  // The logits of the labels, for each node.
  std::vector<Expression> logits(ComputationGraph& cg, const Tree& tree) {
    lstm.start_new_sequence();
    std::vector<Expression> result;
    for (const TreeNode& node : tree) {
      const Expression word = lookup(cg, embeddings, vocabulary.words.convert(node.word));
      const int id = static_cast<int>(result.size());
      result.push_back(output(lstm.add_input(id, node.children, word)));
    }
    return result;
  }

  Vocabulary vocabulary;
  ParameterCollection model{};
  LookupParameter embeddings = model.add_lookup_parameters(vocabulary.words.size(), {kSize});
  NaryTreeLSTMBuilder lstm{/*N=*/2, /*layers=*/1, kSize, kSize, model};
  Layer output{model, kSize, vocabulary.labels.size()};
};

void train(Training& training, Classifier& net, const std::vector<Tree>& trees, unsigned steps) {
  AdamTrainer adam(net.model, 0.005F);
  const auto state = Checkpoint().add("model", net.model).add("adam", adam);
  training.run({"trees", steps, state}, [&](size_t /*step*/) {
    ComputationGraph cg;
    net.lstm.new_graph(cg);
    std::vector<Expression> losses;
    for (int i = 0; i < 16; ++i) {
      const Tree& tree = trees[rand0n(trees.size())];
      const std::vector<Expression> logits = net.logits(cg, tree);
      for (size_t node = 0; node < tree.size(); ++node) {
        const int label = net.vocabulary.labels.convert(tree[node].label);
        losses.push_back(pickneglogsoftmax(logits[node], label));
      }
    }
    const Expression loss = average(losses);
    const float value = as_scalar(cg.forward(loss));
    cg.backward(loss);
    adam.update();
    return value;
  });
}

void report_accuracy(Classifier& net, const std::vector<Tree>& trees) {
  size_t correct = 0;
  for (const Tree& tree : trees) {
    ComputationGraph cg;
    net.lstm.new_graph(cg);
    const auto best = as_vector(TensorTools::argmax(net.logits(cg, tree).back().value()));
    if (net.vocabulary.labels.convert(static_cast<int>(best.front())) == tree.back().label)
      ++correct;
  }
  std::printf("Test accuracy: %.2f%% of %zu roots\n", 100.0 * correct / trees.size(), trees.size());
}

}  // namespace

int main(int argc, char** argv) {
  std::string train_path = SAMPLE_DIR "/trees-train.txt";
  std::string test_path = SAMPLE_DIR "/trees-test.txt";
  unsigned steps = 500;
  const std::vector<Option> options = {{"--train", &train_path, "bracketed trees to learn from"},
                                       {"--test", &test_path, "bracketed trees to test on"},
                                       {"--steps", &steps, "minibatches to train on"}};

  const char* summary = "Trains a tree LSTM to label phrases.";
  return run_training(argc, argv, summary, options, [&](Training& training) {
    const std::vector<Tree> trees = read_trees(train_path);
    const std::vector<Tree> testing = read_trees(test_path);
    Classifier net{Vocabulary(trees)};
    train(training, net, trees, steps);
    report_accuracy(net, testing);
  });
}
