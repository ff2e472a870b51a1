#include "arguments.h"

#include <climits>
#include <cmath>

namespace dynet::python {
namespace {

[[noreturn]] void reject_type(nb::handle source, const char* wanted) {
  throw nb::type_error(nb::str("got {}; give {}").format(nb::inst_name(source), wanted).c_str());
}

bool is_iterable(nb::handle source) {
  if (PyLong_Check(source.ptr())) return false;
  if (PyList_Check(source.ptr()) || PyTuple_Check(source.ptr())) return true;
  // An array of no axes is a number, though it has __iter__.
  return nb::isinstance<nb::iterable>(source) &&
         !nb::getattr(source, "ndim", nb::none()).equal(nb::int_(0));
}

double to_count(nb::handle source) {
  const double number =
      PyLong_Check(source.ptr()) ? PyLong_AsDouble(source.ptr()) : PyFloat_AsDouble(source.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  if (number >= 0 && number <= UINT_MAX) return number;
  const nb::str message("{} is out of range for a size or an index; give one from 0 to {}");
  throw nb::value_error(message.format(source, UINT_MAX).c_str());
}

}  // namespace

std::optional<NoiseSeed> noise_seed(const Seed& seed) {
  return seed ? std::optional(NoiseSeed(*seed)) : std::nullopt;
}

Flag to_flag(nb::handle source) { return {static_cast<bool>(nb::bool_(source))}; }

Size to_size(nb::handle source) { return {static_cast<unsigned>(to_count(source))}; }

unsigned to_index(nb::handle source) {
  const double number = to_count(source);
  if (number == std::floor(number)) return static_cast<unsigned>(number);
  throw nb::value_error(nb::str("{} is not an index; give a whole number").format(source).c_str());
}

Integers to_integers(nb::handle source) {
  if (!is_iterable(source)) return {{to_index(source)}};
  Integers integers;
  for (const nb::handle item : source) integers.values.push_back(to_index(item));
  return integers;
}

IndexArgument to_indices(nb::handle source) {
  if (const PyExpression* x = as_expression(source)) return {x->resolve()};
  if (!is_iterable(source)) return {to_index(source)};
  const nb::list items(source);
  if (items.empty() || !is_iterable(items[0])) return {to_integers(items).values};
  std::vector<Unsigneds> lists;
  for (const nb::handle item : items) lists.push_back(to_integers(item).values);
  return {lists};
}

Dim to_dim(nb::handle source) {
  if (!is_iterable(source)) return {to_size(source)};
  Extents axes;
  for (const nb::handle extent : source) axes.push_back(to_size(extent));
  return axes;
}

DeviceName to_device_name(nb::handle source) {
  if (!nb::isinstance<nb::str>(source)) reject_type(source, "a device's name, such as 'CPU'");
  if (PyUnicode_GetLength(source.ptr()) == 0) return {default_device};
  return {get_device_manager()->get_global_device(nb::cast<std::string>(source))};
}

Expression to_expression(nb::handle source) {
  const PyExpression* x = as_expression(source);
  if (x == nullptr) reject_type(source, "an Expression");
  return x->resolve();
}

Expressions to_expressions(nb::handle source) {
  // Waiting for it in the loop would let another thread change the list.
  const Lock lock;
  const nb::list items =
      PyList_CheckExact(source.ptr()) ? nb::borrow<nb::list>(source) : nb::list(source);
  Expressions xs;
  xs.reserve(items.size());
  for (const nb::handle item : items) xs.push_back(to_expression(item));
  return xs;
}

Expressions one_or_several(nb::handle source) {
  return nb::isinstance<PyExpression>(source) ? Expressions{to_expression(source)}
                                              : to_expressions(source);
}

Expression optional_expression(nb::handle source) {
  return source.is_none() ? Expression() : to_expression(source);
}

Size2d to_size2d(nb::handle source) {
  const Unsigneds sizes = to_integers(source);
  if (sizes.empty() || sizes.size() > 2)
    throw nb::value_error("give one size, or two: (rows, columns)");
  return {sizes.front(), sizes.back()};
}

std::optional<Operand> try_operand(nb::handle source) {
  if (const PyExpression* x = as_expression(source)) return Operand{x->resolve()};
  if (float number = 0; nb::try_cast(source, number)) return Operand{number};
  return std::nullopt;
}

Operand to_operand(nb::handle source) {
  const std::optional<Operand> operand = try_operand(source);
  if (!operand) reject_type(source, "an Expression or a number");
  return *operand;
}

std::string to_json(nb::handle source) {
  const nb::object to_list = nb::module_::import_("operator").attr("methodcaller")("tolist");
  return nb::cast<std::string>(
      nb::module_::import_("json").attr("dumps")(source, "default"_a = to_list));
}

nb::str repr_of_fields(nb::handle self) {
  nb::list fields;
  for (const nb::handle name : self.type().attr("__dict__")) {
    if (nb::str(name).c_str()[0] != '_' && !nb::isinstance<nb::callable>(self.attr(name)))
      fields.append(nb::str("{}={!r}").format(name, self.attr(name)));
  }
  return nb::str("{}({})").format(self.type().attr("__name__"), nb::str(", ").attr("join")(fields));
}

}  // namespace dynet::python
