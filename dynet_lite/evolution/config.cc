// ESOptions from JSON.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <set>
#include <type_traits>
#include <utility>

#include <nlohmann/json.hpp>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/options.h"

namespace dynet {
namespace {

using detail::fail;
using detail::join;
using detail::require;
using Json = nlohmann::json;

constexpr size_t kMaxBytes = 1 << 16;
constexpr int kMaxDepth = 4;

std::string listed(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  return list;
}

/// 64.0 and 1e5 count too.
bool is_whole(const Json& value) {
  if (!value.is_number_float()) return value.is_number_unsigned();
  const double number = value;
  return number >= 0 && number <= 0x1p53 && number == std::floor(number);
}

/// A JSON object whose keys are read one by one, so that those left over can be reported.
class Section {
 public:
  Section(Json value, std::string path) : object_(std::move(value)), path_(std::move(path)) {}

  /// Leaves `value` as it is if the key is absent.
  template <class T>
  void read(const char* key, T& value) {
    const Json* given = find(key);
    if (given == nullptr) return;
    if constexpr (std::is_same_v<T, bool>) {
      expect(given->is_boolean(), key, "true or false");
    } else if constexpr (std::is_integral_v<T>) {
      constexpr uint64_t kMost = std::numeric_limits<T>::max();
      expect(is_whole(*given) && given->get<uint64_t>() <= kMost, key,
             join("a whole number from 0 to ", kMost));
    } else {
      expect(given->is_number() && std::abs(given->get<double>()) <= std::numeric_limits<T>::max(),
             key, "a number that a float can hold");
    }
    value = given->get<T>();
  }

  template <class T>
  T required(const char* key) {
    require(object_.contains(key), path_, " lacks the key \"", key, "\"; add it");
    T value{};
    read(key, value);
    return value;
  }

  /// The section's name, which must be one of `names`. A bare string is short for {"name": it}.
  std::string name(const std::vector<std::string>& names) {
    if (object_.is_string()) object_ = Json{{"name", object_}};
    const Json* given = find("name");
    require(given != nullptr, path_, " lacks the key \"name\"; use one of ", listed(names));
    std::string text = given->is_string() ? given->get<std::string>() : "";
    expect(std::find(names.begin(), names.end(), text) != names.end(), "name",
           "one of " + listed(names));
    return text;
  }

  /// If the key is there, sets `value` to what `parse` makes of its section.
  template <class T, class Parse>
  void read_section(const char* key, T& value, const Parse& parse) {
    const Json* given = find(key);
    if (given == nullptr) return;
    Section section(*given, path_of(key));
    value = parse(section);
    section.reject_other_keys();
  }

  void reject_other_keys() const {
    for (const auto& item : object_.items()) {
      require(std::find(known_.begin(), known_.end(), item.key()) != known_.end(), "the key \"",
              path_of(item.key()), "\" is unknown; use ", listed(known_));
    }
  }

 private:
  std::string path_of(const std::string& key) const {
    return path_.empty() ? key : path_ + '.' + key;
  }

  const Json* find(const char* key) {
    require(object_.is_object(), path_.empty() ? "the text" : path_, " is ", object_.dump(),
            "; use an object in braces");
    known_.emplace_back(key);
    const auto entry = object_.find(key);
    return entry == object_.end() ? nullptr : &*entry;
  }

  void expect(bool holds, const char* key, const std::string& allowed) const {
    require(holds, path_of(key), " is ", object_.at(key).dump(), "; use ", allowed);
  }

