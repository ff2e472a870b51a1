#pragma once

#include <string>

#include "dynet_lite/export/c/traced_function.h"

namespace dynet::detail {

/// The text of a C header that defines a traced function under that name.
struct CHeader {
  /// `remark` is a line for its first comment, or is empty.
  CHeader(const FrozenGraph& graph, const TracedFunction& traced, const std::string& name,
          const std::string& remark);

  std::string text;
  size_t weight_bytes = 0, workspace_bytes = 0;
};

}  // namespace dynet::detail
