// A variational autoencoder learns to draw clothes, and writes an image of its samples.
#include <cstdio>
#include <string>
#include <vector>

#include <dynet/expr.h>
#include <dynet/training.h>

#include "support/images.h"
#include "support/layer.h"
#include "support/png.h"
#include "support/training.h"

using namespace dynet;
using namespace examples;

namespace {

constexpr unsigned kHidden = 400;
constexpr unsigned kCode = 16;

struct Autoencoder {
  // The logit of each pixel's brightness.
  Expression decode(const Expression& code) const { return to_pixels(rectify(decoder(code))); }

  // The negative evidence lower bound, for each image.
  Expression loss(const Expression& pixels) const {
    const Expression hidden = rectify(encoder(pixels));
    const Expression mean = to_mean(hidden);
    const Expression log_variance = to_log_variance(hidden);

    // The noise enters as an input, so the gradient flows to the mean and the variance.
    const Expression standard = random_normal(*pixels.pg, mean.dim());
    const Expression logits = decode(mean + cmult(exp(0.5F * log_variance), standard));

    const Expression reconstruction = sum_elems(cmult(1.F - pixels, logits) - log_sigmoid(logits));
    const Expression kl_divergence =
        sum_elems(square(mean) + exp(log_variance) - log_variance - 1.F);
    return reconstruction + 0.5F * kl_divergence;
  }

  ParameterCollection model;
  Layer encoder{model, kPixels, kHidden};
  Layer to_mean{model, kHidden, kCode};
  Layer to_log_variance{model, kHidden, kCode};
  Layer decoder{model, kCode, kHidden};
  Layer to_pixels{model, kHidden, kPixels};
};

void train(Training& training, Autoencoder& vae, Images& images, unsigned steps) {
  AdamTrainer adam(vae.model, 0.002F);
  const auto state = Checkpoint().add("model", vae.model).add("adam", adam).add("order", images);
  training.run({"vae", steps, state}, [&](size_t /*step*/) {
    const Batch& batch = images.next_batch(128);
    ComputationGraph cg;
    const Expression pixels = input(cg, Dim({kPixels}, batch.size()), batch.pixels);
    const Expression loss = mean_batches(vae.loss(pixels));
    const float value = as_scalar(cg.forward(loss));
    cg.backward(loss);
    adam.update();
    return value;
  });
}

void draw_samples(const Autoencoder& vae, const std::string& path) {
  constexpr unsigned kColumns = 16;
  constexpr unsigned kRows = 8;
  ComputationGraph cg;
  const Expression images = logistic(vae.decode(random_normal(cg, Dim({kCode}, kColumns * kRows))));
  // The axes are x, y, column and row; an image wants x, column, y, row.
  const Expression grid = transpose(reshape(images, {kSide, kSide, kColumns, kRows}), {0, 2, 1, 3});
  write_png(path, kColumns * kSide, as_vector(grid.value()));
  std::printf("Wrote %u samples to %s\n", kColumns * kRows, path.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  std::string folder = kFashionMnistFolder;
  std::string output = "samples.png";
  unsigned steps = 4000;
  const std::vector<Option> options = {
      {"--data", &folder, "the folder of the IDX files, gzipped or not"},
      {"--output", &output, "the PNG file to write"},
      {"--steps", &steps, "minibatches to train on"}};

  const char* summary = "Trains a variational autoencoder on Fashion-MNIST.";
  return run_training(argc, argv, summary, options, [&](Training& training) {
    Images images(folder, "train");
    Autoencoder vae;
    std::fputs(parameter_table(vae.model).c_str(), stdout);
    train(training, vae, images, steps);
    draw_samples(vae, output);
  });
}
