#pragma once

#include <string>

namespace dynet {

class ParameterCollection;

/// A summary of a model, to print: each parameter's name, shape and size, the mean, the standard
/// deviation and the largest magnitude of its weights, and its gradient's norm; then the totals.
std::string parameter_table(const ParameterCollection& model);

}  // namespace dynet
