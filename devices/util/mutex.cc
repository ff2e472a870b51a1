#include "dynet_lite/devices/util/mutex.h"

#include <pthread.h>

namespace dynet::detail {
namespace {

/// 1 in the first process, and one more in each child than in its parent.
uint32_t process_generation = 1;

[[maybe_unused]] const int counts_forks =
    pthread_atfork(nullptr, nullptr, [] { ++process_generation; });

}  // namespace

void Mutex::lock() {
  while (holder_.exchange(process_generation) == process_generation)
    holder_.wait(process_generation);
}

void Mutex::unlock() {
  holder_ = 0;
  holder_.notify_one();
}

}  // namespace dynet::detail
