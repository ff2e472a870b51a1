// ESOptions from JSON.

#include <cmath>
#include <fstream>
#include <limits>
#include <map>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/options/options.h"

namespace dynet {
namespace {

using detail::fail;
using detail::join;
using detail::require;
using Json = nlohmann::json;

constexpr size_t kMaxBytes = 1 << 16;
constexpr size_t kMaxDepth = 4;

void append(std::string& list, const char* item) {
  list.append(list.empty() ? "" : ", ").append(item);
}

/// 64.0 and 1e5 count too.
bool is_whole(const Json& value) {
  if (!value.is_number_float()) return value.is_number_unsigned();
  const double number = value;
  return number >= 0 && number <= 0x1p53 && number == std::floor(number);
}

/// A JSON value whose keys are read one by one, so that those left over can be reported. It holds
/// its members itself: a Json that has any allocates in its destructor, which would end the process
/// when memory runs out.
class Section {
 public:
  /// The value of a key, or `fallback` if it is absent. With no fallback the key is required.
  template <class T>
  T get(const char* key, std::optional<T> fallback = {}) {
    const Section* given = find(key);
    require(given != nullptr || fallback, path_, " lacks the key \"", key, "\"; add it");
    return given != nullptr ? given->as<T>() : fallback.value_or(T());
  }

  /// Leaves `setting` as it is if the key is absent.
  template <class T>
  void read(const char* key, T& setting) {
    setting = get<T>(key, setting);
  }

  /// If the key is there, sets `setting` to what `parse` makes of its section.
  template <class T, class Parse>
  void read(const char* key, T& setting, const Parse& parse) {
    Section* given = find(key);
    if (given == nullptr) return;
    setting = parse(*given);
    given->reject_other_keys();
  }

  /// Whether the section has this name. A bare string is short for {"name": it}.
  bool is(const char* name) {
    if (value_.is_string()) member("name").value_ = std::exchange(value_, Json::object());
    if (names_.empty()) name_ = find("name");
    append(names_, name);
    return name_ != nullptr && name_->value_ == Json(name);
  }

  /// Throws, and lists the names that `is` was asked about.
  [[noreturn]] void reject_name() const {
    if (name_ == nullptr) fail(path_, " lacks the key \"name\"; use one of ", names_);
    name_->reject("one of " + names_);
  }

  void reject_other_keys() const {
    for (const auto& [key, section] : members_) {
      require(section->known_, "the key \"", section->path_, "\" is unknown; use ", keys_);
    }
  }

  /// Adds a key, or throws if it is there: a parser would silently keep its last value.
  Section& member(const std::string& key) {
    require(!members_.contains(key), "the key \"", key, "\" comes twice; keep one");
    Section& section = *members_.emplace(key, std::make_unique<Section>()).first->second;
    section.path_ = path_.empty() ? key : path_ + '.' + key;
    return section;
  }

  void assign(Json value) { value_ = std::move(value); }

 private:
  template <class T>
  T as() const {
    constexpr T kMost = std::numeric_limits<T>::max();
    if constexpr (std::is_same_v<T, bool>) {
      if (!value_.is_boolean()) reject("true or false");
    } else if constexpr (std::is_integral_v<T>) {
      if (!is_whole(value_) || value_.get<uint64_t>() > kMost)
        reject(join("a whole number from 0 to ", kMost));
    } else if (!value_.is_number() || std::abs(value_.get<double>()) > kMost) {
      reject("a number that a float can hold");
    }
    return value_.get<T>();
  }

  Section* find(const char* key) {
    if (!value_.is_object()) reject("an object in braces");
    append(keys_, key);
    const auto entry = members_.find(key);
    if (entry == members_.end()) return nullptr;
    entry->second->known_ = true;
    return entry->second.get();
  }

  [[noreturn]] void reject(const std::string& allowed) const {
    const std::string shown =
        value_.is_structured() ? join("an ", value_.type_name()) : value_.dump();
    fail(path_.empty() ? "the text" : path_, " is ", shown, "; use ", allowed);
  }

  /// An object or an array is empty here.
  Json value_;
  std::map<std::string, std::unique_ptr<Section>> members_;
  std::string path_;
  bool known_ = false;
  const Section* name_ = nullptr;
  /// The keys and the names that were asked for, as lists for a message.
  std::string keys_, names_;
};

/// Makes Sections of the parser's events. The items of an array are dropped, as no option has any.
class SectionBuilder final : public Json::json_sax_t {
 public:
  explicit SectionBuilder(Section& root) : next_(&root) {}

