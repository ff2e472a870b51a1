#include "dynet_lite/evolution/samplers/sampling.h"

#include <algorithm>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/keyed_word.h"

namespace dynet {
namespace {

void fill_normal(const SamplingConfig& config, uint64_t stream, uint64_t first, size_t count,
                 float* noise) {
  detail::host_device().fill_noise(noise, count, detail::Distribution::normal(0, config.std),
                                   {config.seed, stream}, first, 1);
}

}  // namespace

void SamplingMethod::load_config(const SamplingConfig& config) {
  detail::require(config.std >= 1e-30F && config.std <= 1e30F, "SamplingMethod: std is ",
                  config.std, "; use 1e-30 to 1e30");
  config_ = config;
  draws_ = 0;
}

uint64_t SamplingMethod::sampling(float* noise, size_t size) {
  const uint64_t key = key_of(draws_++, size);
  resampling(key, noise, size);
  return key;
}

void GaussianSampling::read(uint64_t key, uint64_t first, size_t count, float* noise) const {
  fill_normal(config(), key, first, count, noise);
}

void CachedGaussianSampling::load_config(const SamplingConfig& config) {
  detail::require(config.cache_size >= 1 && config.cache_size <= kMaxCacheSize,
                  "CachedGaussianSampling: cache_size is ", config.cache_size, "; use 1 to ",
                  kMaxCacheSize);
  std::vector<float> table(config.cache_size);
  SamplingMethod::load_config(config);
  fill_normal(config, 0, 0, table.size(), table.data());
  table_.swap(table);
}

uint64_t CachedGaussianSampling::key_of(uint64_t draw, size_t size) const {
  detail::require(size <= table_.size(), "CachedGaussianSampling: a request for ", size,
                  " numbers is longer than the table of ", table_.size(), "; raise cache_size");
  return detail::keyed_word(config().seed, draw) % (table_.size() - size + 1);
}

void CachedGaussianSampling::read(uint64_t key, uint64_t first, size_t count, float* noise) const {
  const size_t size = table_.size();
  detail::require(key <= size && first <= size - key && count <= size - key - first,
                  "CachedGaussianSampling: ", first + count, " numbers from the key ", key,
                  " run past the table of ", size,
                  "; use a key that sampling gave for this size and config");
  std::copy_n(table_.data() + key + first, count, noise);
}

}  // namespace dynet
