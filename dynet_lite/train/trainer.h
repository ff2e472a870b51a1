#pragma once

#include <array>
#include <functional>
#include <iosfwd>
#include <memory>
#include <new>
#include <vector>

#include "dynet_lite/params/collection.h"
#include "dynet_lite/train/parameter_state.h"
#include "dynet_lite/train/shadow.h"
#include "dynet_lite/train/weight_average.h"

namespace dynet {

struct Trainer;

namespace detail {

class Fingerprint;

/// Runs at the start of each update, before the gradients are checked and clipped.
struct UpdateHook {
  virtual ~UpdateHook() = default;
  virtual void before_update(Trainer& trainer, Span<Trainable> trainables) = 0;
};

}  // namespace detail

/// An optimizer: it changes a model's weights by their gradients. For a rule of your own, override
/// `restart` and either `update_rule` or the three functions that call it.
struct Trainer {
  /// The trainer keeps the collection alive. It may gain parameters at any time.
  explicit Trainer(ParameterCollection& collection, real rate);
  virtual ~Trainer();

  /// Clips the gradients, applies the rule, clears the gradients and decays the weights. If a
  /// gradient is NaN, infinite or too large for the rule, it clears the gradients, changes nothing
  /// else, and throws. Weights that graphs have read only as constants are left alone.
  virtual void update();
  /// Updates only the given positions of parameters_list() and of lookup_parameters_list().
  void update(const std::vector<unsigned>& updated_params,
              const std::vector<unsigned>& updated_lookup_params);
  /// Only prints that it does nothing. Set `learning_rate` instead.
  void update_epoch(real r = 1);

  /// Forgets the rule's running state, such as momentum.
  virtual void restart() = 0;
  /// Forgets the rule's running state, and sets the learning rate.
  void restart(real rate);

  /// Writes the settings, counters, running state and moving average, in a binary form.
  virtual void save(std::ostream& out);
  /// Reads what the same kind of trainer saved for the same shapes. A failure changes nothing.
  virtual void populate(std::istream& in);
  /// Reads what `save` wrote, and then sets the learning rate to `rate`.
  void populate(std::istream& in, real rate);

  /// Has a part of the model, such as a subcollection, train at `rate_factor` times the learning
  /// rate, and with `decay_factor` times AdamW's weight decay. Where parts overlap, the last
  /// counts.
  void scale_rates(const ParameterCollection& part, float rate_factor, float decay_factor = 1);
  /// The learning rate of the next update: `learning_rate` times the schedule's factor.
  real scheduled_rate() const;

  /// The factor, at most 1, that brings the gradient's norm within `clip_threshold`.
  float clip_gradients();
  /// Folds the tables' pending weight decay into their stored weights.
  void rescale_and_reset_weight_decay();
  /// Prints "[lr=0.1 clips=2 updates=50] " to standard error, counting from the last call.
  void status();

  /// Which kind of average of the weights is kept, if any.
  MovingAverage moving_average() const { return average_.kind; }
  /// Keeps an average of the weights, of which a sample after every `update_freq`th update keeps
  /// the share `beta`. Call it before any update.
  void exponential_moving_average(float beta, unsigned update_freq = 1);
  /// Keeps the mean of the weights after every `update_freq`th update. Call it before any update.
  void cumulative_moving_average(unsigned update_freq = 1);
  /// Puts the average in place of the weights. Unless they are saved, training cannot go on.
  /// Without `bias_correction` an exponential average is taken to have started from 0.
  void swap_params_to_moving_average(bool save_weights = true, bool bias_correction = true);
  /// Puts the weights back in place of their average, as the next update also does. Those that have
  /// been loaded or set since the swap stay as they are.
  void swap_params_to_weights();

  /// Allocates all that the next update needs, as one must before forking workers that share it.
  void allocate_state();
  /// Transfers the learning rate and the counts: all that an update changes, except for tensors.
  void transfer_counters(StateArchive& archive);
  /// Lists the settings on which ranks must agree. Listing the rule's own allocates memory.
  void describe(detail::Fingerprint& fingerprint, bool with_rule);
  /// A pointer to this trainer that expires with it.
  std::weak_ptr<Trainer> weak_pointer() { return std::shared_ptr<Trainer>(alive_, this); }

  /// The size of a step. It may be changed at any time.
  real learning_rate = 0;
  /// If it is set, it gives a factor of the learning rate for the number of updates so far. That
  /// number is saved, so a schedule resumes. <dynet_lite/schedules.h> has the usual ones.
  std::function<double(uint64_t)> rate_schedule;
  /// Whether an update first scales the gradients to a joint norm of at most `clip_threshold`.
  bool clipping_enabled = true;
  real clip_threshold = 5;
  /// How many updates were clipped and how many made: in all, and since status().
  double clips = 0;
  double updates = 0;
  double clips_since_status = 0;
  double updates_since_status = 0;
  /// Whether a table's rows that have no gradient are left out of an update.
  bool sparse_updates_enabled = true;
  /// How many dense parameters, and how many tables, have their running state.
  unsigned aux_allocated = 0;
  unsigned aux_allocated_lookup = 0;
  /// The collection that it trains.
  ParameterCollection* model = nullptr;
  /// If not null, it runs at the start of each update. mpi::distribute puts its all-reduce here.
  std::shared_ptr<detail::UpdateHook> update_hook;

 protected:
  using Trainables = std::vector<detail::Trainable>;
  /// The name of a rule, and those of its members that are saved.
  struct Settings {
    const char* name;
    std::vector<real*> numbers = {};
    std::vector<unsigned*> counters = {};
  };

  Trainer() = default;

