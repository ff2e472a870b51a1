// Several devices at once, and what a GPU is asked to do. The other suites check its results.

#include <cmath>
#include <sstream>
#include <vector>

#include <gmock/gmock.h>

#include "dynet/compat/forked_workers.h"
#include "dynet_lite/builders/lstm.h"
#include "dynet_lite/checkpoint.h"
#include "dynet_lite/derivatives.h"
#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/expr.h"
#include "dynet_lite/functor.h"
#include "dynet_lite/graph/grad_check.h"
#include "dynet_lite/runtime/init.h"
#include "dynet_lite/safetensors.h"
#include "evolution/fixtures.h"
#include "ops/own_nodes.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/mock_gpu.h"
#include "support/small_model.h"

namespace dynet::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

class Devices : public testing::Test {
 protected:
  Devices() {
    detail::substitute_gpus() = {gpu_, other_gpu_};
    get_device_manager()->use_gpus({gpu_, other_gpu_});
  }
  ~Devices() override { gpu_->largest_allocation = SIZE_MAX; }

  Device* cpu_ = &detail::host_device();
  MockGpu* gpu_ = &MockGpu::get(0);
  MockGpu* other_gpu_ = &MockGpu::get(1);
};

using DevicesDeathTest = Devices;

TEST_F(DevicesDeathTest, TheMockCatchesTheHostAndOtherDevices) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const detail::Buffer memory(*gpu_, 4);
  float on_host = 0;
  EXPECT_DEATH(cpu_->fill(memory.floats(), 1, 0), "");
  EXPECT_DEATH(gpu_->fill(&on_host, 1, 0), "not its own");
  EXPECT_DEATH(other_gpu_->fill(memory.floats(), 1, 0), "not its own");
}

std::vector<std::string> devices_after(std::vector<std::string> flags) {
  std::string program = "program";
  std::vector<char*> arguments{program.data()};
  for (std::string& flag : flags) arguments.push_back(flag.data());
  int argc = static_cast<int>(arguments.size());
  char** argv = arguments.data();
  initialize(argc, argv);
  EXPECT_EQ(default_device, get_device_manager()->get(0));
  std::vector<std::string> names;
  for (const Device* device : get_device_manager()->get_devices()) names.push_back(device->name);
  return names;
}

TEST_F(Devices, AreChosenByFlags) {
  EXPECT_THAT(devices_after({"--dynet-gpu"}), ElementsAre("GPU:0", "CPU"));
  EXPECT_THAT(devices_after({"--dynet-gpus", "2"}), ElementsAre("GPU:0", "GPU:1", "CPU"));
  EXPECT_THAT(devices_after({"--dynet-gpu-ids=1,0"}), ElementsAre("GPU:0", "GPU:1", "CPU"));
  EXPECT_THAT(devices_after({"--dynet-devices", "CPU,GPU:1"}), ElementsAre("GPU:1", "CPU"));
  EXPECT_ERROR(get_device_manager()->get_global_device("GPU:0"), "GPU:1, CPU", "--dynet-devices");
  EXPECT_ERROR(devices_after({"--dynet-gpus=3"}), "no GPU:2", "GPU:0 to GPU:1");
  EXPECT_ERROR(devices_after({"--dynet-gpus=2", "--dynet-devices=GPU:0"}), "only one");
  EXPECT_EQ(default_device, other_gpu_) << "a refusal changed the devices";
  EXPECT_THAT(devices_after({}), ElementsAre("CPU"));
}

