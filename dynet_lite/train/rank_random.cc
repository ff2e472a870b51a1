#include "dynet_lite/train/rank_random.h"

#include <atomic>
#include <locale>
#include <sstream>
#include <utility>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/keyed_word.h"

namespace dynet::detail {
namespace {

struct RankStates {
  bool own_is_current = false;
  /// The state that is not current.
  RandomState other;
  /// The number of the next thread that draws, once the rank's own state is current.
  uint64_t next_thread = 1;
  /// Points to `other` while that is the common state and no scope holds it.
  std::atomic<RandomState*> common{nullptr};
};

RankStates& rank_states() {
  static RankStates states;
  return states;
}

void set_own_state(const RandomState& state, uint64_t next_thread) {
  if (!uses_rank_random()) {
    rank_states().other = state;
    rank_states().next_thread = next_thread;
    return;
  }
  set_noise_seed(state.noise.seed);  // For the other threads.
  resume_thread_numbering({state.noise.seed, next_thread});
  state.make_current();
}

void swap_with_current(RandomState& state) {
  std::exchange(state, RandomState::current()).make_current();
}

}  // namespace

void seed_rank_random(uint64_t common_seed, unsigned rank) {
  const uint64_t seed = keyed_word(common_seed, rank);
  std::seed_seq halves{seed & UINT32_MAX, seed >> 32};
  set_own_state({{seed, 0, 0}, std::mt19937(halves)}, /*next_thread=*/1);
}

void use_rank_random() {
  RankStates& states = rank_states();
  if (std::exchange(states.own_is_current, true)) return;
  set_own_state(std::exchange(states.other, RandomState::current()), states.next_thread);
  states.common = &states.other;
  initializer_hook = [](FunctionRef<void()> initialize) {
    const CommonRandomScope common;
    initialize();
  };
}

bool uses_rank_random() { return rank_states().own_is_current; }

void end_rank_random() {
  rank_states().own_is_current = false;
  rank_states().common = nullptr;
}

// The item is text: the number of ranks, then a line for each.
std::string gather_rank_random(Communicator& communicator, const char* call) {
  std::string item = join(communicator.size(), '\n');
  const auto transfer_line = [&](unsigned /*rank*/, StateArchive& archive) {
    std::string line;
    if (!archive.reads() && uses_rank_random()) {
      const auto [noise, engine] = RandomState::current();
      line = join(noise.seed, ' ', noise.thread, ' ', noise.draws, ' ', engine, ' ',
                  thread_numbering().next, '\n');
    }
    archive(line);
    if (archive.reads()) item += line;
  };
  communicator.all_gather(call, transfer_line, describe_nothing);
  return uses_rank_random() ? item : "";
}

void restore_rank_random(const Communicator& communicator, std::string_view item,
                         uint64_t common_seed) {
  if (communicator.size() == 1) return;
  std::istringstream in{std::string(item)};
  in.imbue(std::locale::classic());
  in.exceptions(std::ios::badbit);
  unsigned ranks = 0;
  in >> ranks;
  for (unsigned line = 0; line <= communicator.rank(); ++line) in.ignore(item.size(), '\n');
  RandomState state;
  in >> state.noise.seed >> state.noise.thread >> state.noise.draws >> state.engine;
  if (in.fail() || ranks != communicator.size())
    return seed_rank_random(common_seed, communicator.rank());
  uint64_t next_thread = ThreadNumbering::fresh_after(state.noise).next;
  if (in.peek() == ' ') in >> next_thread;
  set_own_state(state, next_thread);
}

CommonRandomScope::CommonRandomScope() : held_(rank_states().common.exchange(nullptr)) {
  if (held_ != nullptr) swap_with_current(*held_);
}

CommonRandomScope::~CommonRandomScope() {
  if (held_ == nullptr) return;
  swap_with_current(*held_);
  rank_states().common = held_;
}

}  // namespace dynet::detail
