#include "dynet_lite/graph/node.h"

#include "dynet_lite/devices/util/error.h"

namespace dynet {

Node::~Node() = default;

std::string Node::as_dummy_string() const {
  return as_string(std::vector<std::string>(arity(), "a"));
}

void Node::forward_impl(const std::vector<const Tensor*>& /*xs*/, Tensor& /*fx*/) const {
  detail::fail<std::logic_error>(as_dummy_string(), ": the node has no value; override forward");
}

void Node::backward_impl(const std::vector<const Tensor*>& /*xs*/, const Tensor& /*fx*/,
                         const Tensor& /*dfx*/, unsigned /*i*/, Tensor& /*dx*/) const {
  detail::fail<std::logic_error>(
      as_dummy_string(), ": the node has no gradient; override backward, or apply nobackprop");
}

}  // namespace dynet