TEST_F(Devices, HoldWhatIsPutOnThem) {
  const std::vector<float> values{1, 2};
  const Dim dim({2});
  for (Device* device : get_device_manager()->get_devices()) {
    ParameterCollection model;
    const LookupParameter table = model.add_lookup_parameters(3, dim, "", device);
    ComputationGraph g;
    const Expression x = input(g, dim, values, device);
    const Expression elsewhere = zeros(g, dim, device == cpu_ ? gpu_ : cpu_);
    for (const Expression& placed :
         {x, input(g, 1.F, device), input(g, values.data(), device), input(g, dim, &values, device),
          input(g, dim, {1}, {5.F}, 0, device), one_hot(g, 2, 1, device), ones(g, dim, device),
          constant(g, dim, 3, device), random_normal(g, dim, 0, 1, device),
          random_uniform(g, &dim, 0, 1, device), random_gumbel(g, elsewhere, 0, 1, device),
          random_bernoulli(g, x, 0.5F, 1, NoiseSeed(1)),
          parameter(g, model.add_parameters(dim, device)), lookup(g, table, 1U), dropout(x, 0.5F),
          poisson_loss(pick(x, 1U), 2U), sparsemax(x),
          Expression(&g, g.add_function<Tanh>(device, {elsewhere.i}))}) {
      EXPECT_EQ(placed.get_device_name(), device->name) << "node " << placed.i;
      EXPECT_EQ(placed.value().device, device);
      EXPECT_TRUE(placed.value().is_valid());
    }
  }
}

TEST_F(Devices, DoNotMixWithoutToDevice) {
  ParameterCollection model;
  ComputationGraph g;
  const Expression w = parameter(g, model.add_parameters({2, 2}, other_gpu_));
  const Expression x = input(g, {2}, {1.F, 2.F}, cpu_);
  const Expression y = ones(g, {2});
  EXPECT_ERROR(cmult(x, y), "cmult", "CPU and GPU:0", "to_device");
  EXPECT_ERROR(affine_transform({y, w, y}), "affine_transform", "GPU:0", "GPU:1", "to_device");
  EXPECT_ERROR(concatenate({y, y, x}), "concatenate", "GPU:0 and CPU");
  EXPECT_ERROR(g.add_function<ScaledProduct>({x.i, y.i}, 1.F), "add_function", "CPU and GPU:0");
  EXPECT_EQ(to_device(y, gpu_).i, y.i);
  EXPECT_THAT(as_vector((to_device(x, gpu_) + y).value()), ElementsAre(2, 3));
}

struct Cube {
  static constexpr const char* name = "cube";
  static float value(float x) { return x * x * x; }
  static float slope(float x, float /*y*/) { return 3 * x * x; }
};

struct ProductFromAnywhere : ScaledProduct {
  using ScaledProduct::ScaledProduct;
  bool supports_multidevice() const override { return true; }
};

/// A table, a recurrent layer and an output layer, each on its own device.
struct Pipeline {
  Pipeline(Device* first, Device* second, Device* third) : middle(second), last(third) {
    detail::set_noise_seed(3);
    table = model.add_lookup_parameters(5, {3}, "", first);
    output = model.add_parameters({5, 4}, third);
    Device* usual = std::exchange(default_device, second);
    lstm = VanillaLSTMBuilder(1, 3, 4, model);
    default_device = usual;
    lstm.set_dropout(0.2F);
  }

  Expression loss(ComputationGraph& g) {
    lstm.new_graph(g);
    lstm.start_new_sequence();
    std::vector<Expression> losses;
    for (const unsigned word : {1U, 4U, 1U, 2U}) {
      const Expression h = lstm.add_input(to_device(lookup(g, table, word), middle));
      const Expression there = tanh(apply_functor(Cube{}, to_device(h, last) + 1));
      const Expression both(&g, g.add_function<ProductFromAnywhere>(last, {h.i, there.i}, 2.F));
      losses.push_back(pickneglogsoftmax(parameter(g, output) * (both + to_device(h, last)), word));
    }
    return sum(losses);
  }

  std::vector<float> train(bool batched) {
    AdamTrainer trainer(model, 0.05F);
    for (int step = 0; step < 3; ++step) {
      ComputationGraph g(batched);
      g.backward(loss(g));
      trainer.update();
    }
    return weights_of(model);
  }

  Device *middle, *last;
  ParameterCollection model;
  LookupParameter table;
  Parameter output;
  VanillaLSTMBuilder lstm;
};

