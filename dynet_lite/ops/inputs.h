#pragma once

// Data and parameters. What is passed by pointer is read at each forward, and must live until then.

#include <vector>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/util/pointer.h"
#include "dynet_lite/graph/graph.h"
#include "dynet_lite/params/parameter.h"

namespace dynet {

/// An input of one number, with the shape {1}.
Expression input(ComputationGraph& g, real value, detail::Pointer<Device> device = default_device);
/// An input of one number, with the shape {1}, that is read at each forward.
Expression input(ComputationGraph& g, detail::Pointer<const real> value,
                 Device* device = default_device);
/// An input of the shape `d`. The values are column-major, with the minibatch last.
Expression input(ComputationGraph& g, const Dim& d, const std::vector<float>& values,
                 detail::Pointer<Device> device = default_device);
/// An input of the shape `d`, column-major with the minibatch last, that is read at each forward.
Expression input(ComputationGraph& g, const Dim& d,
                 detail::Pointer<const std::vector<float>> values, Device* device = default_device);
/// An input of the shape `d` that holds `others`, except for `values` at those positions.
Expression input(ComputationGraph& g, const Dim& d, const std::vector<unsigned>& positions,
                 const std::vector<float>& values, float others = 0.F,
                 Device* device = default_device);
/// A vector {size} of zeros with a 1 at the index; for several indices, a minibatch of them.
Expression one_hot(ComputationGraph& g, unsigned size, const detail::Indices& indices,
                   Device* device = default_device);

/// A tensor of the shape `d` with one value throughout.
Expression constant(ComputationGraph& g, const Dim& d, float value,
                    Device* device = default_device);
/// A tensor of the shape `d` that is 0 throughout.
Expression zeros(ComputationGraph& g, const Dim& d, Device* device = default_device);
/// A tensor of the shape `d` that is 1 throughout.
Expression ones(ComputationGraph& g, const Dim& d, Device* device = default_device);
/// DyNet's other spelling of `zeros`.
inline Expression zeroes(ComputationGraph& g, const Dim& d, Device* device = default_device) {
  return zeros(g, d, device);
}

/// A copy of `x` on that device, whose gradient is carried back; `x` itself if it lies there.
Expression to_device(const Expression& x, Device* device);

/// The weights of a parameter, read in place. Asking twice gives the same node.
Expression parameter(ComputationGraph& g, const Parameter& p);
/// The weights of a whole table, with its rows as the last axis. Asking twice gives the same node.
Expression parameter(ComputationGraph& g, const LookupParameter& p);
/// The weights of a parameter as a constant: they get no gradient and do not evolve.
Expression const_parameter(ComputationGraph& g, const Parameter& p);
/// The weights of a whole table as a constant, with its rows as the last axis.
Expression const_parameter(ComputationGraph& g, const LookupParameter& p);

/// A row of a table: an embedding. A vector of rows gives a minibatch. Where each example has a
/// list of k rows of the shape {m}, the result is {m,k}.
Expression lookup(ComputationGraph& g, const LookupParameter& p, const detail::Indices& rows);
/// Rows of a table, shaped as by `lookup`, as a constant: they get no gradient and do not evolve.
Expression const_lookup(ComputationGraph& g, const LookupParameter& p, const detail::Indices& rows);

}  // namespace dynet
