#pragma once

#include <fstream>
#include <iterator>
#include <vector>

#include "dynet/model.h"
#include "dynet/str-util.h"
#include "dynet_lite/params/formats/io.h"

namespace dynet {

/// Writes each item and a space.
template <class T>
std::ostream& operator<<(std::ostream& out, const std::vector<T>& items) {
  for (const auto& item : items) out << item << ' ';
  return out;
}

/// Reads as many items as the vector has.
template <class T>
std::istream& operator>>(std::istream& in, std::vector<T>& items) {
  for (T& item : items) in >> item;
  return in;
}

}  // namespace dynet
