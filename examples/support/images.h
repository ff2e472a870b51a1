#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

namespace examples {

inline constexpr unsigned kSide = 28;
inline constexpr unsigned kPixels = kSide * kSide;
inline constexpr unsigned kClasses = 10;
/// Where the package dataset-fashion-mnist puts its files.
inline constexpr const char* kFashionMnistFolder = "/usr/share/datasets/fashion-mnist";

/// Images one after the other, each row by row, and their classes.
struct Batch {
  unsigned size() const { return static_cast<unsigned>(labels.size()); }

  std::vector<float> pixels;
  std::vector<unsigned> labels;
};

/// Labelled images from a pair of IDX files, as Fashion-MNIST has them. Pixels run from 0 to 1.
class Images {
 public:
  /// Reads PART-images-idx3-ubyte and PART-labels-idx1-ubyte, each with or without ".gz".
  Images(const std::string& folder, const std::string& part);

  /// How many images there are.
  size_t size() const { return labels_.size(); }
  /// The mean of each pixel over all the images.
  std::vector<float> mean() const;
  /// From now on, batches have this image subtracted from theirs.
  void subtract(const std::vector<float>& image) { offset_ = image; }

  /// Up to `count` images, from number `first` on. A batch lasts until the next is asked for.
  const Batch& slice(size_t first, unsigned count);
  /// The next `count` images of an order that is shuffled anew for each epoch.
  const Batch& next_batch(unsigned count);

  /// Writes the rest of this epoch's order, for a checkpoint.
  void save(std::ostream& out) const;
  /// Goes on with the order that `save` wrote.
  void populate(std::istream& in);

 private:
  void append(size_t image);

  std::string pixels_, labels_;
  std::vector<unsigned> unseen_;
  std::vector<float> offset_ = std::vector<float>(kPixels);
  Batch batch_;
};

}  // namespace examples