  /// Names the rule and lists the members that `save` and `populate` transfer.
  virtual Settings settings() { return {"Trainer"}; }
  /// Sets every moment and count of steps to 0, which is all that most rules need of `restart`.
  void zero_moments();
  /// Throws if the update must not be made. It is called before anything changes, with the norm
  /// that the gradient has after clipping.
  virtual void check_update(const Trainables& /*trainables*/, double /*norm*/) {}
  /// Makes room for an update of that many parameters.
  virtual void reserve(size_t parameters);
  /// The `decay_factor` of the parameters that update_all is given.
  float decay_scale() const { return decay_scale_; }
  /// Whether an update would change nothing of a parameter that has no gradient.
  virtual bool can_skip(const detail::Trainable& /*trainable*/) { return false; }
  /// Steps each parameter along `gscale` times its gradient, then clears that and decays the
  /// weights. By default the steps are made by update_params and update_lookup_params.
  virtual void update_all(real gscale, const Trainables& trainables);
  /// Calls visit(device, first, count) for each run of parameters that are on one device.
  template <class Visit>
  static void for_each_device(const Trainables& trainables, const Visit& visit);
  /// For each parameter, the squared norm of the gradient in the UpdateTarget target_of(trainable).
  template <class TargetOf>
  const std::vector<double>& squared_norms(const Trainables& trainables, const TargetOf& target_of);

  // DyNet's way to write a rule, a tensor at a time. rule_adapter.cc fits it to update_all.

  /// One number of running state for each weight, such as a velocity.
  struct Moment {
    std::vector<ShadowParameters>* parameters = nullptr;
    std::vector<ShadowLookupParameters>* tables = nullptr;
  };
  using Moments = std::array<Moment, detail::UpdateTarget::kMaxStates>;

  /// Lists the rule's moments, which the trainer then allocates, saves and passes to update_rule.
  virtual Moments moments() { return {}; }
  /// Makes running state for new dense parameters, and returns how many have it now.
  virtual unsigned alloc_impl();
  /// Makes running state for new tables, and returns how many have it now.
  virtual unsigned alloc_lookup_impl();
  /// Steps one tensor. `values` are the weights, their gradient and each moment, all of one shape.
  /// The gradient is to be multiplied by `gscale`, which comes from clipping.
  virtual void update_rule(real gscale, const std::vector<Tensor*>& values);
  /// Calls update_rule for dense parameter `idx`.
  virtual void update_params(real gscale, size_t idx);
  /// Calls update_rule for row `lidx` of table `idx`.
  virtual void update_lookup_params(real gscale, size_t idx, size_t lidx);
  /// Calls update_rule for the whole of table `idx`.
  virtual void update_lookup_params(real gscale, size_t idx);
  /// Whether update_rule takes tensors on any device. If not, those on a GPU go through the host.
  virtual bool rule_runs_on_devices() const { return false; }
  /// The number, from 1, of the step for which update_rule is called, counted for its parameter.
  uint64_t current_step() const;

 private:
  struct Group {
    ParameterCollection part;
    float rate_factor, decay_factor;
  };

  /// Calls visit(trainables) for each group of `trainables_`, with the group's rates in force.
  template <class Visit>
  void for_each_group(const Visit& visit);
  void list_parameters(Trainables& list, bool with_frozen);
  void allocate_running_state();
  void step();
  double checked_gradient_norm();
  double clipping_factor(double norm) const;
  void count_clip();
  /// Counts a step for each parameter that takes one, and drops the others from `trainables_`.
  void drop_idle_parameters();
  void start_average(MovingAverage kind, float beta, unsigned period);

  void transfer_state(StateArchive& archive);
  void read_state_version_1(StateArchive& archive);
  void install_loaded_moments();

  void allocate_moments();
  /// Points the moments in `states_` at the shadows that moments() lists.
  void adopt_shadows();
  void update_rows(real gscale, const detail::Trainable& trainable);
  void apply_rule(real gscale);

  /// What `model` points to at first.
  std::shared_ptr<ParameterCollection> collection_;
  std::shared_ptr<const bool> alive_ = std::make_shared<const bool>();
  /// In the order in which the parameters were added.
  std::vector<detail::ParameterState> states_;
  detail::WeightAverage average_;
  std::vector<Group> groups_;
  float decay_scale_ = 1;
  /// Of the parameter that update_all is at, or 0.
  uint64_t current_step_ = 0;
  // Kept between updates for their memory.
  Trainables trainables_, group_trainables_;
  std::vector<Tensor*> rule_arguments_;
  std::vector<detail::UpdateTarget> norm_targets_;
  std::vector<double> squared_norms_;
};

template <class Visit>
void Trainer::for_each_device(const Trainables& trainables, const Visit& visit) {
  for (size_t first = 0, end = 0; first < trainables.size(); first = end) {
    Device* device = trainables[first].storage->device;
    while (end < trainables.size() && trainables[end].storage->device == device) ++end;
    visit(*device, first, end - first);
  }
}

template <class TargetOf>
const std::vector<double>& Trainer::squared_norms(const Trainables& trainables,
                                                  const TargetOf& target_of) {
  norm_targets_.resize(trainables.size());
  squared_norms_.resize(trainables.size());
  // In place: a copy would stall on the stores that made it.
  for (size_t i = 0; i < trainables.size(); ++i)
    new (&norm_targets_[i]) detail::UpdateTarget(target_of(trainables[i]));
  for_each_device(trainables, [&](Device& device, size_t first, size_t count) {
    device.squared_gradient_norms({&norm_targets_[first], count}, &squared_norms_[first]);
  });
  return squared_norms_;
}

}  // namespace dynet
