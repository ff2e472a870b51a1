#pragma once

#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <vector>

#define DYNET_MAX_TENSOR_DIM 7

namespace dynet {

/// The shape of a tensor: up to seven axes, and a minibatch. Prints as {3,4X2}.
struct Dim {
  /// A shape without axes, which has one element.
  Dim() = default;
  /// The shape with these extents, and `batch` examples.
  Dim(std::initializer_list<unsigned> axes, unsigned batch = 1) : bd(batch) {
    for (const unsigned extent : axes) add_dim(extent);
  }
  /// The shape with the extents in a vector, and `batch` examples.
  Dim(const std::vector<long>& axes, unsigned batch = 1);

  /// The number of elements, over the whole minibatch.
  unsigned size() const { return batch_size() * bd; }
  /// The number of elements in one example.
  unsigned batch_size() const {
    unsigned product = 1;
    for (unsigned i = 0; i < nd; ++i) product *= d[i];
    return product;
  }
  /// The number of examples in the minibatch.
  unsigned batch_elems() const { return bd; }
  /// The number of axes, not counting the minibatch.
  unsigned ndims() const { return nd; }
  /// The extent of axis 0.
  unsigned rows() const { return (*this)[0]; }
  /// The extent of axis 1, which is 1 for a vector.
  unsigned cols() const { return (*this)[1]; }
  /// The extent of an axis; axes past the last have extent 1.
  unsigned operator[](unsigned axis) const { return axis < nd ? d[axis] : 1; }
  /// The extent of an axis, as dim[axis] gives it.
  unsigned size(unsigned axis) const { return (*this)[axis]; }
  /// The sum of the extents.
  unsigned sum_dims() const;
  /// How many axes have an extent other than 1.
  unsigned num_nonone_dims() const;

  /// This shape without its trailing axes of extent 1.
  Dim truncate() const;
  /// The shape of one example.
  Dim single_batch() const;
  /// This shape of at most two axes, with rows and columns swapped.
  Dim transpose() const;

  /// Sets the number of axes; new ones have extent 1.
  void resize(unsigned count);
  /// Sets the extent of an axis. One past the last may only be set to 1.
  void set(unsigned axis, unsigned extent);
  /// Adds an axis at the end.
  void add_dim(unsigned extent) {
    if (nd == DYNET_MAX_TENSOR_DIM) reject_axis_count(nd + 1);
    d[nd++] = extent;
  }
  /// Adds an axis before `axis`.
  void insert_dim(unsigned axis, unsigned extent);
  /// Removes an axis. Removing the only one leaves {1}.
  void delete_dim(unsigned axis);
  /// Removes those axes, and sets the minibatch to 1 if `reduce_batch`.
  void delete_dims(std::vector<unsigned> axes, bool reduce_batch);

  /// Prints the shape without its minibatch.
  void print_profile(std::ostream& out) const;

  /// The extents, how many of them count, and the size of the minibatch.
  unsigned d[DYNET_MAX_TENSOR_DIM] = {};
  unsigned nd = 0;
  unsigned bd = 1;

 private:
  [[noreturn]] static void reject_axis_count(size_t count);
};

/// Equal shapes have the same axes and the same minibatch.
bool operator==(const Dim& a, const Dim& b);
/// Shapes differ if their axes or their minibatches do.
inline bool operator!=(const Dim& a, const Dim& b) { return !(a == b); }
/// Prints a shape, as in {3,4X2}.
std::ostream& operator<<(std::ostream& out, const Dim& dim);
/// Prints a list of shapes, as in [{3} {3,4X2}].
std::ostream& operator<<(std::ostream& out, const std::vector<Dim>& dims);
/// Reads {3,4X2}; sets failbit on anything else.
std::istream& operator>>(std::istream& in, Dim& dim);

namespace detail {

/// The most elements that a tensor may hold.
inline constexpr size_t kMaxTensorSize = 0x7FFFFFFF;

/// The size of `dim`. Throws an OpFailure if it is 0 or over kMaxTensorSize.
size_t checked_size(const Dim& dim);
/// The size of `dim`. Throws, naming `op`, if it is 0 or over kMaxTensorSize.
size_t checked_size(const char* op, const Dim& dim);
/// The size of a parameter, which may be 0: programs make those for features that are turned off.
size_t checked_weight_count(const char* op, const Dim& dim);

/// Whether one example of `a` has the shape of one of `b`, trailing axes of 1 aside.
bool same_axes(const Dim& a, const Dim& b);

}  // namespace detail
}  // namespace dynet
