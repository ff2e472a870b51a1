#pragma once

// What the manual's fragments of C++ take for granted. They are compiled, but not linked.

#include <filesystem>
#include <vector>

#include <dynet/expr.h>
#include <dynet/io.h>
#include <dynet/training.h>
#include <dynet/treelstm.h>
#include <dynet_lite/es.h>
#include <dynet_lite/report.h>

using namespace dynet;

extern int argc;
extern char** argv;
extern ParameterCollection model, encoder, decoder, routing;
extern AdamTrainer trainer;
extern ESTrainer es;
extern ComputationGraph cg, g;
extern Parameter w;
extern LookupParameter words;
extern Expression x, logits, loss, left_word, right_word, phrase;
extern std::vector<Expression> inputs, outputs;
extern std::vector<float> drawn, again, weights, start, images, rewards;
extern std::vector<unsigned> labels;
extern unsigned seed;

void train_one_epoch();
float train_one_step();
float evaluate();
Expression objective(ComputationGraph& cg);
Expression policy(ComputationGraph& cg, const Expression& observation);
double measure(const std::vector<float>& weights);
double cost(const std::vector<float>& x);

struct Game {
  explicit Game(uint64_t seed);
  void observe(float* observation) const;
  double step(const float* action);
  bool over() const;
};
