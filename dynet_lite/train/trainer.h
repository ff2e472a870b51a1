#pragma once

#include <array>
#include <iosfwd>
#include <memory>
#include <optional>
#include <vector>

#include "dynet_lite/params/collection.h"
#include "dynet_lite/params/shadow.h"
#include "dynet_lite/train/weight_average.h"

namespace dynet {

class ESTrainer;

namespace detail {
class SharedTrainer;
class TrainerInTurns;
}  // namespace detail

/// Changes a model's weights by their gradients. For a rule of your own, override `restart` and
/// either `update_rule` or the three functions that call it.
struct Trainer {
  /// The trainer keeps the collection alive. It may gain parameters at any time.
  explicit Trainer(ParameterCollection& collection, real rate);
  virtual ~Trainer();

  /// Clips the gradients, applies the rule, clears the gradients and decays the weights. If a
  /// gradient is NaN, infinite or too large for the rule, it clears the gradients, changes nothing
  /// else, and throws. Weights that graphs have read only as constants are left alone.
  virtual void update();
  /// The same for some positions in parameters_list() and lookup_parameters_list().
  void update(const std::vector<unsigned>& updated_params,
              const std::vector<unsigned>& updated_lookup_params);
  /// Only prints that it does nothing. Set `learning_rate` instead.
  void update_epoch(real r = 1);

  /// Forgets the rule's running state, such as momentum.
  virtual void restart() = 0;
  /// Likewise, and sets the learning rate.
  void restart(real rate);

  /// Writes the settings, counters, running state and moving average, in a binary form.
  virtual void save(std::ostream& out);
  /// Reads what the same kind of trainer saved for the same shapes. A failure changes nothing.
  virtual void populate(std::istream& in);
  /// Likewise, with `rate` in place of the saved learning rate.
  void populate(std::istream& in, real rate);

  /// The factor, at most 1, that brings the gradient's norm within `clip_threshold`.
  float clip_gradients();
  /// Folds the tables' pending weight decay into their stored weights.
  void rescale_and_reset_weight_decay();
  /// Prints "[lr=0.1 clips=2 updates=50] " to standard error, counting from the last call.
  void status();

  /// Which kind of average is kept, if any.
  MovingAverage moving_average() const { return average_.kind; }
  /// Keeps an average of the weights after every `update_freq`th update. Call before any update.
  void exponential_moving_average(float beta, unsigned update_freq = 1);
  /// Likewise, with all samples counting alike.
  void cumulative_moving_average(unsigned update_freq = 1);
  /// Puts the average in place of the weights. Unless they are saved, training cannot go on.
  /// Without `bias_correction` an exponential average is taken to have started from 0.
  void swap_params_to_moving_average(bool save_weights = true, bool bias_correction = true);
  /// Puts the weights back, as the next update also does. Those that have been loaded or set since
  /// the swap stay as they are.
  void swap_params_to_weights();

  /// May be changed at any time.
  real learning_rate = 0;
  /// Whether an update first scales the gradients to a joint norm of at most the threshold.
  bool clipping_enabled = true;
  real clip_threshold = 5;
  /// How many updates were clipped and how many made: in all, and since status().
  double clips = 0;
  double updates = 0;
  double clips_since_status = 0;
  double updates_since_status = 0;
  /// Whether a table's rows that have no gradient are left out of an update.
  bool sparse_updates_enabled = true;
  /// How many parameters, and tables, have their running state.
  unsigned aux_allocated = 0;
  unsigned aux_allocated_lookup = 0;
  /// The collection that it trains.
  ParameterCollection* model = nullptr;

 protected:
  /// One number of running state for each weight, such as a velocity.
  struct Moment {
    std::vector<ShadowParameters>* parameters = nullptr;
    std::vector<ShadowLookupParameters>* tables = nullptr;
  };
  /// Those that a rule does not need are null.
  using Moments = std::array<Moment, detail::UpdateTarget::kMaxStates>;
  /// The name of a rule, and its own members.
  struct Settings {
    const char* name;
    std::vector<real*> numbers = {};
    std::vector<unsigned*> counters = {};
  };
  /// A parameter or a table that takes part in an update, and its position in its list.
  struct Participant {
    ParameterStorageBase* storage;
    LookupParameterStorage* table;
    size_t index;
    /// How many steps it has taken since its first gradient, this one included.
    uint64_t steps = 0;
  };

