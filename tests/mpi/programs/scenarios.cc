// The ranks' side of run_jobs.py: scenarios FOLDER NAME... A check that fails throws, and so ends
// the job. FOLDER/results gets weights for the script to compare between jobs.

#include <mpi.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <new>
#include <numeric>
#include <thread>

#include "dynet_lite/checkpoint.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/es.h"
#include "dynet_lite/mpi.h"
#include "dynet_lite/scan.h"
#include "dynet_lite/train/trainers.h"

namespace {
std::atomic<size_t> allocations{0};
}

void* operator new(size_t bytes) {
  ++allocations;
  void* memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

#define CHECK(condition) detail::require(condition, "line ", __LINE__, ": ", #condition)

namespace dynet {
namespace {

std::string folder;

void expect_error(const std::string& part, const std::function<void()>& action) {
  std::string message = "no error";
  try {
    action();
  } catch (const std::exception& error) {
    message = error.what();
  }
  detail::require(message.find(part) != std::string::npos, "expected \"", part, "\": ", message);
}

bool same_on_all_ranks(uint32_t value) {
  const double mean = mpi::sum(value) / mpi::size();
  return mpi::sum(value == mean ? 0 : 1) == 0;
}

struct Net {
  static constexpr unsigned kRows = 400, kWidth = 4, kHidden = 9;

  Expression output(ComputationGraph& cg, const Expression& x, float drop = 0) const {
    const Expression hidden = tanh(parameter(cg, w) * x + parameter(cg, b));
    return parameter(cg, v) * (drop > 0 ? dropout(hidden, drop) : hidden);
  }
  Expression loss(ComputationGraph& cg, unsigned example, float drop = 0) const {
    const Expression x = lookup(cg, table, example * 7 % 23);
    return square(output(cg, x, drop) - static_cast<float>(example % 3));
  }
  /// With dropout, on an example that `rndeng` picks.
  Expression noisy_loss(ComputationGraph& cg) const { return loss(cg, rand0n(100), 0.25F); }
  /// This rank's share of 6 examples.
  void backward(unsigned step, bool mean = false) const {
    ComputationGraph cg;
    Expression total = zeros(cg, {1});
    for (unsigned i = mpi::rank(); i < 6; i += mpi::size()) total = total + loss(cg, 6 * step + i);
    if (mean) total = total * (mpi::size() / 6.F);
    cg.forward(total);
    cg.backward(total);
  }
  void noisy_step(Trainer& trainer) const {
    ComputationGraph cg;
    const Expression value = noisy_loss(cg);
    cg.forward(value);
    cg.backward(value);
    trainer.update();
  }
  /// An episode that is longer for some slices than for others.
  void play(Rollout& rollout) const {
    const MemberInput seen = rollout.normalized_input({kWidth});
    const Expression action = output(rollout.graph(), seen.expression, 0.25F);
    for (size_t step = 0; step < (rollout.first() < 8 ? 200U : 3U); ++step) {
      for (size_t i = 0; i < rollout.size(); ++i) {
        seen[i][step % kWidth] = rollout.reward(i) + rollout.seed() % 5;
      }
      const MemberValues actions = rollout.forward(action);
      for (size_t i = 0; i < rollout.size(); ++i) rollout.reward(i) += actions[i][0] / 100;
    }
  }
  /// Written to a file, since a launcher may cut long lines.
  void report(const std::string& name) const {
    // Weight decay alone would keep the weights in proportion to the first ones.
    const std::vector<float> now = as_vector(*v.values());
    float moved = 0;
    for (size_t i = 0; i < now.size(); ++i)
      moved = std::max(moved, std::abs(now[i] * first_head[0] - now[0] * first_head[i]));
    detail::require(moved > 1e-6F, name, ": nothing was learned");
    if (mpi::rank() > 0) return;
    std::ofstream out(folder + "/results", std::ios::app);
    out << name << ':' << std::hexfloat;
    for (const auto& parameter : model.get_storage().all_params) {
      for (const float weight : as_vector(parameter->whole_values())) {
        out << ' ' << weight * parameter->pending_decay;
      }
    }
    out << '\n';
  }

  ParameterCollection model{1e-3F};
  ParameterCollection head = model.add_subcollection("head");
  LookupParameter table = model.add_lookup_parameters(kRows, {kWidth}, "table");
  Parameter w = model.add_parameters({kHidden, kWidth}, "w");
  Parameter b = model.add_parameters({kHidden}, "b");
  Parameter v = head.add_parameters({1, kHidden}, "v");
  std::vector<float> first_head = as_vector(*v.values());
};

using Generations = std::function<void(Net&, ESTrainer&)>;

void by_graph(Net& net, ESTrainer& es) {
  es.minimize([&](ComputationGraph& cg) { return net.noisy_loss(cg); });
  if (mpi::rank() == 0) rand01();  // As one that tests the model might.
}

void by_simulation(Net& net, ESTrainer& es) {
  es.simulate([&](Rollout& rollout) { net.play(rollout); });
}

void by_scan(Net& net, ESTrainer& es) {
  es.minimize([&](ComputationGraph& cg) {
    const auto step = [&](const State& x) { return State{x[0] + net.output(cg, x[0], 0.25F)}; };
    return squared_norm(scan(5, {ones(cg, {Net::kWidth})}, step)[0]);
  });
}

void by_windows(Net& net, ESTrainer& es) {
  es.simulate([&](Rollout& rollout) {
    auto* earned = rollout.carried<double>();
    for (size_t i = 0; i < rollout.size(); ++i)
      rollout.reward(i) = rollout.starts_episode(i) ? 1 : earned[i];
    net.play(rollout);
    for (size_t i = 0; i < rollout.size(); ++i) earned[i] = rollout.reward(i);
  });
}

void by_ask_and_tell(Net& net, ESTrainer& es) {
  for (const Candidate& candidate : es.ask()) {
    if (candidate.member == 7) continue;
    es.tell(candidate, es.evaluate(candidate, [&](ComputationGraph& cg) {
      detail::require(candidate.member != 8, "no luck");
      return as_scalar(net.loss(cg, 1).value());
    }));
  }
  const ESStats stats = es.finish();
  CHECK(stats.missing == 1 && stats.failed == 1 && stats.error == "no luck");
}

/// Each member looks up a row of its own, and only the first reads any constant.
void by_members_with_constants(Net& net, ESTrainer& es) {
  for (const Candidate& candidate : es.ask()) {
    es.tell(candidate, es.evaluate(candidate, [&](ComputationGraph& cg) {
      Expression loss = net.loss(cg, candidate.member);
      if (candidate.member == 0) loss = loss + sum_elems(const_lookup(cg, net.table, 30U));
      return as_scalar(loss.value());
    }));
  }
  es.finish();
}

void by_guide(Net& net, ESTrainer& es) {
  ComputationGraph cg;
  const Expression value = net.loss(cg, 2);
  cg.forward(value);
  cg.backward(value);
  es.minimize([&](ComputationGraph& graph) { return net.loss(graph, 2); });
}

void evolve(const std::string& name, const ESOptions& options, const Generations& generation,
            mpi::Exchange exchange = mpi::Exchange::kFitness) {
  reset_rng(5);
  Net net;
  net.table.set_updated(options.strategy()->traits().name != "cma_es");
  MomentumSGDTrainer trainer(net.model);
  ESTrainer es(trainer, options);
  mpi::distribute(es, exchange);
  for (int i = 0; i < 4; ++i) generation(net, es);
  net.report(name);
}

void evolution() {
  evolve("exact uneven", {.population = 26}, by_graph);
  evolve("exact one pair", {.population = 2}, by_graph);
  evolve("exact low rank", {.population = 14, .rank = 1, .independent_noise = true}, by_graph);
  evolve("exact table and columns",
         {.population = 10,
          .sampler = std::make_shared<CachedGaussianSampling>(),
          .columns = {.by_step = 0.5}},
         by_graph);
  evolve("exact odd", {.population = 7, .strategy = cma_es()}, by_graph);
  evolve("exact snes", {.population = 3, .strategy = snes()}, by_graph);
  evolve("exact guided", {.population = 12, .strategy = guided_es()}, by_guide);
  evolve("exact ask and tell", {.population = 10}, by_ask_and_tell);
  evolve("exact simulation", {.population = 42, .strategy = ars(), .slice = 4}, by_simulation);
  evolve("exact scan", {.population = 38, .independent_noise = true}, by_scan);
  evolve("exact windows", {.population = 42, .slice = 4, .windows = 3}, by_windows);
  evolve("exact one slice", {.population = 8}, by_simulation);
  evolve("exact constants", {.population = 10}, by_members_with_constants);
  constexpr auto kSums = mpi::Exchange::kSums;
  evolve("close constants", {.population = 10}, by_members_with_constants, kSums);
  evolve("close sums", {.population = 26}, by_graph, kSums);
  evolve("close low-rank sums", {.population = 4, .rank = 2}, by_graph, kSums);
  evolve("close moments", {.population = 10, .strategy = pgpe()}, by_graph, kSums);
}

/// Rank 0's first episode lasts until another rank has run a slice of rank 0's share.
void stealing() {
  detail::set_thread_count(1);  // Or rank 0's other threads could leave nothing to take.
  Net net;
  AdamTrainer adam(net.model);
  ESTrainer es(adam, {.population = 8 * mpi::size(), .slice = 2});
  mpi::distribute(es);
  std::atomic<unsigned> slices{0};
  const ESStats stats = es.simulate([&](Rollout& rollout) {
    ++slices;
    const Expression action = net.output(rollout.graph(), rollout.input({Net::kWidth}).expression);
    const auto play_until = [&](const char* sign) {
      while (!std::filesystem::exists(folder + sign)) {
        rollout.forward(action);
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    };
    if (mpi::rank() == 0) std::ofstream(folder + "/begun") << '\n';
    play_until("/begun");
    if (rollout.first() < 8 && mpi::rank() > 0) std::ofstream(folder + "/stolen") << '\n';
    if (rollout.first() == 0) play_until("/stolen");
    rollout.reward(0) = rollout.reward(1) = rollout.first();
  });
  CHECK(mpi::sum(slices) == 4 * mpi::size());
  CHECK(stats.mean == 4 * mpi::size() - 1);
}

struct TanhTrainer : Trainer {
  explicit TanhTrainer(ParameterCollection& collection) : Trainer(collection, 0.01F) {}
  void restart() override {}
  void update_rule(real /*gscale*/, const std::vector<Tensor*>& values) override {
    std::vector<float> weights = as_vector(*values[0]);
    const std::vector<float> slopes = as_vector(*values[1]);
    for (size_t i = 0; i < weights.size(); ++i) weights[i] -= learning_rate * std::tanh(slopes[i]);
    TensorTools::set_elements(*values[0], weights);
  }
};

template <class Rule>
void train(const std::string& name, mpi::Gradients gradients = mpi::Gradients::kSum) {
  Net net;
  for (const auto& parameter : net.model.get_storage().all_params) {
    Tensor weights = parameter->whole_values();
    if (std::is_same_v<Rule, EGTrainer>) TensorTools::clip(weights, 0.1F, 1);  // It takes logs.
  }
  net.first_head = as_vector(*net.v.values());
  Rule trainer(net.model);
  trainer.learning_rate = 0.01F;
  mpi::distribute(trainer, gradients);
  for (unsigned step = 0; step < 5; ++step) {
    net.backward(step, gradients == mpi::Gradients::kMean);
    if (step == 3 && mpi::rank() + 1 == mpi::size()) net.table.get_storage().mark_whole_gradient();
    trainer.update();
  }
  net.report("close " + name);
}

/// Evolution trains the head, which backprop reaches too.
void hybrid(const std::string& name, mpi::Gradients gradients, mpi::Exchange exchange) {
  Net net;
  SimpleSGDTrainer trainer(net.model, 0.01F);
  ESTrainer es(net.head, {.population = 10, .sigma = 0.1F});
  mpi::distribute(trainer, gradients);
  mpi::distribute(es, exchange);
  for (unsigned step = 0; step < 5; ++step) {
    net.backward(step, gradients == mpi::Gradients::kMean);
    es.accumulate_gradient([&](ComputationGraph& cg) { return net.noisy_loss(cg); });
    trainer.update();
  }
  net.report("close " + name);
}

void backprop() {
  reset_rng(5);
  train<SimpleSGDTrainer>("sgd");
  train<SimpleSGDTrainer>("mean", mpi::Gradients::kMean);
  train<CyclicalSGDTrainer>("cyclical");
  train<MomentumSGDTrainer>("momentum");
  train<AdagradTrainer>("adagrad");
  train<AdadeltaTrainer>("adadelta");
  train<RMSPropTrainer>("rmsprop");
  train<AdamTrainer>("adam");
  train<AmsgradTrainer>("amsgrad");
  train<AdamWTrainer>("adamw");
  train<EGTrainer>("eg");
  train<ClipUpTrainer>("clip up");
  train<TanhTrainer>("own rule");
  hybrid("hybrid", mpi::Gradients::kSum, mpi::Exchange::kFitness);
  hybrid("hybrid of means and sums", mpi::Gradients::kMean, mpi::Exchange::kSums);
}

/// Runs with no seed given.
void seeds() {
  const auto noise = [] {
    ComputationGraph cg;
    return static_cast<uint32_t>(as_scalar(random_uniform(cg, {1}, 0, 1 << 24).value()));
  };
  CHECK(same_on_all_ranks(noise()) && same_on_all_ranks((*rndeng)()));
  Net net;
  AdamTrainer adam(net.model);
  mpi::distribute(adam);
  CHECK(!same_on_all_ranks(noise()) && !same_on_all_ranks((*rndeng)()));
  uint32_t on_thread = 0;
  std::thread([&] { on_thread = noise(); }).join();
  CHECK(!same_on_all_ranks(on_thread));

  if (mpi::rank() == 1) noise();
  const Parameter late = net.model.add_parameters({1}, ParameterInitUniform(0, 1 << 24));
  CHECK(same_on_all_ranks(as_scalar(*late.values())));
  CHECK(same_on_all_ranks(ESTrainer(adam).options().seed));
  net.noisy_step(adam);
}

void costs() {
  Net net;
  AdamTrainer adam(net.model);
  ESTrainer es(net.model, {.population = 60, .slice = 20});
  mpi::distribute(adam);
  mpi::distribute(es);
  const auto check_cost = [&](size_t most_bytes, const std::function<void()>& step) {
    for (int i = 0; i < 3; ++i) step();
    const size_t allocated = allocations;
    const uint64_t received = mpi::bytes_received();
    step();
    CHECK(allocations == allocated);
    CHECK(mpi::bytes_received() - received < most_bytes);
  };
  // The table alone has 6,400 bytes.
  check_cost(700, [&] {
    net.backward(0);
    adam.update();
  });
  check_cost(60 * 9, [&] {
    es.accumulate_gradient([&](ComputationGraph& cg) { return net.loss(cg, 1); });
  });
  check_cost(60 * 9,
             [&] { es.simulate([](Rollout& slice) { slice.reward(0) = 1; }, Step::kAccumulate); });
}

/// Errors that every rank gets, after which the job can go on.
void errors() {
  const bool odd = mpi::rank() == 1;
  const auto distribute_changed = [&](const std::function<void(Net&, AdamTrainer&)>& change) {
    Net net;
    AdamTrainer adam(net.model);
    net.model.add_parameters({2}, ParameterInitConst(0), "extra");
    if (odd) change(net, adam);
    mpi::distribute(adam);
  };
  expect_error("\"no more parameters\" where rank 1 has \"/more {3,2}\"", [&] {
    distribute_changed([](Net& net, AdamTrainer&) {
      net.model.add_parameters({3, 2}, ParameterInitConst(0), "more");
    });
  });
  expect_error("\"learning_rate 0.001\" where rank 1 has \"learning_rate 0.5\"", [&] {
    distribute_changed([](Net&, AdamTrainer& adam) { adam.learning_rate = 0.5F; });
  });
  expect_error("the weights of /w",
               [&] { distribute_changed([](Net& net, AdamTrainer&) { net.w.scale(2); }); });

  Net net;
  AdamTrainer adam(net.model);
  ESTrainer unlike(adam, {.population = odd ? 8U : 6U});
  expect_error("\"population 6\" where rank 1 has \"population 8\"",
               [&] { mpi::distribute(unlike); });

  ESTrainer es(adam, {.population = 24, .slice = 2});
  mpi::distribute(es);
  expect_error(odd ? "no data" : "rank 1: no data", [&] {
    es.minimize([&](ComputationGraph& cg) {
      detail::require(!odd, "no data");
      return net.loss(cg, 0);
    });
  });
  expect_error("no data", [&] {
    es.minimize([&](ComputationGraph& cg) {
      detail::require(!odd, "no data");
      return net.loss(cg, 0) * static_cast<float>(mpi::sum(1));
    });
  });
  ESTrainer one_slice_each(adam, {.population = 6, .slice = 2});
  mpi::distribute(one_slice_each);
  const auto simulate_badly = [&] {
    return one_slice_each.simulate([&](Rollout&) { detail::require(!odd, "no simulator"); });
  };
  CHECK(simulate_badly().failed == 2 && simulate_badly().error == "no simulator");
  expect_error("no simulator", simulate_badly);
  const ESStats stats =
      es.simulate([&](Rollout& rollout) { detail::require(rollout.first() != 10, "fell over"); });
  CHECK(stats.generation == 0 && stats.failed == 2 && stats.error == "fell over");
  if (odd) net.b.scale(2);
  expect_error("the weights of /b", [&] { by_graph(net, es); });
  if (odd) net.b.scale(0.5F);

  mpi::distribute(adam);
  Checkpoint checkpoint;
  checkpoint.add("model", net.model);
  expect_error("rank 1 is in Checkpoint::save while rank 0 is in a trainer's update",
               [&] { odd ? checkpoint.save(folder + "/never") : adam.update(); });
  expect_error("no/folder", [&] { checkpoint.save(folder + "/no/folder"); });
  checkpoint.save(folder + "/saved");
  expect_error("missing", [&] { checkpoint.load(folder + (odd ? "/missing" : "/saved")); });
  std::thread([&] { expect_error("only the thread", [] { mpi::sum(1); }); }).join();

  if (odd) TensorTools::constant(net.b.get_storage().g, std::nanf(""));
  expect_error("the gradient of /b is NaN", [&] { adam.update(); });
  adam.update();
  if (odd) net.v.scale(1.0001F);
  adam.update();  // Step 2: the next check is at step 3.
  expect_error("the weights of /head/v", [&] { adam.update(); });
}

void together() {
  seeds();
  costs();
  errors();
}

void throwing() {
  Net net;
  AdamTrainer adam(net.model);
  mpi::distribute(adam);
  for (int step = 0;; ++step) {
    detail::require(step < 2 || mpi::rank() != 1, "the disk is on fire");
    net.noisy_step(adam);
  }
}

void catching() {
  try {
    throwing();
  } catch (const std::exception& error) {
    std::printf("caught: %s\n", error.what());
  }
}

/// If the folder has a file named "kill", the last rank dies in generation 5.
void resumed_evolution() {
  Net net;
  AdamTrainer adam(net.model, 0.01F);
  ESTrainer es(adam, {.population = 22, .strategy = pgpe(), .slice = 4});
  mpi::distribute(es);
  Checkpoint checkpoint;
  checkpoint.add("model", net.model).add("adam", adam).add("es", es);
  if (std::filesystem::exists(folder + "/run")) checkpoint.load(folder + "/run");
  if (mpi::rank() == 0) std::printf("from generation %zu\n", size_t{es.generation()});
  const bool doomed = std::filesystem::exists(folder + "/kill") && mpi::rank() + 1 == mpi::size();
  while (es.generation() < 8) {
    if (doomed && es.generation() == 5) std::raise(SIGKILL);
    es.generation() % 2 == 0 ? by_simulation(net, es) : by_graph(net, es);
    if (es.generation() == 3) checkpoint.save(folder + "/run");
  }
  net.report("exact resumed");
}

/// Each rank's dropout and data go on where they stopped, or start anew if the ranks are others.
void resumed_backprop() {
  Net net;
  AdamTrainer adam(net.model);
  Checkpoint checkpoint;
  checkpoint.add("model", net.model).add("adam", adam);
  const std::string path = folder + "/backprop";
  if (std::filesystem::exists(path)) checkpoint.load(path);
  mpi::distribute(adam);
  CHECK(mpi::size() == 1 || !same_on_all_ranks((*rndeng)()));
  net.noisy_step(adam);
  const auto noise_of_a_new_thread = [] {
    NoiseState state;
    std::thread([&] { state = noise_state(); }).join();
    return static_cast<float>((state.seed + state.thread) % 1000);
  };
  noise_of_a_new_thread();
  checkpoint.save(path);
  std::vector<float> ends[2];
  for (std::vector<float>& end : ends) {
    for (int step = 0; step < 3; ++step) net.noisy_step(adam);
    end = as_vector(*net.w.values());
    end.push_back(noise_of_a_new_thread());
    checkpoint.load(path);
  }
  CHECK(ends[0] == ends[1]);
  ends[0].pop_back();
  CHECK(ends[0] != as_vector(*net.w.values()));
  if (mpi::rank() == 0) std::printf("%g updates\n", adam.updates);
}

/// Three ranks, of which the program keeps rank 0 to itself at first.
void host() {
  expect_error("call MPI_Init_thread", [] { mpi::initialize_on(MPI_COMM_WORLD); });
  const unsigned cpus = detail::thread_count();
  int provided = 0;
  int world_rank = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm workers = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank == 0 ? MPI_UNDEFINED : 0, 0, &workers);
  if (world_rank == 0) {
    expect_error("MPI_COMM_NULL", [&] { mpi::initialize_on(workers); });
  } else {
    mpi::initialize_on(workers, {.threads = 2});
    MPI_Comm_free(&workers);
    CHECK(mpi::size() == 2 && mpi::rank() + 1 == static_cast<unsigned>(world_rank));
    CHECK(detail::thread_count() == 2);
    evolve("exact uneven", {.population = 26}, by_graph);
    evolve("exact simulation", {.population = 42, .strategy = ars(), .slice = 4}, by_simulation);
    Net net;
    AdamTrainer adam(net.model);
    mpi::distribute(adam);
    mpi::leave();
    expect_error("has been left", [&] { adam.update(); });
  }
  mpi::initialize_on(MPI_COMM_WORLD);
  CHECK(mpi::sum(world_rank) == 3);
  CHECK(detail::thread_count() == std::max(1U, cpus / 3));
  MPI_Finalize();
  CHECK(mpi::size() == 1);
}

}  // namespace
}  // namespace dynet

int main(int argc, char** argv) {
  using namespace dynet;
  const std::map<std::string, void (*)()> scenarios = {{"evolution", evolution},
                                                       {"stealing", stealing},
                                                       {"backprop", backprop},
                                                       {"together", together},
                                                       {"throwing", throwing},
                                                       {"catching", catching},
                                                       {"resumed_evolution", resumed_evolution},
                                                       {"resumed_backprop", resumed_backprop}};
  DynetParams params = extract_dynet_params(argc, argv);
  folder = argv[1];
  if (argv[2] == std::string("host")) {
    host();
    return 0;
  }
  if (std::getenv("NO_LAUNCHER") != nullptr) {
    initialize(params);
  } else {
    // Buckets so small that gradients and messages take several.
    mpi::initialize(params, {.check_every = 3, .bucket_bytes = 400});
  }
  for (int i = 2; i < argc; ++i) scenarios.at(argv[i])();
}
