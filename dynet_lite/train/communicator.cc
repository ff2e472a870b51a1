#include "dynet_lite/train/communicator.h"

#include "dynet_lite/devices/threads.h"

namespace dynet::detail {

IndexRange Communicator::share(uint64_t count, unsigned of_rank) const {
  const auto begin_of = [&](uint64_t r) { return (count * r + size() - 1) / size(); };
  return {begin_of(of_rank), begin_of(of_rank + 1)};
}

void Communicator::broadcast(const char* call, FunctionRef<void(StateArchive&)> transfer,
                             Describe describe) {
  const auto from_root = [&](unsigned sender, StateArchive& archive) {
    if (sender == 0) transfer(archive);
  };
  all_gather(call, from_root, describe);
}

void Communicator::barrier(const char* call, Describe describe) {
  const auto nothing = [](unsigned, StateArchive&) {};
  all_gather(call, nothing, describe);
}

void Communicator::run_tasks(size_t count, FunctionRef<bool(size_t)> task) {
  parallel_for(count, [&](size_t index) { task(index); });
}

// These two are never destroyed, as MPI may be finalized while the process exits.

const std::shared_ptr<Communicator>& single_rank() {
  static const auto* alone = new std::shared_ptr<Communicator>(std::make_shared<Communicator>());
  return *alone;
}

std::shared_ptr<Communicator>& world() {
  static auto* job = new std::shared_ptr<Communicator>(single_rank());
  return *job;
}

}  // namespace dynet::detail
