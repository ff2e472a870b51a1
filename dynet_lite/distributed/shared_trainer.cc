#include "dynet_lite/distributed/shared_trainer.h"

#include <algorithm>

namespace dynet::detail {
namespace {

/// In place of a count of rows.
constexpr uint32_t kWhole = UINT32_MAX;

/// What decides whether a parameter takes a step, on which all ranks must agree.
struct Marks {
  GradientFault fault;
  bool has_gradient, read_as_constant, read_as_variable;
};

std::vector<const SharedTrainer*>& all_shared_trainers() {
  // Never destroyed, as a trainer may be a global.
  static auto* trainers = new std::vector<const SharedTrainer*>;
  return *trainers;
}

}  // namespace

void SharedTrainer::attach(Trainer& trainer, mpi::Gradients gradients) {
  current_job()->meet(Meeting::kDistribute, [&](Facts& facts) {
    facts.add(gradients == mpi::Gradients::kSum ? "Gradients::kSum" : "Gradients::kMean");
    describe(trainer, true, facts);
    facts.add_layout(*trainer.model);
    facts.add_weights(*trainer.model, true);
  });
  trainer.ranks_ = std::make_shared<SharedTrainer>(*trainer.model, gradients);
  current_job()->random.draw_apart();
}

void SharedTrainer::describe(Trainer& trainer, bool with_rule, Facts& facts) {
  if (with_rule) {
    const Trainer::Settings rule = trainer.settings();
    facts.add(rule.name);
    for (size_t i = 0; i < rule.numbers.size(); ++i) {
      facts.add("setting ", i + 1, " of ", rule.name, " at ", *rule.numbers[i]);
    }
  }
  facts.add("learning_rate ", trainer.learning_rate);
  facts.add("clipping_enabled ", trainer.clipping_enabled);
  facts.add("clip_threshold ", trainer.clip_threshold);
  facts.add("sparse_updates_enabled ", trainer.sparse_updates_enabled);
}

bool SharedTrainer::will_sum(const Trainer* trainer, const ParameterStorageBase& parameter) {
  return std::ranges::any_of(all_shared_trainers(), [&](const SharedTrainer* shared) {
    if (trainer != nullptr && trainer->ranks_.get() != shared) return false;
    return shared->gradients_ == mpi::Gradients::kSum &&
           shared->model_.get_storage().holds(parameter);
  });
}

SharedTrainer::SharedTrainer(const ParameterCollection& model, mpi::Gradients gradients)
    : job_(current_job()), model_(model), gradients_(gradients) {
  all_shared_trainers().push_back(this);
}

SharedTrainer::~SharedTrainer() { std::erase(all_shared_trainers(), this); }

void SharedTrainer::join_gradients(Trainer& trainer) {
  // One rank may have swapped in its moving average, to test it.
  if (trainer.average_.swap != WeightAverage::Swap::kNone) trainer.swap_params_to_weights();
  const uint64_t step = steps_;
  const auto describe_step = [&](Facts& facts) {
    describe(trainer, step == 0, facts);
    facts.add_layout(*trainer.model);
    for (const auto& participant : trainer.participants_) {
      facts.add("an update of ", participant.storage->name);
    }
    if (job_->checks_at(step)) facts.add_weights(*trainer.model, false);
  };
  message_.clear();
  for (const auto& participant : trainer.participants_) write_extent(participant);
  readers_.clear();
  for (const auto message : job_->meet(Meeting::kUpdate, describe_step, message_.bytes())) {
    readers_.emplace_back(message);
  }
  ++steps_;
  stretches_.clear();
  for (const auto& participant : trainer.participants_) read_extents(participant);
  job_->sum(stretches_, gradients_ == mpi::Gradients::kMean ? 1.F / job_->size() : 1.F);
}

void SharedTrainer::write_extent(const Trainer::Participant& participant) {
  const auto& [storage, table, index, steps] = participant;
  message_.put(Marks{storage->gradient_fault, storage->has_grad(), storage->read_as_constant,
                     storage->read_as_variable});
  if (table == nullptr || table->all_updated) return message_.put(kWhole);
  message_.put(static_cast<uint32_t>(table->non_zero_grads.size()));
  message_.put(table->non_zero_grads.data(), table->non_zero_grads.size());
}

void SharedTrainer::read_extents(const Trainer::Participant& participant) {
  const auto& [storage, table, index, steps] = participant;
  // Listed anew, so that all ranks have the rows in one order: the gradient's norm depends on it.
  if (table != nullptr) table->non_zero_grads.clear();
  for (MessageReader& reader : readers_) {
    const auto marks = reader.get<Marks>();
    storage->gradient_fault = std::max(storage->gradient_fault, marks.fault);
    storage->nonzero_grad |= marks.has_gradient;
    if (marks.read_as_constant) storage->mark_read(false);
    if (marks.read_as_variable) storage->mark_read(true);
    const auto rows = reader.get<uint32_t>();
    if (table == nullptr) continue;
    table->all_updated |= rows == kWhole;
    if (rows == kWhole) continue;
    for (uint32_t i = 0; i < rows; ++i) table->non_zero_grads.insert(reader.get<unsigned>());
  }
  if (table == nullptr || table->all_updated) {
    stretches_.push_back({storage->device, storage->whole_gradient().v, storage->size()});
    return;
  }
  for (const unsigned row : table->non_zero_grads) {
    stretches_.push_back({table->device, table->grads.view(row).v, table->dim.size()});
    table->nonzero_grad = true;
  }
}

}  // namespace dynet::detail
