// An ESTrainer's saved state: a header, the normalizer, whatever the strategy lists, and from
// version 2 on the count of directions drawn and which parameters were constants.

#include <array>
#include <utility>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/es_trainer.h"
#include "dynet_lite/evolution/search.h"

namespace dynet {
namespace {

using detail::require;

/// "DLES", then the version of the layout.
constexpr uint32_t kMagic = 0x53454C44;
constexpr uint32_t kVersion = 2;

struct Header {
  void transfer(StateArchive& archive) {
    uint32_t magic = kMagic;
    archive(magic, version);
    require<std::runtime_error>(magic == kMagic,
                                "ESTrainer: this is not the state of an ESTrainer");
    require<std::runtime_error>(version >= 1 && version <= kVersion,
                                "ESTrainer: the state has version ", version,
                                ", and this library reads 1 to ", kVersion);
    archive.array(strategy.data(), strategy.size());
    archive(weights, seed, generation);
  }

  uint32_t version = kVersion;
  /// Its name, ended by a 0.
  std::array<char, 64> strategy{};
  uint64_t weights = 0;
  uint64_t seed = 0;
  uint64_t generation = 0;
};

Header header_of(const detail::Search& search, uint64_t seed, uint64_t generation) {
  Header header{.weights = search.space().size(), .seed = seed, .generation = generation};
  search.traits().name.copy(header.strategy.data(), header.strategy.size() - 1);
  return header;
}

}  // namespace

void ESTrainer::save(std::ostream& out) const {
  // If the next generation would start the strategy afresh, so must one that follows a load.
  std::unique_ptr<detail::Search> fresh;
  if (search_ == nullptr || !search_->space().matches(model_)) {
    fresh = std::make_unique<detail::Search>(model_, options_, column_weights_);
  }
  detail::Search& search = fresh ? *fresh : *search_;
  StateArchive archive(out, "ESTrainer");
  header_of(search, options_.seed, generation_).transfer(archive);
  ObservationNormalizer(normalizer_).transfer_state(archive);
  search.strategy().transfer_state(archive);
  uint64_t drawn = drawn_;
  archive(drawn);
  search.reads().transfer_state(archive);
}

void ESTrainer::populate(std::istream& in) {
  StateArchive archive(in, "ESTrainer");
  Header saved;
  saved.transfer(archive);
  saved.strategy.back() = 0;

  ESOptions options = options_;
  options.seed = saved.seed;
  auto search = std::make_unique<detail::Search>(model_, options, column_weights_);
  const Header own = header_of(*search, saved.seed, saved.generation);
  require<std::runtime_error>(saved.strategy == own.strategy && saved.weights == own.weights,
                              "ESTrainer: the state is of ", saved.strategy.data(), " on ",
                              saved.weights, " weights, not of ", own.strategy.data(), " on ",
                              own.weights, "; load it with the model and options that saved it");
  ObservationNormalizer normalizer;
  normalizer.transfer_state(archive);
  search->strategy().transfer_state(archive);
  uint64_t drawn = saved.generation * search->directions();
  if (saved.version >= 2) {
    archive(drawn);
    search->reads().transfer_state(archive);
  }

  const std::unique_lock population_lock(population_mutex_);
  const std::lock_guard results_lock(results_mutex_);
  options_.seed = saved.seed;
  search_ = std::move(search);
  normalizer_ = std::move(normalizer);
  generation_ = saved.generation;
  drawn_ = drawn;
  open_ = false;
  stats_ = {};
}

}  // namespace dynet