TEST_F(Devices, CarryValuesAndGradientsAcross) {
  for (const bool batched : {false, true}) {
    const std::vector<float> expected = Pipeline(cpu_, cpu_, cpu_).train(batched);
    EXPECT_THAT(Pipeline(cpu_, gpu_, other_gpu_).train(batched),
                Pointwise(FloatNear(1e-5), expected));
    EXPECT_THAT(Pipeline(gpu_, other_gpu_, cpu_).train(batched),
                Pointwise(FloatNear(1e-5), expected));
  }
  Pipeline pipeline(other_gpu_, cpu_, gpu_);
  ComputationGraph g;
  EXPECT_TRUE(check_grad(pipeline.model, pipeline.loss(g), 0));
}

TEST_F(Devices, CarryDerivativesAcross) {
  ComputationGraph g;
  const Expression x = input(g, {2}, {1, 2}, cpu_);
  const Expression y = sum_elems(cube(to_device(x, gpu_)));
  EXPECT_EQ(grad(y, x).device(), cpu_);
  EXPECT_THAT(as_vector(grad(y, x).value()), ElementsAre(3, 12));
  EXPECT_THAT(as_vector(hvp(y, x, ones(g, {2}, cpu_)).value()), ElementsAre(6, 12));
}

TEST_F(Devices, AreWaitedForOnceAnUpdate) {
  ParameterCollection model;
  const LookupParameter table = model.add_lookup_parameters(5, {3});
  VanillaLSTMBuilder lstm(2, 3, 5, model);
  lstm.set_dropout(0.2F);
  AdamTrainer trainer(model);
  gpu_->reset_counts();
  ComputationGraph g;
  lstm.new_graph(g);
  lstm.start_new_sequence();
  std::vector<Expression> losses;
  for (const unsigned word : {1U, 4U, 1U}) {
    const Expression h = lstm.add_input(lookup(g, table, word));
    losses.push_back(pickneglogsoftmax(h, word) + hinge(h, word) + max_dim(h));
  }
  const Expression loss = sum(losses);
  g.forward(loss);
  g.backward(loss);
  EXPECT_EQ(gpu_->counts.reads, 0U);
  EXPECT_THAT(table.get_storage().non_zero_grads.size(), 2);
  trainer.update();
  EXPECT_EQ(gpu_->counts.reads, 1U);
  EXPECT_GT(as_scalar(loss.value()), 0);
  EXPECT_EQ(gpu_->counts.reads, 2U);
}

TEST_F(Devices, TakeABatchOfIndicesInOneCopy) {
  ParameterCollection model;
  const LookupParameter table = model.add_lookup_parameters(100, {3});
  ComputationGraph g;
  Expression row;
  for (unsigned word = 0; word < 100; ++word) row = lookup(g, table, word);
  gpu_->reset_counts();
  g.forward(row);
  EXPECT_EQ(gpu_->counts.launches, 2U);
}

TEST_F(Devices, RefuseAnUpdateFromALossThatIsNaNButNotFromAnInfiniteOne) {
  ParameterCollection model;
  const Parameter w = model.add_parameters({1}, ParameterInitConst(-1));
  SimpleSGDTrainer trainer(model, 1);
  ComputationGraph g;
  g.backward(log(parameter(g, w)));
  EXPECT_ERROR(trainer.update(), "NaN");
  g.backward(parameter(g, w) + INFINITY);
  trainer.update();
  EXPECT_EQ(as_scalar(*w.values()), -2);
}

