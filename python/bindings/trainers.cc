// The optimizers.

#include <dynet_lite/es.h>
#include <dynet_lite/training.h>

#include "arguments.h"

namespace dynet::python {
namespace {

/// Binds a trainer whose settings are all floats.
template <class Type, class... Settings>
void def_trainer(nb::module_& module, const char* name, const char* doc,
                 const Settings&... settings) {
  nb::class_<Type, Trainer> type(module, name, doc);
  def(
      type, "__init__",
      [](Type* self, ParameterCollection& model,
         std::conditional_t<true, float, Settings>... values) {
        new (self) Type(model, values...);
      },
      "m"_a, settings...);
  def(
      type, "whoami", [name](const Type&) { return name; }, "The name of the class.");
}

template <class Type, class... Settings>
void def_adam(nb::module_& module, const char* name, const char* doc, const Settings&... more) {
  def_trainer<Type>(module, name, doc, "alpha"_a = 0.001, "beta_1"_a = 0.9, "beta_2"_a = 0.999,
                    "eps"_a = 1e-8, more...);
}

void bind_base(nb::module_& dynet) {
  nb::class_<Trainer> type(dynet, "Trainer",
                           "An optimizer. It clips the gradient's norm to 5 by default.");
  def(type, "__repr__", [](const Trainer& trainer) {
    return nb::str("<{} at a rate of {:g}, after {:.0f} updates>")
        .format(nb::find(trainer).type().attr("__name__"), trainer.learning_rate, trainer.updates);
  });
  def(
      type, "update", [](Trainer& trainer) { without_gil([&] { trainer.update(); }); },
      "Takes a step along the gradient, and clears that.");
  def(
      type, "update_subset",
      [](Trainer& trainer, const Integers& dense, const Integers& tables) {
        without_gil([&] { trainer.update(dense, tables); });
      },
      "updated_params"_a, "updated_lookups"_a,
      "Updates only the parameters and the tables at these positions.");
  def(type, "update_epoch", &Trainer::update_epoch, "r"_a = 1.F,
      "Does nothing, as in DyNet. Set learning_rate instead.");
  def(
      type, "restart",
      [](Trainer& trainer, std::optional<float> rate) {
        rate ? trainer.restart(*rate) : trainer.restart();
      },
      "learning_rate"_a = nb::none(), "Forgets the running state, such as momentum.");
  def(type, "status", &Trainer::status,
      "Prints the rate, and the counts of updates and clips, on standard error.");
  def(
      type, "set_sparse_updates",
      [](Trainer& trainer, Flag sparse) { trainer.sparse_updates_enabled = sparse; }, "su"_a,
      "Whether only the rows of a table that have a gradient are updated.");
  def(
      type, "set_clip_threshold",
      [](Trainer& trainer, float threshold) {
        trainer.clipping_enabled = threshold > 0;
        trainer.clip_threshold = std::max(threshold, 0.F);
      },
      "thr"_a, "Sets the largest norm of the gradient. At 0 or less, it is not clipped.");
  def(
      type, "get_clip_threshold", [](const Trainer& trainer) { return trainer.clip_threshold; },
      "The largest norm of the gradient, or 0 if it is not clipped.");
  def(
      type, "set_learning_rate", [](Trainer& trainer, float rate) { trainer.learning_rate = rate; },
      "value"_a, "Sets learning_rate.");
  type.def_rw("learning_rate", &Trainer::learning_rate, nb::call_guard<Lock>(),
              "The factor on each step.");
}

}  // namespace

void bind_trainers(nb::module_& dynet, nb::module_& lite) {
  bind_base(dynet);
  def_trainer<SimpleSGDTrainer>(dynet, "SimpleSGDTrainer", "Plain gradient descent.",
                                "learning_rate"_a = 0.1);
  def_trainer<CyclicalSGDTrainer>(dynet, "CyclicalSGDTrainer",
                                  "Descent at a rate that rises and falls.",
                                  "learning_rate_min"_a = 0.01, "learning_rate_max"_a = 0.1,
                                  "step_size"_a = 2000, "gamma"_a = 1.0);
  def_trainer<MomentumSGDTrainer>(dynet, "MomentumSGDTrainer", "Descent with momentum.",
                                  "learning_rate"_a = 0.01, "mom"_a = 0.9);
  def_trainer<AdagradTrainer>(dynet, "AdagradTrainer", "Adagrad.", "learning_rate"_a = 0.1,
                              "eps"_a = 1e-20);
  def_trainer<AdadeltaTrainer>(dynet, "AdadeltaTrainer", "Adadelta.", "eps"_a = 1e-6,
                               "rho"_a = 0.95);
  def_trainer<RMSPropTrainer>(dynet, "RMSPropTrainer", "RMSProp.", "learning_rate"_a = 0.001,
                              "eps"_a = 1e-8, "rho"_a = 0.9);
  def_adam<AdamTrainer>(dynet, "AdamTrainer", "Adam.");
  def_adam<AmsgradTrainer>(dynet, "AmsgradTrainer", "Adam with the largest second moment so far.");
  def_adam<AdamWTrainer>(lite, "AdamWTrainer", "Adam with decoupled weight decay.",
                         "weight_decay"_a = 0.01);
  def_trainer<ClipUpTrainer>(lite, "ClipUpTrainer",
                             "Momentum with a speed limit, which suits PGPE.", "max_speed"_a = 0.15,
                             "mom"_a = 0.9);
}

}  // namespace dynet::python
