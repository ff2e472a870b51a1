#pragma once

// The types of the module's arguments, and how Python's objects become them.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <dynet_lite/ops.h>

#include "arrays.h"
#include "current_graph.h"
#include "expression.h"
#include "lock.h"

namespace dynet::python {

using namespace nb::literals;

using Expressions = std::vector<Expression>;
using Path = std::filesystem::path;
using Unsigneds = std::vector<unsigned>;

/// A count or an axis. A float is rounded down, as Python 2 rounded the quotients in old programs.
struct Size {
  operator unsigned() const { return value; }
  unsigned value;
};

/// The truth of any object, as programs pass 0 and 1 too.
struct Flag {
  operator bool() const { return value; }
  bool value;
};

/// Several whole numbers, or one.
struct Integers {
  operator const Unsigneds&() const { return values; }
  Unsigneds values;
};

/// An index, a list of them, a list of such lists, or an index expression.
struct IndexArgument {
  /// Calls op(indices).
  template <class Op>
  Expression pass_to(const Op& op) const {
    return std::visit(op, value);
  }

  std::variant<unsigned, Unsigneds, std::vector<Unsigneds>, Expression> value;
};

/// An expression or a number.
struct Operand {
  std::variant<Expression, float> value;
};

/// The name of a device, or "" for the default one.
struct DeviceName {
  operator Device*() const { return device; }
  Device* device;
};

/// An integer, or None for the thread's next noise.
using Seed = std::optional<uint64_t>;
std::optional<NoiseSeed> noise_seed(const Seed& seed);

Flag to_flag(nb::handle source);
Size to_size(nb::handle source);
/// Takes an integer, or a float that is one.
unsigned to_index(nb::handle source);
Integers to_integers(nb::handle source);
IndexArgument to_indices(nb::handle source);
Dim to_dim(nb::handle source);
DeviceName to_device_name(nb::handle source);
Expression to_expression(nb::handle source);
Expressions to_expressions(nb::handle source);
/// Takes an expression, or several.
Expressions one_or_several(nb::handle source);
/// An empty expression for None.
Expression optional_expression(nb::handle source);
/// Takes one size for both axes, or a pair.
Size2d to_size2d(nb::handle source);
/// Nothing if it is neither an expression nor a number.
std::optional<Operand> try_operand(nb::handle source);
Operand to_operand(nb::handle source);

/// NumPy's numbers and arrays count as Python's.
std::string to_json(nb::handle source);
/// "Class(a=1, b=2)", with the attributes that are data.
nb::str repr_of_fields(nb::handle self);

inline Dim with_batch(Dim dim, unsigned batch) {
  dim.bd = batch;
  return dim;
}

/// Converts an argument only once its function is chosen, when an error can say what is wrong.
/// nanobind's casters of containers convert where they may not throw, so none may hold one of
/// these.
template <class T, T (*kConvert)(nb::handle)>
struct LateCaster {
  using Value = T;
  template <class>
  using Cast = T;
  template <class>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(nb::handle given, uint32_t /*flags*/, void* /*cleanup*/) noexcept {
    source = given;
    return true;
  }
  explicit operator T() const { return kConvert(source); }

  nb::handle source;
};

}  // namespace dynet::python

namespace nanobind::detail {

#define DYNET_ARGUMENT(Type, convert, annotation)                        \
  template <>                                                            \
  struct type_caster<dynet::Type>                                        \
      : dynet::python::LateCaster<dynet::Type, dynet::python::convert> { \
    static constexpr auto Name = const_name(annotation);                 \
  }

#define DYNET_INTEGERS "int | collections.abc.Iterable[int]"
DYNET_ARGUMENT(Dim, to_dim, DYNET_INTEGERS);
DYNET_ARGUMENT(Size2d, to_size2d, DYNET_INTEGERS);
DYNET_ARGUMENT(python::Array, to_array, "numpy.typing.ArrayLike");
DYNET_ARGUMENT(python::DeviceName, to_device_name, "str");
DYNET_ARGUMENT(python::Flag, to_flag, "bool");
DYNET_ARGUMENT(python::IndexArgument, to_indices,
               "numpy.typing.ArrayLike | _dynet._core.Expression");
DYNET_ARGUMENT(python::Integers, to_integers, DYNET_INTEGERS);
DYNET_ARGUMENT(python::Operand, to_operand, "_dynet._core.Expression | float");
DYNET_ARGUMENT(python::Size, to_size, "int");
#undef DYNET_INTEGERS
#undef DYNET_ARGUMENT

template <>
struct type_caster<dynet::Expression>
    : dynet::python::LateCaster<dynet::Expression, dynet::python::to_expression> {
  static constexpr auto Name = make_caster<dynet::python::PyExpression>::Name;

  static handle from_cpp(const dynet::Expression& x, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return dynet::python::wrap(x);
  }
};

template <>
struct type_caster<dynet::python::Expressions>
    : dynet::python::LateCaster<dynet::python::Expressions, dynet::python::to_expressions> {
  static constexpr auto Name = io_name("collections.abc.Iterable", "list") + const_name("[") +
                               make_caster<dynet::Expression>::Name + const_name("]");

  static handle from_cpp(const dynet::python::Expressions& xs, rv_policy policy,
                         cleanup_list* cleanup) noexcept {
    return list_caster<dynet::python::Expressions, dynet::Expression>::from_cpp(xs, policy,
                                                                                cleanup);
  }
};

}  // namespace nanobind::detail
