#include "expression.h"

#include <sstream>

#include <dynet_lite/ops.h>

#include "arguments.h"
#include "tensor.h"

namespace dynet::python {
namespace {

/// Every op converts its arguments and its result, for which nanobind would look this class up.
nb::handle expression_class;

/// Its ends may be floats, as the quotients in a program for Python 2 have become.
nb::slice whole_slice(nb::handle slice) {
  const auto part = [&](const char* name) -> nb::object {
    const nb::object given = slice.attr(name);
    return given.is_none() ? given : nb::int_(given);
  };
  return nb::borrow<nb::slice>(slice.type()(part("start"), part("stop"), part("step")));
}

Expression select_slices(const Expression& x, const nb::tuple& slices) {
  std::vector<int> steps, begins, ends;
  for (unsigned axis = 0; axis < slices.size(); ++axis) {
    if (!nb::isinstance<nb::slice>(slices[axis]))
      throw nb::type_error("Expression[]: several axes need a slice each; write i:i + 1, or pick");
    const auto [begin, end, step, count] = whole_slice(slices[axis]).compute(x.dim()[axis]);
    if (count == 0 || step < 0)
      throw nb::value_error("Expression[]: a slice is empty or runs backwards; use select_rows");
    steps.push_back(count == 1 ? 1 : static_cast<int>(step));
    begins.push_back(static_cast<int>(begin));
    ends.push_back(static_cast<int>(count == 1 ? begin + 1 : end));
  }
  if (steps == std::vector{1}) return pick_range(x, begins[0], ends[0]);
  return strided_select(x, steps, begins, ends);
}

Expression get_item(const Expression& x, nb::handle key) {
  if (nb::isinstance<nb::slice>(key)) return select_slices(x, nb::make_tuple(key));
  if (nb::isinstance<nb::tuple>(key)) return select_slices(x, nb::borrow<nb::tuple>(key));
  const Py_ssize_t index = PyNumber_AsSsize_t(key.ptr(), PyExc_IndexError);
  if (index == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  const Py_ssize_t rows = x.dim().rows();
  if (index < -rows || index >= rows)
    throw nb::index_error(nb::str("there is no row {} among {}").format(index, rows).c_str());
  return pick(x, static_cast<unsigned>(index < 0 ? index + rows : index));
}

std::string describe(const PyExpression& x) {
  if (x.node.is_stale()) return "<Expression, stale>";
  std::ostringstream text;
  text << "<Expression " << x.node.i << " of shape " << x.node.dim() << '>';
  return text.str();
}

/// Binds `x op other`, where the other may be a number.
template <class Op>
void def_operator(nb::class_<PyExpression>& type, const char* name, const Op& op) {
  const std::string signature =
      std::string("def ") + name + "(self, other: Expression | float, /) -> Expression";
  const auto apply = [op](const Expression& x, nb::handle other) -> nb::object {
    const std::optional<Operand> y = try_operand(other);
    if (!y) return nb::borrow(Py_NotImplemented);
    return nb::cast(std::visit([&](const auto& operand) { return op(x, operand); }, y->value));
  };
  def(type, name, apply, nb::sig(signature.c_str()));
}

void def_operators(nb::class_<PyExpression>& type) {
  const auto divide = [](const auto& x, const auto& y) { return x / y; };
  def_operator(type, "__add__", [](const auto& x, const auto& y) { return x + y; });
  def_operator(type, "__radd__", [](const auto& x, const auto& y) { return y + x; });
  def_operator(type, "__sub__", [](const auto& x, const auto& y) { return x - y; });
  def_operator(type, "__rsub__", [](const auto& x, const auto& y) { return y - x; });
  def_operator(type, "__mul__", [](const auto& x, const auto& y) { return x * y; });
  def_operator(type, "__rmul__", [](const auto& x, const auto& y) { return y * x; });
  def_operator(type, "__div__", divide);
  def_operator(type, "__truediv__", divide);
  def_operator(type, "__rtruediv__", [](const auto& x, const auto& y) { return y / x; });
  def_operator(type, "__pow__", [](const auto& x, const auto& y) { return pow(x, y); });
  def(type, "__neg__", [](const Expression& x) { return -x; });
  def(type, "__getitem__", get_item, "key"_a,
      nb::sig("def __getitem__(self, key: typing.Any) -> Expression"),
      "A row, or a slice of each of the first axes.");
}

void def_values(nb::class_<PyExpression>& type) {
  const auto anew = "recalculate"_a = false;
  def(
      type, "forward", [](const Expression& x, Flag again) { compute(x, again); }, anew,
      "Computes the graph up to here: all of it if `recalculate`, and else what has no value.");
  def(
      type, "scalar_value",
      [](const Expression& x, Flag again) { return as_scalar(compute(x, again)); }, anew,
      "The only value, as a float.");
  def(
      type, "vec_value",
      [](const Expression& x, Flag again) { return as_vector(compute(x, again)); }, anew,
      "The values as a flat list, in column-major order with the minibatch last.");
  def(
      type, "tensor_value",
      [](const Expression& x, Flag again) { return PyTensor(compute(x, again)); }, anew,
      "A copy of the value, as a Tensor.");
  def(
      type, "npvalue",
      [](const Expression& x, Flag again) {
        if (again) compute(x, true);
        return npvalue_of(x);
      },
      anew, "The value as an array, whose last axis is the minibatch if there is one.");
  def(
      type, "value",
      [](const Expression& x, Flag again) {
        if (again) compute(x, true);
        return value_of(x);
      },
      anew, nb::sig("def value(self, recalculate: bool = False) -> typing.Any"),
      "The value as a float, as a flat list or, if it has several axes, as an array.");
  def(
      type, "backward",
      [](const Expression& x, Flag full) { without_gil([&] { graph().backward(x, full); }); },
      "full"_a = false,
      "Adds the gradient of this scalar, summed over its minibatch, to the parameters.");
  def(
      type, "gradient",
      [](const Expression& x) {
        return to_numpy(without_gil([&] { return to_array(x.gradient()); }));
      },
      "The gradient of the last backward's loss along this expression.");
}

void set_data(const Expression& x, nb::handle data) {
  if (!x.holds_indices() && x.pg->nodes[x.i]->arity() == 0) {
    const Array array = to_array(data);
    array.require_shape("set", shape_of(x.dim()));
    set_input(x, array.values);
  } else {
    set_indices(x, to_integers(data));
  }
}

}  // namespace

Expression PyExpression::resolve() const {
  if (kind == Kind::kNode) return node;
  // Arguments are converted before their function takes the lock.
  const Lock lock;
  if (kind == Kind::kParameters)
    return parameter(graph(), static_cast<const PyParameters*>(this)->handle);
  return parameter(graph(), static_cast<const PyLookupParameters*>(this)->handle);
}

const PyExpression* as_expression(nb::handle object) {
  auto* type = reinterpret_cast<PyTypeObject*>(expression_class.ptr());
  // Parameters are common arguments, and a search of their bases is slow.
  static const nb::handle parameters_class = nb::type<PyParameters>();
  const bool is_one = object.type().is(parameters_class) || PyObject_TypeCheck(object.ptr(), type);
  return is_one && nb::inst_ready(object) ? nb::inst_ptr<PyExpression>(object) : nullptr;
}

nb::handle wrap(const Expression& x) noexcept try {
  nb::object object = nb::inst_alloc(expression_class);
  new (nb::inst_ptr<PyExpression>(object)) PyExpression{x};
  nb::inst_mark_ready(object);
  return object.release();
} catch (nb::python_error& error) {
  error.restore();
  return {};
}

const Tensor& compute(const Expression& x, bool recalculate) {
  return without_gil([&]() -> const Tensor& {
    return recalculate && !x.is_stale() ? x.pg->forward(x) : x.value();
  });
}

NumpyArray npvalue_of(const Expression& x) {
  return to_numpy(to_array(compute(x)), x.holds_indices());
}

nb::object value_of(const Expression& x) {
  if (x.dim().nd > 1) return npvalue_of(x);
  const Tensor& value = compute(x);
  return value.d.size() == 1 ? nb::cast(as_scalar(value)) : nb::cast(as_vector(value));
}

void bind_expression(nb::module_& dynet) {
  nb::class_<PyExpression> type(dynet, "Expression",
                                "A node of the current graph. `*` is the matrix product.",
                                nb::pooled(4096));
  expression_class = type;
  type.def(nb::init<>());
  def(type, "__repr__", describe);
  def(
      type, "dim",
      [](const Expression& x) { return nb::make_tuple(to_tuple(axes_of(x.dim())), x.dim().bd); },
      "The shape of one example, and the size of the minibatch.");
  def(type, "set", set_data, "values"_a, nb::sig("def set(self, values: typing.Any) -> None"),
      "Gives an input new values, or a lookup new rows. The graph then computes anew.");
  def(
      type, "set_index",
      [](const Expression& x, const Integers& indices) { set_indices(x, indices); }, "index"_a,
      "Gives a pick a new index, or one for each example. The graph then computes anew.");
  def_values(type);
  def_operators(type);
}

}  // namespace dynet::python
