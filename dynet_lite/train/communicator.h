#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "dynet_lite/devices/device.h"
#include "dynet_lite/devices/util/function_ref.h"
#include "dynet_lite/devices/util/span.h"
#include "dynet_lite/train/fingerprint.h"
#include "dynet_lite/train/state_archive.h"

namespace dynet::detail {

/// The indices from `begin` to below `end`.
struct IndexRange {
  uint64_t size() const { return end - begin; }

  uint64_t begin = 0, end = 0;
};

/// Consecutive floats in a device's memory.
struct DeviceArray {
  Device* device;
  float* values;
  size_t count;
};

/// What an all-reduce makes of the ranks' numbers.
enum class Reduction : uint8_t { kSum, kMean };

/// How training and evolution reach the other ranks of a job. This base class is a job of one rank,
/// whose collectives have nothing to do and call none of their callbacks.
///
/// A collective throws on every rank if one has failed, is in another `call` (a phrase such as "a
/// generation"), or describes another fingerprint. So ranks that diverge get an error, not a hang.
class Communicator {
 public:
  using Describe = FunctionRef<void(Fingerprint&)>;
  using Transfer = FunctionRef<void(unsigned rank, StateArchive&)>;

  virtual ~Communicator() = default;

  /// This rank's number, from 0.
  virtual unsigned rank() const { return 0; }
  /// The number of ranks.
  virtual unsigned size() const { return 1; }
  /// The even share of `count` items that falls to rank `of_rank`. Rank 0 has the first item.
  IndexRange share(uint64_t count, unsigned of_rank) const;
  /// Whether the fingerprint of a step, counted from 0, should include the weights.
  virtual bool compares_weights_at(uint64_t /*step*/) const { return false; }

  /// An all-gather in place: `transfer` is called to write this rank's part, and then to read the
  /// part of each rank in order, this one included.
  virtual void all_gather(const char* /*call*/, Transfer /*transfer*/, Describe /*describe*/) {}
  /// Gives every rank the fields that `transfer` lists on rank 0.
  void broadcast(const char* call, FunctionRef<void(StateArchive&)> transfer,
                 Describe describe = describe_nothing);
  /// Waits for every rank, and compares their fingerprints.
  void barrier(const char* call, Describe describe = describe_nothing);
  /// Sets each number to its sum or mean over the ranks, with the same bits on all.
  virtual void all_reduce(Span<DeviceArray> /*arrays*/, Reduction /*reduction*/) {}

  /// Runs `work`, which a collective must follow. If it throws, so does that on the other ranks.
  virtual void propagate_errors(FunctionRef<void()> work) { work(); }
  /// Calls task(i) once, on some thread of some rank, for each i below `count`. A rank that has
  /// done its share steals from the others, unless a task has returned false. A collective must
  /// follow.
  virtual void run_tasks(size_t count, FunctionRef<bool(size_t)> task);
  /// Lets idle ranks steal tasks. A long task should call it often; it costs next to nothing.
  virtual void offer_tasks() {}
};

/// The communicator of a process that works alone.
const std::shared_ptr<Communicator>& single_rank();

/// The job of this process, which checkpoints use: single_rank() unless mpi::initialize has set it.
std::shared_ptr<Communicator>& world();

}  // namespace dynet::detail
