#pragma once

#include <algorithm>
#include <cstring>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

#include "dynet/compat/forked_trainer.h"
#include "dynet/compat/forked_workers.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/train/trainers.h"

namespace dynet {
namespace mp {

/// Set it, from a signal handler for instance, to end training at the next chance.
inline bool stop_requested = false;

/// Learns from data of type D. A loss S starts as S(), has +=, < and <<, and is copied as bytes.
template <class D, class S>
class ILearner {
 public:
  virtual ~ILearner() = default;
  /// Returns the datum's loss, after calling backward if `learn`. The loop calls update.
  virtual S LearnFromDatum(const D& datum, bool learn) = 0;
  /// Called when the loss on the development data is the best so far.
  virtual void SaveModel() = 0;
};

/// The sum of a list of losses.
inline real sum_values(const std::vector<real>& values) {
  return std::accumulate(values.begin(), values.end(), real{0});
}
/// The mean of a list of losses.
inline real mean(const std::vector<real>& values) { return sum_values(values) / values.size(); }

}  // namespace mp

namespace detail {

inline std::vector<unsigned> count_to(size_t count) {
  std::vector<unsigned> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0U);
  return numbers;
}

/// Takes one process through data, with updates and reports of the loss.
template <class D, class S>
struct LearnerLoop {
  mp::ILearner<D, S>* learner;
  Trainer* trainer;
  const std::vector<D>& train_data;
  const std::vector<D>& dev_data;
  /// 0 for never.
  unsigned report_frequency = 0;
  unsigned batch_size = 1;

  template <class NextItem, class Update>
  S run(bool learn, const NextItem& next, const Update& update) const {
    S total = S();
    S recent = S();
    size_t done = 0;
    for (unsigned item = 0; !mp::stop_requested && next(item);) {
      S loss = learner->LearnFromDatum((learn ? train_data : dev_data)[item], learn);
      total += loss;
      recent += loss;
      ++done;
      if (learn && trainer != nullptr && done % batch_size == 0) update();
      if (learn && report_frequency > 0 && done % report_frequency == 0) {
        std::cerr << join("train loss: ", recent, '\n');
        recent = S();
      }
    }
    if (learn && trainer != nullptr && done % batch_size != 0) update();
    return total;
  }

  S operator()(Span<unsigned> items, bool learn) const {
    size_t position = 0;
    const auto next = [&](unsigned& item) {
      if (position < items.size()) item = items[position];
      return position++ < items.size();
    };
    return run(learn, next, [&] { trainer->update(); });
  }
};

/// Takes several processes through data. They update the shared weights one at a time.
template <class D, class S>
class ForkedLoop {
 public:
  ForkedLoop(unsigned count, const LearnerLoop<D, S>& loop)
      : trainer_(loop.trainer),
        workers_(count, std::max(loop.train_data.size(), loop.dev_data.size()),
                 [&](ForkedWorkers& workers, bool learn, const ForkedWorkers::NextItem& next) {
                   const auto update = [&] { workers.with_lock([&] { trainer_.update(); }); };
                   const S loss = loop.run(learn, next, update);
                   return std::string(reinterpret_cast<const char*>(&loss), sizeof loss);
                 }) {}

  S operator()(Span<unsigned> items, bool learn) {
    std::vector<std::string> results;
    trainer_.send_to_workers();
    try {
      results = workers_.run(items, learn);
    } catch (...) {
      trainer_.receive_from_workers();
      throw;
    }
    trainer_.receive_from_workers();
    S total = S();
    for (const std::string& bytes : results) {
      S loss = S();
      require(bytes.size() == sizeof loss, "mp: a loss of ", sizeof loss, " bytes is too large");
      std::memcpy(static_cast<void*>(&loss), bytes.data(), sizeof loss);
      total += loss;
    }
    return total;
  }

