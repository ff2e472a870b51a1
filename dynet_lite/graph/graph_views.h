#pragma once

// A graph stores no object for each node. These read-only lists make them when asked.

#include <memory>
#include <vector>

#include "dynet_lite/graph/node.h"

namespace dynet {

/// Every node of a graph, by VariableIndex. A function may add several, and indices, scalar
/// constants and noise keys are nodes too.
class NodeList {
 public:
  /// Enough for a range-based for.
  struct Iterator {
    Node* operator*() const { return (*list)[position]; }
    Iterator& operator++() {
      ++position;
      return *this;
    }
    bool operator==(const Iterator& other) const { return position == other.position; }
    bool operator!=(const Iterator& other) const { return position != other.position; }

    const NodeList* list;
    size_t position;
  };

  /// A view that follows the graph as it changes.
  explicit NodeList(ComputationGraph& graph) : graph_(graph) {}

  size_t size() const;
  bool empty() const { return size() == 0; }
  /// With `dim` and `args` as they are now. Of a built-in node, only as_string may be called.
  Node* operator[](size_t position) const;
  Node* at(size_t position) const { return (*this)[position]; }
  Node* back() const { return (*this)[size() - 1]; }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size()}; }

 private:
  ComputationGraph& graph_;
  mutable std::vector<std::unique_ptr<Node>> made_;
};

/// The nodes through which parameters and tables get a gradient.
class ParameterNodeList {
 public:
  /// A view that follows the graph as it changes.
  explicit ParameterNodeList(ComputationGraph& graph) : graph_(graph) {}

  /// The positions of those nodes, in order.
  operator const std::vector<VariableIndex>&() const { return all(); }
  size_t size() const { return all().size(); }
  bool empty() const { return all().empty(); }
  VariableIndex operator[](size_t position) const { return all().at(position); }
  std::vector<VariableIndex>::const_iterator begin() const { return all().begin(); }
  std::vector<VariableIndex>::const_iterator end() const { return all().end(); }

 private:
  const std::vector<VariableIndex>& all() const;

  ComputationGraph& graph_;
  mutable std::vector<VariableIndex> found_;
  /// The last node that was looked at.
  mutable Expression searched_;
};

}  // namespace dynet