  bool null() override { return assign(nullptr); }
  bool boolean(bool value) override { return assign(value); }
  bool number_integer(int64_t value) override { return assign(value); }
  bool number_unsigned(uint64_t value) override { return assign(value); }
  bool number_float(double value, const std::string& /*text*/) override { return assign(value); }
  bool string(std::string& value) override { return assign(value); }
  bool binary(Json::binary_t& /*value*/) override { return assign(nullptr); }
  bool start_object(size_t /*size*/) override { return open(Json::object()); }
  bool start_array(size_t /*size*/) override { return open(Json::array()); }
  bool end_array() override { return end_object(); }
  bool end_object() override {
    parents_.pop_back();
    return true;
  }
  bool key(std::string& key) override {
    if (parents_.back() != nullptr) next_ = &parents_.back()->member(key);
    return true;
  }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    fail("it is not valid JSON in UTF-8: ", error.what());
  }

 private:
  bool assign(Json value) {
    if (next_ != nullptr) std::exchange(next_, nullptr)->assign(std::move(value));
    return true;
  }
  bool open(Json empty) {
    require(parents_.size() < kMaxDepth, "it nests deeper than any option does");
    parents_.push_back(next_);
    return assign(std::move(empty));
  }

  /// What the next value belongs to. Null in an array.
  Section* next_;
  std::vector<Section*> parents_;
};

StrategyFactory parse_strategy(Section& section) {
  if (section.is("openai_es")) {
    OpenAiSettings settings;
    section.read("mirrored", settings.mirrored);
    return openai_es(settings);
  }
  if (section.is("pgpe")) {
    PgpeSettings settings;
    section.read("sigma_rate", settings.sigma_rate);
    section.read("max_sigma_change", settings.max_sigma_change);
    return pgpe(settings);
  }
  if (section.is("ars"))
    return ars({section.get<unsigned>("best_pairs", ArsSettings().best_pairs)});
  if (section.is("guided_es")) {
    GuidedSettings settings;
    section.read("subspace", settings.subspace);
    section.read("alpha", settings.alpha);
    section.read("beta", settings.beta);
    return guided_es(settings);
  }
  if (section.is("snes")) return snes();
  if (section.is("sep_cma_es")) return sep_cma_es();
  if (section.is("cma_es")) return cma_es();
  section.reject_name();
}

FitnessShaping parse_shaping(Section& section) {
  if (section.is("centered_ranks")) return centered_ranks;
  if (section.is("log_ranks")) return log_ranks;
  if (section.is("z_scores")) return z_scores;
  if (section.is("raw_fitness")) return raw_fitness;
  section.reject_name();
}

SigmaSchedule parse_schedule(Section& section) {
  if (section.is("constant")) return nullptr;
  if (section.is("exponential_decay")) {
    const auto rate = section.get<float>("rate");
    return exponential_decay(rate, section.get<float>("least", 0.F));
  }
  if (!section.is("linear_decay")) section.reject_name();
  const auto generations = section.get<uint64_t>("generations");
  return linear_decay(generations, section.get<float>("last"));
}

std::shared_ptr<const SamplingMethod> parse_sampler(Section& section) {
  const bool cached = section.is("cached_gaussian");
  if (!cached && !section.is("gaussian")) section.reject_name();
  SamplingConfig config;
  section.read("seed", config.seed);
  section.read("std", config.std);
  if (!cached) return std::make_shared<GaussianSampling>(config);
  section.read("cache_size", config.cache_size);
  return std::make_shared<CachedGaussianSampling>(config);
}

ESOptions parse_options(const std::string& text, ESOptions options, const std::string& source) try {
  require(text.size() <= kMaxBytes, "it is longer than ", kMaxBytes,
          " bytes, so it holds more than options");
  require(text.find('\0') == std::string::npos,
          "it holds NUL bytes, as UTF-16 does; save it as UTF-8");
  Section root;
  SectionBuilder builder(root);
  Json::sax_parse(text, &builder, Json::input_format_t::json, /*strict=*/true,
                  /*ignore_comments=*/true);
  root.read("population", options.population);
  root.read("sigma", options.sigma);
  root.read("rank", options.rank);
  root.read("strategy", options.strategy, parse_strategy);
  root.read("shaping", options.shaping, parse_shaping);
  root.read("schedule", options.schedule, parse_schedule);
  root.read("sampler", options.sampler, parse_sampler);
  root.read("columns", options.columns, [&](Section& section) {
    ColumnFractions fractions = options.columns;
    section.read("by_run", fractions.by_run);
    section.read("by_step", fractions.by_step);
    section.read("by_example", fractions.by_example);
    return fractions;
  });
  root.read("independent_noise", options.independent_noise);
  root.read("windows", options.windows);
  root.read("slice", options.slice);
  root.read("min_sigma", options.min_sigma);
  root.read("seed", options.seed);
  root.read("bounds", options.bounds, [](Section& section) {
    constexpr float kOpen = std::numeric_limits<float>::infinity();
    const auto lower = section.get<float>("lower", -kOpen);
    return Bounds(lower, section.get<float>("upper", kOpen));
  });
  root.reject_other_keys();
  options.validate();
  return options;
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