TEST_F(Devices, ShareFilesAndWeights) {
  const ScratchFolder folder;
  const auto save_and_load = [&](Device* from, Device* to) {
    default_device = from;
    SmallModel saved;
    AdamTrainer saved_trainer(saved.model);
    saved.add_gradient(1);
    saved_trainer.update();
    TextFileSaver(folder.path("text")).save(saved.model);
    save_safetensors(folder.path("tensors"), saved.model);
    Checkpoint().add("model", saved.model).add("adam", saved_trainer).save(folder.path("all"));

    default_device = to;
    SmallModel text, tensors, copy, all;
    AdamTrainer trainer(all.model);
    TextFileLoader(folder.path("text")).populate(text.model);
    load_safetensors(folder.path("tensors"), tensors.model);
    copy.model.blend_from(saved.model, 1);
    Checkpoint().add("model", all.model).add("adam", trainer).load(folder.path("all"));
    for (const SmallModel* loaded : {&text, &tensors, &copy, &all})
      EXPECT_EQ(loaded->weights(), saved.weights());
    std::ostringstream state, saved_state;
    trainer.save(state);
    saved_trainer.save(saved_state);
    EXPECT_EQ(state.str(), saved_state.str());
  };
  save_and_load(gpu_, cpu_);
  save_and_load(cpu_, gpu_);
  save_and_load(gpu_, other_gpu_);
}

TEST_F(Devices, AreRefusedToForkedWorkers) {
  EXPECT_ERROR(detail::ForkedWorkers(1, 1, {}), "mp", "GPU:0", "--dynet-gpus");
}

std::vector<float> evolve(Device* device, const ESOptions& options) {
  default_device = device;
  Network network;
  SimpleSGDTrainer trainer(network.model, 0.01F);
  ESTrainer es(trainer, options);
  for (int generation = 0; generation < 2; ++generation) es.minimize(loss_of(network));
  es.simulate(episodes_of(network));
  return weights_of(network.model);
}

TEST_F(Devices, EvolveAsTheCpuDoes) {
  std::vector<ESOptions> all{{.rank = 1},
                             {.rank = 2},
                             {.independent_noise = true},
                             {.sampler = std::make_shared<CachedGaussianSampling>()}};
  for (const NamedStrategy& strategy : all_strategies()) all.push_back({.strategy = strategy.make});
  for (ESOptions& options : all) {
    SCOPED_TRACE(&options - all.data());
    options.population = 12;
    options.seed = 5;
    EXPECT_THAT(evolve(gpu_, options), Pointwise(FloatNear(1e-4), evolve(cpu_, options)));
  }
}

TEST_F(Devices, RunAGenerationInTheSameLaunchesWhateverItsSize) {
  const ThreadCount threads(4);
  for (const ESOptions& kind : {ESOptions{}, ESOptions{.rank = 2}, ESOptions{.strategy = snes()}}) {
    std::vector<size_t> launches;
    for (const unsigned population : {512U, 4096U}) {
      Network network;
      SimpleSGDTrainer trainer(network.model);
      ESOptions options = kind;
      options.population = population;
      ESTrainer es(trainer, options);
      gpu_->reset_counts();
      es.minimize(loss_of(network));
      launches.push_back(gpu_->counts.launches);
      // A few numbers for each member, where its direction has dozens.
      EXPECT_LT(gpu_->counts.bytes_read + gpu_->counts.bytes_written,
                16 * sizeof(float) * population);
    }
    EXPECT_EQ(launches[0], launches[1]);
  }
}

TEST_F(Devices, CutAPopulationToFitTheirMemory) {
  constexpr unsigned kWidth = 4096;
  const auto mean_loss = [&](size_t largest_allocation) {
    ParameterCollection model;
    const Parameter w = model.add_parameters({1}, ParameterInitConst(1));
    ESTrainer es(model, {.population = 2048, .strategy = snes(), .seed = 1});
    gpu_->largest_allocation = largest_allocation;
    return es
        .minimize([&](ComputationGraph& g) {
          return sum_elems(log_softmax(ones(g, {kWidth, 1}) * parameter(g, w))) * parameter(g, w);
        })
        .mean;
  };
  EXPECT_ERROR(mean_loss(kWidth * sizeof(float)), "out of memory");
  const double in_slices = mean_loss(32 * kWidth * sizeof(float));
  EXPECT_EQ(in_slices, mean_loss(SIZE_MAX));
}

}  // namespace
}  // namespace dynet::test