  Trainer() = default;

  /// What these two list is saved and populated. Moments are also allocated and passed to the rule.
  virtual Moments moments() { return {}; }
  virtual Settings settings() { return {"Trainer"}; }
  /// Whether `update_rule` takes tensors on any device. If not, those on a GPU go through the host.
  virtual bool rule_runs_on_devices() const { return false; }
  /// Make running state for new parameters, and tables, and return how many have it now.
  virtual unsigned alloc_impl();
  virtual unsigned alloc_lookup_impl();
  /// Sets every moment and count of steps to 0, which is all that most rules need of `restart`.
  void zero_moments();

  /// Throws if the update must not be made. It is called before anything changes, with the norm
  /// that the gradient has after clipping.
  virtual void check_update(const std::vector<Participant>& /*participants*/, double /*norm*/) {}
  /// Whether the update would change nothing of a participant that has no gradient.
  virtual bool is_at_rest(const Participant& /*participant*/) { return false; }
  /// The `steps` of the participant that `update_rule` is being called for.
  uint64_t current_steps() const { return current_steps_.value_or(updates + 1); }

  /// `values` are the weights, their gradient and each moment. `gscale` comes from clipping.
  virtual void update_rule(real gscale, const std::vector<Tensor*>& values);
  /// Update parameter `idx`, row `lidx` of table `idx`, and all of table `idx`.
  virtual void update_params(real gscale, size_t idx);
  virtual void update_lookup_params(real gscale, size_t idx, size_t lidx);
  virtual void update_lookup_params(real gscale, size_t idx);
  /// Calls those for each participant, then clears its gradient and decays its weights.
  virtual void update_all(real gscale, const std::vector<Participant>& participants);
  /// Calls visit(device, first, count) for each run of participants that are on one device.
  template <class Visit>
  static void for_each_device(const std::vector<Participant>& participants, const Visit& visit) {
    for (size_t first = 0, end = 0; first < participants.size(); first = end) {
      Device* device = participants[first].storage->device;
      while (end < participants.size() && participants[end].storage->device == device) ++end;
      visit(*device, first, end - first);
    }
  }

 private:
  friend class ESTrainer;
  friend class detail::SharedTrainer;
  friend class detail::TrainerInTurns;

  /// What earlier updates have learnt of a parameter.
  struct History {
    uint64_t steps = 0;
    /// Whether graphs have read it only as a constant since its last gradient.
    bool is_constant = false;
  };

  void enlist_all();
  /// Makes all the state that the next update needs.
  void allocate_state();
  double checked_gradient_norm();
  double clipping_factor(double norm) const;
  void count_clip();
  History& history_of(const Participant& participant);
  /// Counts a step for each participant that takes one, and drops the others.
  void choose_participants();
  void step();
  void update_rows(real gscale, const Participant& participant);
  void apply_rule(real gscale);
  void start_average(MovingAverage kind, float beta, unsigned period);

  /// What `model` points to at first.
  std::shared_ptr<ParameterCollection> collection_;
  /// Lets an ESTrainer tell that this trainer is gone.
  std::shared_ptr<const bool> alive_ = std::make_shared<const bool>();
  /// Of the dense parameters, and of the tables.
  std::vector<History> histories_, table_histories_;
  std::optional<uint64_t> current_steps_;
  detail::WeightAverage average_;
  /// Null unless mpi::distribute has set it.
  std::shared_ptr<detail::SharedTrainer> ranks_;
  // Kept between updates for their memory.
  std::vector<Participant> participants_;
  std::vector<Tensor*> rule_arguments_;
  std::vector<detail::UpdateTarget> touched_parts_;
  std::vector<double> squared_norms_;
};

}  // namespace dynet
