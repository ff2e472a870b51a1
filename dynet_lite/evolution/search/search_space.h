#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "dynet_lite/params/collection.h"

namespace dynet::detail {

/// A parameter under search, seen as a matrix whose columns are its last axis.
struct Segment {
  size_t size() const { return rows * columns; }
  Device& device() const { return *storage->device; }
  bool on_gpu() const { return device().type != DeviceType::CPU; }
  /// How many numbers of a direction are its own.
  size_t noise_size() const { return rank > 0 ? (rows + columns) * rank : size(); }

  std::shared_ptr<ParameterStorageBase> storage;
  size_t rows, columns;
  /// Of its perturbation, or 0 if that is dense.
  unsigned rank;
  /// Where it stands among the segments, in the flat vector of weights, and in a direction.
  size_t index, offset;
  uint64_t first;
};

/// The last axis of a matrix or a table, and 1 for a vector.
size_t columns_of(const ParameterStorageBase& parameter);

/// The updated parameters of a collection as one flat vector: dense ones in order, then tables.
class SearchSpace {
 public:
  /// If `aligned`, each segment's noise starts on a group of the generator. If not, a direction is
  /// laid out like the weights.
  SearchSpace(const ParameterCollection& model, unsigned rank, bool aligned);

  /// Whether the collection's updated parameters are still these.
  bool matches(const ParameterCollection& model) const;
  size_t size() const { return size_; }
  size_t noise_size() const { return noise_size_; }
  const std::vector<Segment>& segments() const { return segments_; }
  /// Whether any of them lies on a GPU.
  bool on_gpu() const;
  /// Null if the parameter is not searched.
  const Segment* find(const ParameterStorageBase& parameter) const;
  /// The segment that holds number `position` of a direction.
  const Segment& segment_at(uint64_t position) const;

  /// Writes the true weights as a flat vector in host memory.
  void read_weights(float* flat) const;
  /// Grows with each write to the weights.
  uint64_t version() const;
  uint64_t checksum() const;
  /// Whether a change of this size survives rounding in any weight.
  bool can_resolve(double change) const;

 private:
  std::vector<Segment> segments_;
  std::unordered_map<uint64_t, size_t> index_by_id_;
  size_t size_ = 0;
  size_t noise_size_ = 0;
};

}  // namespace dynet::detail