 private:
  ForkedTrainer trainer_;
  ForkedWorkers workers_;
};

template <class D, class S, class Run>
void run_epochs(const LearnerLoop<D, S>& loop, Run&& run, unsigned epochs, size_t dev_frequency) {
  std::vector<unsigned> order = count_to(loop.train_data.size());
  const std::vector<unsigned> dev_order = count_to(loop.dev_data.size());
  const size_t period = dev_frequency > 0 ? dev_frequency : order.size();
  S best = S();
  bool has_best = false;
  for (unsigned epoch = 0; epoch < epochs && !mp::stop_requested; ++epoch) {
    std::shuffle(order.begin(), order.end(), *rndeng);
    for (size_t done = 0; done < order.size() && !mp::stop_requested;) {
      const size_t count = std::min(period, order.size() - done);
      S loss = run({order.data() + done, count}, true);
      done += count;
      const double progress = epoch + static_cast<double>(done) / order.size();
      std::cerr << progress << "\tloss = " << loss << '\n';
      if (dev_order.empty()) continue;

      S dev_loss = run(dev_order, false);
      if (mp::stop_requested) return;
      const bool is_best = !has_best || dev_loss < best;
      std::cerr << progress << "\tdev loss = " << dev_loss << (is_best ? " (New best!)\n" : "\n");
      if (!is_best) continue;
      loop.learner->SaveModel();
      best = dev_loss;
      has_best = true;
    }
  }
}

}  // namespace detail

namespace mp {

/// Trains for `num_iterations` epochs in shuffled order, with an update after every `batch_size`
/// data. Evaluates `dev_data` after every `dev_frequency` data and at the end of each epoch.
template <class D, class S>
void run_single_process(ILearner<D, S>* learner, Trainer* trainer, const std::vector<D>& train_data,
                        const std::vector<D>& dev_data, unsigned num_iterations,
                        unsigned dev_frequency, unsigned report_frequency, unsigned batch_size) {
  detail::require(batch_size > 0, "run_single_process: the batch size is 0; give at least 1");
  const detail::LearnerLoop<D, S> loop{learner,  trainer,          train_data,
                                       dev_data, report_frequency, batch_size};
  detail::run_epochs(loop, loop, num_iterations, dev_frequency);
}

/// Trains for `num_iterations` epochs in forked processes, with an update after each datum, and
/// evaluates as run_single_process does. Call initialize(argc, argv, true) to share the weights.
template <class D, class S>
void run_multi_process(unsigned num_children, ILearner<D, S>* learner, Trainer* trainer,
                       const std::vector<D>& train_data, const std::vector<D>& dev_data,
                       unsigned num_iterations, unsigned dev_frequency, unsigned report_frequency) {
  const detail::LearnerLoop<D, S> loop{learner, trainer, train_data, dev_data, report_frequency};
  detail::run_epochs(loop, detail::ForkedLoop<D, S>(num_children, loop), num_iterations,
                     dev_frequency);
}

/// One pass with an update after each datum, or an evaluation if the trainer is null. Returns the
/// total loss.
template <class D, class S>
S run_sp_minibatch_trainer(ILearner<D, S>* learner, Trainer* trainer, const std::vector<D>& data) {
  const detail::LearnerLoop<D, S> loop{learner, trainer, data, data};
  return loop(detail::count_to(data.size()), trainer != nullptr);
}

/// Adds the data's gradients to the model's, and returns the total loss. It runs in this process,
/// as forked ones do not share gradients.
template <class D, class S>
S run_mp_minibatch(unsigned /*num_children*/, ILearner<D, S>* learner, const std::vector<D>& data) {
  const detail::LearnerLoop<D, S> loop{learner, nullptr, data, data};
  return loop(detail::count_to(data.size()), true);
}

/// One pass in forked processes, or run_mp_minibatch if the trainer is null.
template <class D, class S>
S run_mp_minibatch_trainer(unsigned num_children, ILearner<D, S>* learner, Trainer* trainer,
                           const std::vector<D>& data) {
  if (trainer == nullptr) return run_mp_minibatch(num_children, learner, data);
  const detail::LearnerLoop<D, S> loop{learner, trainer, data, data};
  return detail::ForkedLoop<D, S>(num_children, loop)(detail::count_to(data.size()), true);
}

}  // namespace mp
}  // namespace dynet
