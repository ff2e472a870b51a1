// An all-reduce of our own. MPI_Allreduce may add in any order, and need not even give every rank
// the same bits. Here one rank adds each block, in the order of the ranks, and the rest copy it.

#include <algorithm>

#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/distributed/job.h"
#include "dynet_lite/evolution/vector_ops.h"

namespace dynet::detail {
namespace {

/// Walks along stretches as if they were one.
class Cursor {
 public:
  explicit Cursor(Span<Stretch> stretches) : stretch_(stretches.data()) {}

  /// Calls visit(piece, place among the `count`) for the pieces of the next `count` floats.
  template <class Visit>
  void advance(size_t count, const Visit& visit) {
    for (size_t done = 0; done < count;) {
      const size_t length = std::min(count - done, stretch_->count - offset_);
      visit(Stretch{stretch_->device, stretch_->values + offset_, length}, done);
      done += length;
      offset_ += length;
      if (offset_ < stretch_->count) continue;
      ++stretch_;
      offset_ = 0;
    }
  }

 private:
  const Stretch* stretch_;
  size_t offset_ = 0;
};

}  // namespace

void Job::sum(Span<Stretch> stretches, float scale) {
  size_t total = 0;
  for (const Stretch& stretch : stretches) total += stretch.count;
  meet(Meeting::kSum, [&](Facts& facts) { facts.add("a sum of ", total, " floats"); });

  without_fail([&] {
    const size_t capacity = settings_.bucket_bytes / sizeof(float);
    // With room for the last block to be as long as the others.
    bucket_.resize(std::max(bucket_.size(), std::min(total, capacity) + size()));
    blocks_.resize(bucket_.size());
    Cursor reading(stretches);
    Cursor writing(stretches);
    for (size_t done = 0; done < total; done += capacity) {
      const size_t count = std::min(capacity, total - done);
      reading.advance(count, [&](const Stretch& piece, size_t place) {
        piece.device->copy(&bucket_[place], piece.values, piece.count * sizeof(float));
      });
      sum_bucket(count, scale);
      writing.advance(count, [&](const Stretch& piece, size_t place) {
        piece.device->copy(piece.values, &bucket_[place], piece.count * sizeof(float));
      });
    }
  });
}

void Job::sum_bucket(size_t count, float scale) {
  const size_t block = (count + size() - 1) / size();
  const size_t block_bytes = block * sizeof(float);
  std::fill_n(&bucket_[count], block * size() - count, 0.F);
  network_->all_to_all(bucket_.data(), blocks_.data(), block_bytes);

  const FloatModeScope mode;
  float* own = &bucket_[rank() * block];
  std::copy_n(blocks_.data(), block, own);
  for (size_t r = 1; r < size(); ++r) add_scaled(own, &blocks_[r * block], block, 1);
  if (scale != 1) scale_vector(own, block, scale);

  for (size_t r = 0; r < size(); ++r) {
    sizes_[r] = static_cast<int>(block_bytes);
    offsets_[r] = static_cast<int>(r * block_bytes);
  }
  network_->all_gather(bucket_.data(), sizes_, offsets_);
  bytes_received_ += 2 * (size() - 1) * block_bytes;
}

}  // namespace dynet::detail
