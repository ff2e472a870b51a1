#pragma once

// Data and parameters. What is passed by pointer is read at each forward, and must live until then.

#include <vector>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/util/pointer.h"
#include "dynet_lite/graph/graph.h"
#include "dynet_lite/params/parameter.h"

namespace dynet {

/// A scalar.
Expression input(ComputationGraph& g, real value, detail::Pointer<Device> device = default_device);
Expression input(ComputationGraph& g, detail::Pointer<const real> value,
                 Device* device = default_device);
/// A tensor: column-major, with the minibatch last.
Expression input(ComputationGraph& g, const Dim& d, const std::vector<float>& values,
                 detail::Pointer<Device> device = default_device);
Expression input(ComputationGraph& g, const Dim& d,
                 detail::Pointer<const std::vector<float>> values, Device* device = default_device);
/// A tensor that holds `others`, except for `values` at those positions.
Expression input(ComputationGraph& g, const Dim& d, const std::vector<unsigned>& positions,
                 const std::vector<float>& values, float others = 0.F,
                 Device* device = default_device);
/// A vector of `size` zeros with a 1 at the index; for several indices, a minibatch of them.
Expression one_hot(ComputationGraph& g, unsigned size, unsigned index,
                   Device* device = default_device);
Expression one_hot(ComputationGraph& g, unsigned size, const std::vector<unsigned>& indices,
                   Device* device = default_device);

/// One value throughout.
Expression constant(ComputationGraph& g, const Dim& d, float value,
                    Device* device = default_device);
Expression zeros(ComputationGraph& g, const Dim& d, Device* device = default_device);
Expression ones(ComputationGraph& g, const Dim& d, Device* device = default_device);
inline Expression zeroes(ComputationGraph& g, const Dim& d, Device* device = default_device) {
  return zeros(g, d, device);
}

/// A copy of `x` on that device, whose gradient is carried back; `x` itself if it lies there.
Expression to_device(const Expression& x, Device* device);

/// The weights, read in place; for a table, with the rows as the last axis. Asking twice gives the
/// same node.
Expression parameter(ComputationGraph& g, const Parameter& p);
Expression parameter(ComputationGraph& g, const LookupParameter& p);
/// Likewise, but they get no gradient.
Expression const_parameter(ComputationGraph& g, const Parameter& p);
Expression const_parameter(ComputationGraph& g, const LookupParameter& p);

/// A row of a table; for several rows, a minibatch of them.
Expression lookup(ComputationGraph& g, const LookupParameter& p, unsigned row);
Expression lookup(ComputationGraph& g, const LookupParameter& p,
                  detail::Pointer<const unsigned> row);
Expression lookup(ComputationGraph& g, const LookupParameter& p, const std::vector<unsigned>& rows);
Expression lookup(ComputationGraph& g, const LookupParameter& p,
                  detail::Pointer<const std::vector<unsigned>> rows);
/// Likewise, but the table gets no gradient.
Expression const_lookup(ComputationGraph& g, const LookupParameter& p, unsigned row);
Expression const_lookup(ComputationGraph& g, const LookupParameter& p,
                        detail::Pointer<const unsigned> row);
Expression const_lookup(ComputationGraph& g, const LookupParameter& p,
                        const std::vector<unsigned>& rows);
Expression const_lookup(ComputationGraph& g, const LookupParameter& p,
                        detail::Pointer<const std::vector<unsigned>> rows);

}  // namespace dynet
