// An ESTrainer's saved state.

#include <utility>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/es_trainer.h"
#include "dynet_lite/evolution/search/search.h"
#include "dynet_lite/train/released_formats.h"

namespace dynet {
namespace {

/// "DLES", and the version of the layout.
constexpr uint32_t kMagic = 0x53454C44;
constexpr uint32_t kVersion = 2;

/// All that is saved, but for the strategy's state and which parameters are constants.
struct Progress {
  void transfer_state(StateArchive& archive) {
    archive(strategy, weights, seed, generation, drawn, normalizer);
  }

  std::string strategy;
  uint64_t weights = 0, seed = 0, generation = 0, drawn = 0;
  ObservationNormalizer normalizer;
};

}  // namespace

void ESTrainer::save(std::ostream& out) const {
  // If the next generation would start the strategy afresh, so must one that follows a load.
  std::unique_ptr<detail::Search> fresh;
  if (search_ == nullptr || !search_->space().matches(model_))
    fresh = std::make_unique<detail::Search>(model_, options_, column_weights_);
  detail::Search& search = fresh ? *fresh : *search_;
  uint32_t magic = kMagic;
  uint32_t version = kVersion;
  Progress progress{traits_.name, search.space().size(), options_.seed, generation_, drawn_,
                    normalizer_};
  StateArchive archive(out, "ESTrainer");
  archive(magic, version, progress, search.strategy(), search.usage());
  if (search.bounded() != nullptr) archive(*search.bounded());
  auto episodes = fresh ? decltype(episodes_)() : episodes_;
  if (options_.windows > 1) archive.list(episodes, ESOptions::kMaxPopulation);
}

void ESTrainer::populate(std::istream& in) {
  StateArchive archive(in, "ESTrainer");
  uint32_t magic = 0;
  uint32_t version = 0;
  archive(magic, version);
  detail::require<std::runtime_error>(magic == kMagic,
                                      "ESTrainer: this is not the state of an ESTrainer");
  detail::require<std::runtime_error>(version >= 1 && version <= kVersion,
                                      "ESTrainer: the state has version ", version,
                                      ", and this library reads 1 to ", kVersion);
  Progress saved;
  if (version == 1) {
    detail::read_es_header_version_1(archive, saved.strategy, saved.weights, saved.seed,
                                     saved.generation);
    archive(saved.normalizer);
  } else {
    archive(saved);
  }

  ESOptions options = options_;
  options.seed = saved.seed;
  auto search = std::make_unique<detail::Search>(model_, options, column_weights_);
  const std::string name = saved.strategy.substr(0, detail::kEsNameLength);
  detail::require<std::runtime_error>(
      name == traits_.name.substr(0, detail::kEsNameLength) &&
          saved.weights == search->space().size(),
      "ESTrainer: the state is of ", name, " on ", saved.weights, " weights, not of ", traits_.name,
      " on ", search->space().size(), "; load it with the model and options that saved it");
  archive(search->strategy());
  if (version > 1) archive(search->usage());
  if (search->bounded() != nullptr) archive(*search->bounded());
  std::vector<detail::CarriedEpisodes> episodes;
  if (options_.windows > 1) archive.list(episodes, ESOptions::kMaxPopulation);

  const std::scoped_lock lock(population_mutex_, results_mutex_);
  drawn_ = version > 1 ? saved.drawn : saved.generation * search->directions();
  generation_ = saved.generation;
  options_.seed = saved.seed;
  normalizer_ = std::move(saved.normalizer);
  episodes_ = std::move(episodes);
  search_ = std::move(search);
  open_ = false;
  stats_ = {};
}

}  // namespace dynet
