#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace dynet {

/// The settings of a SamplingMethod. Samplers with equal configs give the same noise for a key.
struct SamplingConfig {
  uint64_t seed = 18;
  /// The standard deviation of the noise.
  float std = 1;
  /// The length of CachedGaussianSampling's table.
  size_t cache_size = 100000;
};

/// A source of noise that gives the same numbers again for a key, so that workers exchange keys and
/// rewards rather than weights. Implement key_of and read, which any thread may call.
class SamplingMethod {
 public:
  virtual ~SamplingMethod() = default;

  /// Applies the settings and restarts the sequence of keys. An override calls this first.
  virtual void load_config(const SamplingConfig& config);
  /// The settings last loaded.
  const SamplingConfig& config() const { return config_; }

  /// Writes `size` numbers of fresh noise, and returns their key.
  uint64_t sampling(float* noise, size_t size);
  /// Writes the first `size` numbers of the noise of a key that `sampling` returned.
  void resampling(uint64_t key, float* noise, size_t size) const { read(key, 0, size, noise); }

  /// The key of draw number `draw`, of `size` numbers. It depends on nothing else but the config.
  virtual uint64_t key_of(uint64_t draw, size_t size) const = 0;
  /// Writes numbers `first` to `first + count` of a key's noise.
  virtual void read(uint64_t key, uint64_t first, size_t count, float* noise) const = 0;

 private:
  SamplingConfig config_;
  std::atomic<uint64_t> draws_{0};
};

/// Normal noise computed from its key. It stores nothing, and draws are independent.
class GaussianSampling : public SamplingMethod {
 public:
  /// Loads the config, of which `cache_size` is unused.
  explicit GaussianSampling(const SamplingConfig& config = {}) {
    SamplingMethod::load_config(config);
  }

  uint64_t key_of(uint64_t draw, size_t /*size*/) const override { return draw; }
  void read(uint64_t key, uint64_t first, size_t count, float* noise) const override;
};

/// Normal noise copied from a table that is filled once. A key is an offset into the table.
class CachedGaussianSampling : public SamplingMethod {
 public:
  /// The largest `cache_size`.
  static constexpr size_t kMaxCacheSize = 0x7FFFFFFF;

  /// Loads the config, and fills a table of `cache_size` numbers.
  explicit CachedGaussianSampling(const SamplingConfig& config = {}) { load_config(config); }

  void load_config(const SamplingConfig& config) final;
  uint64_t key_of(uint64_t draw, size_t size) const override;
  void read(uint64_t key, uint64_t first, size_t count, float* noise) const override;

 private:
  std::vector<float> table_;
};

}  // namespace dynet
