// An all-reduce of our own. MPI_Allreduce may add in any order, and need not even give every rank
// the same bits. Here one rank adds each block, in the order of the ranks, and the rest copy it.

#include <algorithm>
#include <utility>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/distributed/mpi_communicator.h"

namespace dynet::detail {

void MpiCommunicator::all_reduce(Span<DeviceArray> arrays, Reduction reduction) {
  size_t total = 0;
  for (const DeviceArray& array : arrays) total += array.count;
  barrier("a sum",
          [&](Fingerprint& fingerprint) { fingerprint.add("a sum of ", total, " floats"); });

  abort_on_error([&] {
    const size_t capacity = settings.bucket_bytes / sizeof(float);
    // With room for the last block to be as long as the others.
    bucket_.resize(std::max(bucket_.size(), std::min(total, capacity) + size()));
    blocks_.resize(bucket_.size());
    size_t filled = 0;
    for (const auto& [device, values, count] : arrays) {
      for (size_t done = 0; done < count;) {
        const size_t length = std::min(count - done, capacity - filled);
        device->copy(&bucket_[filled], values + done, length * sizeof(float));
        pieces_.push_back({device, values + done, length});
        done += length;
        filled += length;
        if (filled == capacity) reduce_bucket(std::exchange(filled, 0), reduction);
      }
    }
    if (filled > 0) reduce_bucket(filled, reduction);
  });
}

void MpiCommunicator::reduce_bucket(size_t count, Reduction reduction) {
  const size_t block = (count + size() - 1) / size();
  const size_t block_bytes = block * sizeof(float);
  std::fill_n(&bucket_[count], block * size() - count, 0.F);
  network_->all_to_all(bucket_.data(), blocks_.data(), block_bytes);

  const FloatModeScope mode;
  float* own = &bucket_[rank() * block];
  std::copy_n(blocks_.data(), block, own);
  for (size_t r = 1; r < size(); ++r)
    host_device().move({&blocks_[r * block], block, {own, true}, block, block, 1});
  if (reduction == Reduction::kMean) scale(host_device(), own, 1.F / size(), own, block);

  for (size_t r = 0; r < size(); ++r) {
    sizes_[r] = static_cast<int>(block_bytes);
    offsets_[r] = static_cast<int>(r * block_bytes);
  }
  network_->all_gather(bucket_.data(), sizes_, offsets_);
  bytes_received += 2 * (size() - 1) * block_bytes;

  const float* next = bucket_.data();
  for (const DeviceArray& piece : pieces_) {
    piece.device->copy(piece.values, next, piece.count * sizeof(float));
    next += piece.count;
  }
  pieces_.clear();
}

}  // namespace dynet::detail
