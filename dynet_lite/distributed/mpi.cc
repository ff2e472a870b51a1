#include "dynet_lite/distributed/mpi.h"

#include <cstdlib>
#include <exception>
#include <utility>

#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/distributed/mpi_communicator.h"
#include "dynet_lite/evolution/es_trainer.h"
#include "dynet_lite/train/data_parallel.h"
#include "dynet_lite/train/rank_random.h"

namespace dynet {
namespace {

using detail::require;
using detail::world;

constexpr size_t kMinBucketBytes = 64, kMaxBucketBytes = size_t{1} << 30;

std::terminate_handler earlier_handler = nullptr;

/// Null if this process is in no job, or in one of a single rank.
detail::MpiCommunicator* current_job() {
  return dynamic_cast<detail::MpiCommunicator*>(world().get());
}

/// Not every launcher ends a job when one of its ranks dies.
[[noreturn]] void end_job() {
  const std::exception_ptr error = std::current_exception();
  current_job()->abort(error ? detail::message_of(error) : "std::terminate was called");
}

/// Many copies of a job of one rank would each do all the work, and write the same files.
void require_sole_process(bool built_with_mpi) {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* processes = std::getenv(name);
    if (processes == nullptr) continue;
    require<std::runtime_error>(
        std::strtol(processes, nullptr, 10) <= 1, "mpi::initialize: the launcher started ",
        processes, " processes, but ",
        built_with_mpi
            ? "MPI sees only this one; use the launcher of the MPI that dynet_lite was built with"
            : "dynet_lite was built without MPI; build it with -DDYNET_LITE_MPI=ON");
    return;
  }
}

}  // namespace

void detail::join_job(DynetParams& params, const void* communicator, size_t communicator_size,
                      const mpi::Settings& settings) {
  require<std::logic_error>(current_job() == nullptr,
                            "mpi::initialize: this process is in a job; call mpi::leave first");
  set_thread_count(0);  // So that `connect` sees all the CPUs that there are to share.
  std::unique_ptr<Network> network = connect(communicator, communicator_size, mpi::leave);
  if (network != nullptr && params.threads == 0) params.threads = network->threads;
  const auto apply_settings = [&] {
    require(settings.check_every > 0, "mpi::initialize: check_every is 0; use 1 or more");
    require(settings.bucket_bytes >= kMinBucketBytes && settings.bucket_bytes <= kMaxBucketBytes,
            "mpi::initialize: bucket_bytes is ", settings.bucket_bytes, "; use ", kMinBucketBytes,
            " to ", kMaxBucketBytes);
    initialize(params);
  };
  if (network == nullptr || network->size == 1) {
    if (network != nullptr) network->close();
    if (communicator == nullptr) require_sole_process(network != nullptr);
    return apply_settings();
  }

  const auto job = std::make_shared<MpiCommunicator>(std::move(network));
  world() = job;
  earlier_handler = std::set_terminate(end_job);
  job->propagate_errors(apply_settings);
  const auto transfer_seed = [&](StateArchive& archive) { archive(params.random_seed); };
  job->broadcast("mpi::initialize", transfer_seed, [&](Fingerprint& fingerprint) {
    fingerprint.add("check_every ", settings.check_every);
    fingerprint.add("bucket_bytes ", settings.bucket_bytes);
  });
  job->settings = settings;
  reset_rng(params.random_seed);
  seed_rank_random(params.random_seed, job->rank());
}

void mpi::initialize(DynetParams& params, const Settings& settings) {
  detail::join_job(params, nullptr, 0, settings);
}

void mpi::initialize(int& argc, char**& argv, const Settings& settings) {
  DynetParams params = extract_dynet_params(argc, argv);
  initialize(params, settings);
}

void mpi::leave() {
  if (current_job() == nullptr) return;
  current_job()->leave();
  detail::end_rank_random();
  std::set_terminate(earlier_handler);
  world() = detail::single_rank();
}

unsigned mpi::rank() { return world()->rank(); }

unsigned mpi::size() { return world()->size(); }

void mpi::distribute(Trainer& trainer, Gradients gradients) {
  using detail::Reduction;
  const Reduction reduction = gradients == Gradients::kSum ? Reduction::kSum : Reduction::kMean;
  if (size() > 1) detail::make_data_parallel(trainer, world(), reduction);
}

void mpi::distribute(ESTrainer& es, Exchange exchange) {
  if (size() > 1) es.distribute(detail::world(), exchange == Exchange::kSums);
}

double mpi::sum(double value) {
  double total = value;
  const auto add = [&](unsigned sender, StateArchive& archive) {
    double term = value;
    archive(term);
    total = sender == 0 ? term : total + term;
  };
  world()->all_gather("mpi::sum", add, detail::describe_nothing);
  return total;
}

uint64_t mpi::bytes_received() { return current_job() ? current_job()->bytes_received : 0; }

}  // namespace dynet
