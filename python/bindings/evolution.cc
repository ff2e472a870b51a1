#include "evolution.h"

#include <nanobind/stl/pair.h>

#include <limits>

#include "arguments.h"
#include "callback.h"
#include "rollout.h"

namespace dynet::python {
namespace {

/// The keywords are those of the JSON options, whose reader checks them.
ESOptions to_options(const nb::kwargs& keywords, ESOptions defaults) {
  if (keywords.contains("slice"))
    throw nb::value_error(
        "ESTrainer: a Python simulation gets the whole population; leave out slice");
  defaults.slice = ESOptions::kMaxPopulation;
  if (const nb::object bounds = keywords.attr("pop")("bounds", nb::none()); !bounds.is_none()) {
    if (nb::len(bounds) != 2) throw nb::value_error("bounds must be a pair: (lower, upper)");
    defaults.bounds = {to_array(bounds[0]).values, to_array(bounds[1]).values};
  }
  return parse_es_options(to_json(keywords), defaults);
}

Step step_of(bool update) { return update ? Step::kUpdate : Step::kAccumulate; }

double to_double(const nb::object& value) {
  if (nb::isinstance<PyExpression>(value)) return as_scalar(compute(to_expression(value)));
  return static_cast<double>(nb::float_(value));
}

NumpyArray to_vector(const std::vector<float>& values) {
  return to_numpy({{std::ssize(values)}, values});
}

template <auto kDriver>
ESStats drive(PyEsTrainer& self, const nb::callable& objective) {
  Callbacks callbacks;
  const auto build = [&](ComputationGraph& population) {
    return callbacks.call([&] {
      const BorrowedGraph borrowed(population);
      return to_expression(objective());
    });
  };
  return self.run(
      [&](ESTrainer& es) { return callbacks.run([&] { return (es.*kDriver)(build); }); });
}

ESStats simulate(PyEsTrainer& self, const nb::callable& simulation, Flag update) {
  Callbacks callbacks;
  const auto play = [&](Rollout& rollout) {
    callbacks.call([&] { run_rollout(simulation, rollout); });
  };
  return self.run([&](ESTrainer& es) {
    return callbacks.run([&] { return es.simulate(play, step_of(update)); });
  });
}

double evaluate(PyEsTrainer& self, const Candidate& candidate, const nb::callable& function) {
  Callbacks callbacks;
  const auto score = [&](ComputationGraph& member) {
    return callbacks.call([&] {
      const BorrowedGraph borrowed(member);
      return to_double(function());
    });
  };
  return self.run(
      [&](ESTrainer& es) { return callbacks.run([&] { return es.evaluate(candidate, score); }); });
}

FunctionSearchResult search_function(const nb::callable& function, const Array& start,
                                     double target, Size max_evaluations, Size restarts,
                                     const nb::kwargs& keywords) {
  start.require_shape("minimize_function", {std::ssize(start.values)});
  const ESOptions options =
      to_options(keywords, {.population = 0, .sigma = 0.5F, .strategy = cma_es()});
  const FunctionSearchSettings settings{
      .target = target, .max_evaluations = max_evaluations, .restarts = restarts};
  Callbacks callbacks;
  const auto cost = [&](const std::vector<float>& x) {
    return callbacks.call([&] { return to_double(function(to_vector(x))); });
  };
  return callbacks.run([&] { return minimize_function(cost, start.values, options, settings); });
}

void bind_results(nb::module_& lite) {
  nb::class_<ESStats>(
      lite, "ESStats",
      "How a generation went. If `stopped` is not empty, it says why the search is over.")
      .def_ro("generation", &ESStats::generation)
      .def_ro("mean", &ESStats::mean)
      .def_ro("best", &ESStats::best)
      .def_ro("worst", &ESStats::worst)
      .def_ro("sigma", &ESStats::sigma)
      .def_ro("failed", &ESStats::failed)
      .def_ro("missing", &ESStats::missing)
      .def_ro("late", &ESStats::late)
      .def_ro("stopped", &ESStats::stopped)
      .def("__repr__", repr_of_fields);
  nb::class_<Candidate>(lite, "Candidate", "Names a member. It can be sent to another process.")
      .def(nb::init<uint64_t, uint64_t>(), "generation"_a, "member"_a)
      .def_ro("generation", &Candidate::generation)
      .def_ro("member", &Candidate::member)
      .def("__reduce__",
           [](const Candidate& self) {
             return nb::make_tuple(nb::type<Candidate>(),
                                   nb::make_tuple(self.generation, self.member));
           })
      .def("__repr__", repr_of_fields);
  nb::class_<FunctionSearchResult>(lite, "FunctionSearchResult",
                                   "The best point that was found, and why the search stopped.")
      .def_prop_ro("x", [](const FunctionSearchResult& self) { return to_vector(self.x); })
      .def_ro("value", &FunctionSearchResult::value)
      .def_ro("evaluations", &FunctionSearchResult::evaluations)
      .def_ro("failed", &FunctionSearchResult::failed)
      .def_ro("stopped", &FunctionSearchResult::stopped)
      .def("__repr__", repr_of_fields);
}

void def_ask_and_tell(nb::class_<PyEsTrainer>& type) {
  def(
      type, "ask",
      [](PyEsTrainer& self, Flag maximize) {
        return without_gil(
            [&] { return self.get().ask(maximize ? Goal::kMaximize : Goal::kMinimize); });
      },
      "maximize"_a = false,
      "Opens a generation if none is open, and lists its candidates that have no result.");
  def(
      type, "weights_of",
      [](PyEsTrainer& self, const Candidate& candidate) {
        return to_vector(self.get().weights_of(candidate));
      },
      "candidate"_a,
      "A candidate's weights as one vector, which is empty if its generation is not open.");
  def(type, "evaluate", evaluate, "candidate"_a, "function"_a,
      "Calls function() on a graph whose parameters are the candidate's, and returns its number.");
  def(
      type, "starts_episode",
      [](PyEsTrainer& self, const Candidate& candidate) {
        return self.get().starts_episode(candidate);
      },
      "candidate"_a, "Under `windows`, whether a candidate must start a new episode.");
  def(
      type, "tell",
      [](PyEsTrainer& self, const Candidate& candidate, double value) {
        return self.get().tell(candidate, value);
      },
      "candidate"_a, "value"_a,
      "Records a result, or NaN for a failure. It is false if that came late or twice.");
  def(
      type, "finish",
      [](PyEsTrainer& self, Flag update) {
        return without_gil([&] { return self.get().finish(step_of(update)); });
      },
      "update"_a = true, "Learns from the results. Unless `update`, it only adds to the gradient.");
}

}  // namespace

void bind_evolution(nb::module_& lite) {
  bind_results(lite);
  nb::class_<PyEsTrainer> type(
      lite, "ESTrainer",
      "Trains by an evolution strategy. Give it a Trainer, or for cma_es, sep_cma_es and snes a "
      "collection. The options include population, sigma, strategy, shaping, rank, bounds and "
      "seed.");
  def(
      type, "__init__",
      [](PyEsTrainer* self, Trainer& trainer, const nb::kwargs& options) {
        new (self) PyEsTrainer(trainer, to_options(options, {}));
      },
      "trainer"_a, "options"_a, nb::keep_alive<1, 2>());
  def(
      type, "__init__",
      [](PyEsTrainer* self, ParameterCollection& model, const nb::kwargs& options) {
        new (self) PyEsTrainer(model, to_options(options, {}));
      },
      "model"_a, "options"_a);
  def(type, "__repr__", [](const PyEsTrainer& self) {
    const ESOptions& options = self.settings().options();
    return nb::str("<ESTrainer by {}, at generation {}>")
        .format(options.strategy()->traits().name, self.settings().generation());
  });
  type.def_prop_ro(
      "generation", [](const PyEsTrainer& self) { return self.settings().generation(); },
      nb::call_guard<Lock>(), "How many generations have finished.");
  def(type, "minimize", drive<&ESTrainer::minimize>, "objective"_a,
      "Runs a generation that lowers the scalar which objective() builds, once for all members.");
  def(type, "maximize", drive<&ESTrainer::maximize>, "objective"_a,
      "Runs a generation that raises the scalar which objective() builds, once for all members.");
  def(type, "accumulate_gradient", drive<&ESTrainer::accumulate_gradient>, "loss"_a,
      "Adds an estimate of the gradient of loss() to the parameters, and updates nothing.");
  def(type, "simulate", simulate, "simulation"_a, "update"_a = true,
      "Runs a generation that raises the rewards, one for each member, which simulation(rollout) "
      "returns.");
  def(
      type, "use_normalizer",
      [](PyEsTrainer& self, const nn::Normalizer& layer) { self.get().use_normalizer(layer); },
      "layer"_a, "Keeps the statistics of Rollout.normalized_input in a layer of the model.");
  def_ask_and_tell(type);
  def(lite, "minimize_function", search_function, "function"_a, "start"_a,
      "target"_a.sig("...") = -std::numeric_limits<double>::infinity(),
      "max_evaluations"_a = 100000, "restarts"_a = 0, "options"_a,
      "Minimises a function of a vector. The options are ESTrainer's, and by default CMA-ES with a "
      "sigma of 0.5.");
}

}  // namespace dynet::python
