#pragma once

// Training on the ranks of an MPI job. Every rank runs the same program:
//
//   mpi::initialize(argc, argv);   // in place of initialize
//   ...
//   mpi::distribute(trainer);      // or an ESTrainer
//
// Every rank must then make the same calls, in the same order and on the thread that initialized:
// distribute, sum, a distributed trainer's updates and generations, and Checkpoint's save and load.
// Ranks that do not get an error. In a job of one rank none of this changes anything.

#include <cstddef>
#include <cstdint>

#include "dynet_lite/runtime/init.h"

namespace dynet {

struct Trainer;
class ESTrainer;

namespace mpi {

/// How the ranks exchange gradients and check that they agree.
struct Settings {
  /// Steps from one comparison of the ranks' weights to the next.
  unsigned check_every = 100;
  /// The most bytes in one exchange, from 64 to 2^30. Smaller gradients are packed together.
  size_t bucket_bytes = size_t{4} << 20;
};

}  // namespace mpi

namespace detail {
void join_job(DynetParams& params, const void* communicator, size_t communicator_size,
              const mpi::Settings& settings);
}

namespace mpi {

/// Does what dynet::initialize does, with rank 0's seed, for the ranks of MPI_COMM_WORLD. Starts
/// MPI unless the program has. Unless told how many threads to use, ranks share their host's CPUs.
void initialize(int& argc, char**& argv, const Settings& settings = {});
/// Joins the ranks of MPI_COMM_WORLD, as initialize(argc, argv) does, with flags that are parsed.
void initialize(DynetParams& params, const Settings& settings = {});

/// Initializes the library on the ranks of an MPI_Comm, with rank 0's seed, in a program that
/// starts and finalizes MPI itself.
template <class Communicator>
void initialize_on(Communicator communicator, DynetParams params = {},
                   const Settings& settings = {}) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a communicator is a pointer in some MPIs
  detail::join_job(params, &communicator, sizeof communicator, settings);
}

/// Leaves the job, together with the other ranks. MPI_Finalize does so too, as does the end of a
/// program in which `initialize` started MPI.
void leave();

/// This rank's number, from 0. Outside a job it is 0.
unsigned rank();
/// How many ranks the job has. Outside a job it is 1.
unsigned size();

/// How the ranks' gradients are reduced. Pick what the loss does with the examples of a minibatch.
enum class Gradients { kSum, kMean };

/// Begins data-parallel training: each update starts with an all-reduce of the gradients. From now
/// on dropout, noise nodes and `rndeng` differ by rank; new parameters still start alike.
void distribute(Trainer& trainer, Gradients gradients = Gradients::kSum);

/// What the ranks of a search send one another.
enum class Exchange {
  /// Only the fitness. Every rank makes the whole update, with the bits of one process.
  kFitness,
  /// Also a sum as large as the model, for which each rank adds up only its share of the noise.
  kSums,
};

/// Shares the members of each generation among the ranks. The search's Trainer needs no call of its
/// own, unless it also learns by backprop.
void distribute(ESTrainer& es, Exchange exchange = Exchange::kFitness);

/// The sum of every rank's value, such as a loss to print or to stop on. All get the same bits.
double sum(double value);

/// How many bytes the other ranks have sent this one, not counting MPI's own envelopes.
uint64_t bytes_received();

}  // namespace mpi
}  // namespace dynet
