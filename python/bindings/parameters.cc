// Parameters and LookupParameters.

#include <dynet/model.h>

#include "text_files.h"

namespace dynet::python {
namespace {

enum class Part { kWeights, kGradient };

/// A table's rows are the last axis.
template <Part kPart, class Handle>
Array read_whole(const Handle& p) {
  const ParameterStorageBase& storage = p.get_storage();
  if (kPart == Part::kGradient) return to_array(storage.whole_gradient());
  return {axes_of(storage.whole_dim()),
          as_scale_vector(storage.whole_values(), p.current_weight_decay())};
}

unsigned row_count(const PyLookupParameters& table) {
  return table.handle.get_storage().values.size();
}

unsigned checked_row(const PyLookupParameters& table, unsigned row) {
  if (row < row_count(table)) return row;
  throw nb::index_error(nb::str("there is no row {} in {}, which has {}")
                            .format(row, table.handle.get_fullname(), row_count(table))
                            .c_str());
}

template <Part kPart>
Array read_row(const PyLookupParameters& table, unsigned row) {
  const LookupParameterStorage& storage = table.handle.get_storage();
  if (kPart == Part::kGradient) return to_array(storage.grads.view(checked_row(table, row)));
  const Tensor stored = storage.values.view(checked_row(table, row));
  return {axes_of(storage.dim), as_scale_vector(stored, table.handle.current_weight_decay())};
}

template <Part kPart>
void def_readers(nb::class_<PyLookupParameters, PyExpression>& type, const std::string& name,
                 const char* doc) {
  def(
      type, name.c_str(),
      [](const PyLookupParameters& table) {
        return to_numpy(read_whole<kPart>(table.handle).last_axis_first());
      },
      doc);
  def(
      type, ("row_" + name).c_str(),
      [](const PyLookupParameters& table, nb::handle row) {
        return to_numpy(read_row<kPart>(table, to_index(row)));
      },
      "row"_a, doc);
  def(
      type, ("rows_" + name).c_str(),
      [](const PyLookupParameters& table, const Integers& rows) {
        Array all{axes_of(table.handle.dim()), {}};
        all.shape.push_back(std::ssize(rows.values));
        for (const unsigned row : rows.values) {
          const Array one = read_row<kPart>(table, row);
          all.values.insert(all.values.end(), one.values.begin(), one.values.end());
        }
        return to_numpy(all.last_axis_first());
      },
      "rows"_a, doc);
}

void init_rows(PyLookupParameters& table, const Array& given) {
  const Array array = given.first_axis_last();
  const long rows = array.shape.empty() ? 1 : array.shape.back();
  Extents wanted = axes_of(table.handle.dim());
  wanted.insert(wanted.begin(), std::min<long>(rows, row_count(table)));
  given.require_shape("init_from_array", wanted);
  const long size = table.handle.dim().size();
  for (long row = 0; row < wanted[0]; ++row) {
    const auto first = array.values.begin() + row * size;
    table.handle.initialize(row, {first, first + size});
  }
}

template <class Type>
void def_common(nb::class_<Type, PyExpression>& type, const char* kind) {
  type.def(nb::init<>());
  def_text_files(
      type, "key", [](Type & self) -> auto& { return self.handle; });
  def(type, "__repr__", [kind](const Type& self) {
    if (!self.handle.p) return nb::str("<{}, empty>").format(kind);
    return nb::str("<{} {} of shape {}>")
        .format(kind, self.handle.get_fullname(), nb::find(self).attr("shape")());
  });
  def(
      type, "name", [](const Type& self) { return self.handle.get_fullname(); },
      "The name, after those of its collections.");
  def(
      type, "zero", [](Type& self) { self.handle.zero(); },
      "Sets the weights and the gradient to 0.");
  def(
      type, "scale", [](Type& self, float factor) { self.handle.scale(factor); }, "s"_a,
      "Multiplies the weights by s.");
  def(
      type, "scale_gradient", [](Type& self, float factor) { self.handle.scale_gradient(factor); },
      "s"_a, "Multiplies the gradient by s.");
  def(
      type, "is_updated", [](const Type& self) { return self.handle.is_updated(); },
      "Whether trainers change the weights.");
  def(
      type, "set_updated", [](Type& self, Flag updated) { self.handle.set_updated(updated); },
      "b"_a, "Freezes the weights if b is false, and thaws them if it is true.");
}

void bind_dense(nb::module_& dynet) {
  nb::class_<PyParameters, PyExpression> type(
      dynet, "Parameters", "A tensor of weights, which is an expression of every graph.");
  def_common(type, "Parameters");
  def(
      type, "shape", [](const PyParameters& p) { return to_tuple(axes_of(p.handle.dim())); },
      "The extents of the axes.");
  def(
      type, "as_array",
      [](const PyParameters& p) { return to_numpy(read_whole<Part::kWeights>(p.handle)); },
      "A copy of the weights.");
  def(
      type, "grad_as_array",
      [](const PyParameters& p) { return to_numpy(read_whole<Part::kGradient>(p.handle)); },
      "A copy of the gradient.");
  def(
      type, "clip_inplace",
      [](PyParameters& p, float left, float right) { p.handle.clip_inplace(left, right); },
      "left"_a, "right"_a, "Clamps each weight to a range.");
  def(
      type, "set_value",
      [](PyParameters& p, const Array& array) {
        array.require_shape("set_value", axes_of(p.handle.dim()));
        p.handle.set_value(array.values);
      },
      "arr"_a, "Sets the weights from an array of their shape.");
  def(
      type, "expr",
      [](const PyParameters& p, Flag update) {
        return update ? p.resolve() : const_parameter(graph(), p.handle);
      },
      "update"_a = false, "A node of the current graph, which is a constant unless `update`.");
}

void bind_table(nb::module_& dynet) {
  using Table = PyLookupParameters;
  nb::class_<Table, PyExpression> type(dynet, "LookupParameters",
                                       "A table of embeddings. table[i] looks up a row.");
  def_common(type, "LookupParameters");
  def_readers<Part::kWeights>(type, "as_array",
                              "A copy of the weights, with the rows along the first axis.");
  def_readers<Part::kGradient>(type, "grad_as_array",
                               "A copy of the gradient, with the rows along the first axis.");
  def(
      type, "shape",
      [](const Table& table) {
        Extents shape = axes_of(table.handle.dim());
        shape.insert(shape.begin(), row_count(table));
        return to_tuple(shape);
      },
      "The number of rows, and then the axes of one.");
  def(type, "__len__", row_count);
  const auto rows = [](const Table& table, const IndexArgument& indices) {
    if (const auto* row = std::get_if<unsigned>(&indices.value)) checked_row(table, *row);
    return indices.pass_to([&](const auto& i) { return lookup(graph(), table.handle, i); });
  };
  def(type, "__getitem__", rows, "key"_a, "A row, as an expression.");
  def(type, "batch", rows, "i"_a, "Several rows, as a minibatch.");
  def(
      type, "init_row",
      [](Table& table, nb::handle row, const Array& array) {
        array.require_shape("init_row", axes_of(table.handle.dim()));
        table.handle.initialize(checked_row(table, to_index(row)), array.values);
      },
      "i"_a, "row"_a, "Sets the weights of one row.");
  def(type, "init_from_array", init_rows, "arr"_a,
      "Sets as many of the first rows as the array has.");
  def(
      type, "expr", [](const Table& table) { return table.resolve(); },
      "The whole table, with the rows along the last axis.");
}

}  // namespace

void bind_parameters(nb::module_& dynet) {
  bind_dense(dynet);
  bind_table(dynet);
}

}  // namespace dynet::python
