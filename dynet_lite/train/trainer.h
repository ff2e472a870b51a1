#pragma once

#include <array>
#include <iosfwd>
#include <memory>
#include <vector>

#include "dynet_lite/params/collection.h"
#include "dynet_lite/params/shadow.h"
#include "dynet_lite/train/weight_average.h"

namespace dynet {

namespace detail {
class SharedTrainer;
}

/// Changes a model's weights by their gradients. For a rule of your own, override `restart` and
/// either `update_rule` or the three functions that call it.
struct Trainer {
  /// The model must outlive the trainer. It may gain parameters at any time.
  explicit Trainer(ParameterCollection& collection, real rate)
      : learning_rate(rate), model(&collection) {}
  virtual ~Trainer();

  /// Clips the gradients, applies the rule, clears the gradients and decays the weights. If a
  /// gradient is NaN or infinite, it clears the gradients, changes nothing else, and throws.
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
  /// An exponential average starts from 0, which `bias_correction` makes up for.
  void swap_params_to_moving_average(bool save_weights = true, bool bias_correction = false);
  /// Puts the weights back, as the next update also does.
  void swap_params_to_weights();

  /// May be changed at any time.
  real learning_rate = 0;
  /// Whether an update first scales the gradients to a joint norm of at most the threshold.
  bool clipping_enabled = true;
  real clip_threshold = 5;
  /// How many updates were clipped and how many made: in all, and since status().
  real clips = 0;
  real updates = 0;
  real clips_since_status = 0;
  real updates_since_status = 0;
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
  /// Sets every moment to 0, which is all that most rules need of `restart`.
  void zero_moments();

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
  friend class detail::SharedTrainer;

  void enlist_all();
  float clip_participants();
  void step();
  void apply_rule(real gscale);
  void start_average(MovingAverage kind, float beta, unsigned period);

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