  Json object_;
  std::string path_;
  std::vector<std::string> known_;
};

StrategyFactory parse_strategy(Section& section) {
  const std::string name =
      section.name({"openai_es", "pgpe", "ars", "guided_es", "snes", "sep_cma_es", "cma_es"});
  if (name == "openai_es") {
    OpenAiSettings settings;
    section.read("mirrored", settings.mirrored);
    return openai_es(settings);
  }
  if (name == "pgpe") {
    PgpeSettings settings;
    section.read("sigma_rate", settings.sigma_rate);
    section.read("max_sigma_change", settings.max_sigma_change);
    return pgpe(settings);
  }
  if (name == "ars") {
    ArsSettings settings;
    section.read("best_pairs", settings.best_pairs);
    return ars(settings);
  }
  if (name == "guided_es") {
    GuidedSettings settings;
    section.read("subspace", settings.subspace);
    section.read("alpha", settings.alpha);
    section.read("beta", settings.beta);
    return guided_es(settings);
  }
  if (name == "snes") return snes();
  return name == "sep_cma_es" ? sep_cma_es() : cma_es();
}

FitnessShaping parse_shaping(Section& section) {
  const std::string name = section.name({"centered_ranks", "log_ranks", "z_scores", "raw_fitness"});
  if (name == "centered_ranks") return centered_ranks;
  if (name == "log_ranks") return log_ranks;
  return name == "z_scores" ? z_scores : raw_fitness;
}

SigmaSchedule parse_schedule(Section& section) {
  const std::string name = section.name({"constant", "exponential_decay", "linear_decay"});
  if (name == "constant") return nullptr;
  if (name == "linear_decay") {
    const auto generations = section.required<uint64_t>("generations");
    return linear_decay(generations, section.required<float>("last"));
  }
  float least = 0;
  section.read("least", least);
  return exponential_decay(section.required<float>("rate"), least);
}

std::shared_ptr<const SamplingMethod> parse_sampler(Section& section) {
  const std::string name = section.name({"gaussian", "cached_gaussian"});
  SamplingConfig config;
  section.read("seed", config.seed);
  section.read("std", config.std);
  if (name == "gaussian") return std::make_shared<GaussianSampling>(config);
  section.read("cache_size", config.cache_size);
  return std::make_shared<CachedGaussianSampling>(config);
}

/// Refuses deep nesting, and a repeated key, of which the parser would silently keep the last.
Json parse_strictly(const std::string& text) {
  require(text.size() <= kMaxBytes, "it is longer than ", kMaxBytes,
          " bytes, so it holds more than options");
  require(text.find('\0') == std::string::npos,
          "it holds NUL bytes, as UTF-16 does; save it as UTF-8");
  std::vector<std::set<std::string>> keys;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& value) {
    require(depth <= kMaxDepth, "it nests deeper than any option does");
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key) {
      require(keys.back().insert(value.get<std::string>()).second, "the key ", value.dump(),
              " comes twice; keep one");
    }
    return true;
  };
  return Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

ESOptions parse_options(const std::string& text, ESOptions options, const std::string& source) try {
  Section root(parse_strictly(text), "");
  root.read("population", options.population);
  root.read("sigma", options.sigma);
  root.read("rank", options.rank);
  root.read_section("strategy", options.strategy, parse_strategy);
  root.read_section("shaping", options.shaping, parse_shaping);
  root.read_section("schedule", options.schedule, parse_schedule);
  root.read_section("sampler", options.sampler, parse_sampler);
  root.read_section("columns", options.columns, [&](Section& section) {
    ColumnFractions fractions = options.columns;
    section.read("by_run", fractions.by_run);
    section.read("by_step", fractions.by_step);
    section.read("by_example", fractions.by_example);
    return fractions;
  });
  root.read("independent_noise", options.independent_noise);
  root.read("slice", options.slice);
  root.read("min_sigma", options.min_sigma);
  root.read("seed", options.seed);
  root.reject_other_keys();
  options.validate();
  return options;
} catch (const Json::exception& error) {
  fail(source, ": it is not valid JSON in UTF-8: ", error.what());
} catch (const std::invalid_argument& error) {
  fail(source, ": ", error.what());
}

}  // namespace

ESOptions parse_es_options(const std::string& json, const ESOptions& defaults) {
  return parse_options(json, defaults, "parse_es_options");
}

ESOptions load_es_options(const std::string& path, const ESOptions& defaults) {
  std::ifstream file(path, std::ios::binary);
  std::string text(kMaxBytes + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  require<std::runtime_error>(file.is_open() && !file.bad(), "load_es_options: cannot read ", path,
                              "; check that it is a file and that you may read it");
  text.resize(file.gcount());
  return parse_options(text, defaults, path);
}

}  // namespace dynet
