// Function, and its export.

#include <algorithm>
#include <climits>

#include <dynet_lite/export.h>
#include <dynet_lite/training.h>

#include "arguments.h"

namespace dynet::python {
namespace {

/// The memory of one input or output.
struct Port {
  explicit Port(const Expression& x) : shape(shape_of(x.dim())), holds_indices(x.holds_indices()) {
    holds_indices ? indices.resize(x.dim().size()) : floats.resize(x.dim().size());
  }

  void fill_from(nb::handle source) {
    const Array array = to_array(source);
    array.require_shape("Function", shape);
    if (!holds_indices) {
      floats = array.values;
      return;
    }
    // Not from the floats, which lose the last digits of a large index.
    indices = to_integers(nb::module_::import_("numpy").attr("ravel")(source, "F")).values;
  }

  NumpyArray read() const {
    return to_numpy(
        {shape, holds_indices ? std::vector<float>(indices.begin(), indices.end()) : floats},
        holds_indices);
  }

  template <class Argument>
  Argument as() {
    return holds_indices ? Argument(indices) : Argument(floats);
  }

  Extents shape;
  bool holds_indices;
  std::vector<float> floats;
  Unsigneds indices;
};

struct PyFunction {
  PyFunction(const Expressions& xs, const Expressions& ys, Trainer* trainer, bool one_output)
      : function(trainer != nullptr ? Function(xs, ys, *trainer) : Function(xs, ys)),
        inputs(xs.begin(), xs.end()),
        outputs(ys.begin(), ys.end()),
        has_one_output(one_output) {}

  nb::object call(const nb::args& arrays) {
    if (arrays.size() != inputs.size()) {
      const nb::str message("Function: got {} arrays; give {}, one for each input");
      throw nb::type_error(message.format(arrays.size(), inputs.size()).c_str());
    }
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i].fill_from(arrays[i]);
    without_gil([&] {
      std::vector<Function::Input> from;
      std::vector<Function::Output> to;
      from.reserve(inputs.size());
      to.reserve(outputs.size());
      for (Port& port : inputs) from.push_back(port.as<Function::Input>());
      for (Port& port : outputs) to.push_back(port.as<Function::Output>());
      function.run(from, to);
    });
    if (has_one_output) return outputs[0].read();
    nb::list results;
    for (const Port& port : outputs) results.append(port.read());
    return nb::tuple(results);
  }

  Function function;
  std::vector<Port> inputs, outputs;
  bool has_one_output;
};

nb::list shapes_of(const std::vector<Port>& ports) {
  nb::list shapes;
  for (const Port& port : ports) shapes.append(to_tuple(port.shape));
  return shapes;
}

WeightFormat weight_format(const std::string& name) {
  if (name == "float32") return WeightFormat::kFloat32;
  if (name == "float16") return WeightFormat::kFloat16;
  if (name == "int8") return WeightFormat::kInt8;
  throw std::invalid_argument("export_c: there is no format '" + name +
                              "'; use float32, float16 or int8");
}

ExportReport write_c(const PyFunction& self, const Path& file, const std::string& name,
                     const std::string& weights, const nb::iterable& samples) {
  ExportOptions options{.weights = weight_format(weights)};
  for (const nb::handle calls : samples)
    options.samples.push_back(to_array(calls).first_axis_last().values);
  return without_gil([&] { return export_c(self.function, file, name, options); });
}

}  // namespace

void bind_function(nb::module_& lite) {
  nb::class_<PyFunction> type(lite, "Function",
                              "The part of the graph that some outputs need, compiled for its "
                              "shapes. It outlives the graph. "
                              "With a trainer, each call also takes a step down the first output.");
  def(
      type, "__init__",
      [](PyFunction* self, nb::handle inputs, nb::handle outputs, Trainer* trainer) {
        new (self) PyFunction(one_or_several(inputs), one_or_several(outputs), trainer,
                              nb::isinstance<PyExpression>(outputs));
      },
      "inputs"_a, "outputs"_a, "trainer"_a = nb::none(), nb::keep_alive<1, 4>());
  def(type, "__call__", &PyFunction::call,
      nb::sig("def __call__(self, *arrays: object) -> typing.Any"),
      "Takes an array for each input. Gives an array if `outputs` was one expression, and else a "
      "tuple.");
  def(type, "__repr__", [](const PyFunction& self) {
    return nb::str("<Function from {} to {}>")
        .format(shapes_of(self.inputs), shapes_of(self.outputs));
  });

  nb::class_<ExportReport>(lite, "ExportReport",
                           "What export_c wrote, and the error that its weights add.")
      .def_ro("name", &ExportReport::name)
      .def_ro("weight_bytes", &ExportReport::weight_bytes)
      .def_ro("workspace_bytes", &ExportReport::workspace_bytes)
      .def_ro("largest_error", &ExportReport::largest_error)
      .def_ro("largest_output", &ExportReport::largest_output)
      .def("__repr__", repr_of_fields);
  def(lite, "export_c", write_c, "function"_a, "path"_a, "name"_a, "weights"_a = "float32",
      "samples"_a = nb::tuple(),
      "Writes a C99 header that needs no library. The error of 'float16' or 'int8' weights is "
      "measured on `samples`: for each input, an array whose first axis has the calls.");
  def(
      lite, "export_onnx",
      [](const PyFunction& self, const Path& file) {
        without_gil([&] { export_onnx(self.function, file); });
      },
      "function"_a, "path"_a, "Writes an ONNX model, whose first axes are the minibatch.");
}

}  // namespace dynet::python
