// The functions that add leaves: data, constants, noise and rows of tables.

#include <dynet_lite/ops.h>

#include "arguments.h"

namespace dynet::python {
namespace {

/// If `batched`, the last axis is the minibatch.
Dim dim_from(Extents shape, bool batched) {
  const long batch = batched && !shape.empty() ? shape.back() : 1;
  if (batched && !shape.empty()) shape.pop_back();
  if (shape.empty()) shape = {1};
  return {shape, static_cast<unsigned>(batch)};
}

Expression input_tensor(nb::handle source, Flag batched, DeviceName device, Flag /*reusable*/) {
  Array array = to_array(source);
  // A list of arrays is a minibatch, whatever `batched` says.
  const nb::object ndarray = nb::module_::import_("numpy").attr("ndarray");
  if (nb::isinstance<nb::list>(source) && !array.values.empty() &&
      nb::isinstance(source[0], ndarray)) {
    array = array.first_axis_last();
    batched = {true};
  }
  return input(graph(), dim_from(array.shape, batched), array.values, device.device);
}

Expression input_vector(const Array& array, DeviceName device) {
  const auto size = static_cast<unsigned>(array.values.size());
  if (array.shape.size() > 1) array.require_shape("inputVector", {size});
  return input(graph(), {size}, array.values, device.device);
}

Expression input_zeros(const Dim& dim, Device* device) {
  return input(graph(), dim, {}, {}, 0.F, device);
}

Expression sparse_input(nb::handle coordinates, const Array& values, nb::handle shape, Flag batched,
                        float others, DeviceName device) {
  const nb::tuple extents(shape);
  const nb::object positions = nb::module_::import_("numpy").attr("ravel_multi_index")(
      nb::tuple(coordinates), extents, "order"_a = "F");
  return input(graph(), dim_from(axes_of(to_dim(extents)), batched), to_integers(positions),
               values.values, others, device);
}

Expression look_up(const PyLookupParameters& table, const IndexArgument& rows, Flag update) {
  return rows.pass_to([&](const auto& i) {
    return update ? lookup(graph(), table.handle, i) : const_lookup(graph(), table.handle, i);
  });
}

nb::object constant_parameters(const nb::args& parameters) {
  nb::list constants;
  for (const nb::handle p : parameters) {
    if (const PyParameters* dense = nullptr; nb::try_cast(p, dense) && dense != nullptr) {
      constants.append(const_parameter(graph(), dense->handle));
    } else if (const PyLookupParameters* table = nullptr;
               nb::try_cast(p, table) && table != nullptr) {
      constants.append(const_parameter(graph(), table->handle));
    } else {
      throw nb::type_error(
          "const_parameter: give a parameter or a table; for a node, use nobackprop");
    }
  }
  return constants.size() == 1 ? nb::object(constants[0]) : constants;
}

struct FlatInput : PyExpression {};

void bind_data(nb::module_& dynet) {
  const auto on_device = "device"_a = "";
  def(
      dynet, "scalarInput",
      [](float value, DeviceName device) { return input(graph(), value, device.device); }, "s"_a,
      on_device, "An input of one number.");
  def(
      dynet, "vecInput", [](Size size, DeviceName device) { return input_zeros({size}, device); },
      "dim"_a, on_device, "An input vector of zeros, to fill with set().");
  def(
      dynet, "matInput",
      [](Size rows, Size columns) {
        return input_zeros({rows, columns}, default_device);
      },
      "d1"_a, "d2"_a, "An input matrix of zeros, to fill with set().");
  def(dynet, "inputVector", input_vector, "v"_a, on_device, "An input vector.");
  def(
      dynet, "inputMatrix",
      [](const Array& array, const Dim& dim) {
        array.require_shape("inputMatrix", axes_of(dim));
        return input(graph(), dim, array.values);
      },
      "v"_a, "d"_a, "An input of the shape `d`, from values in column-major order.");
  def(dynet, "inputTensor", input_tensor, "arr"_a, "batched"_a = false, on_device,
      "reusable_expr"_a = false,
      "An input with an array's shape, whose last axis is the minibatch if `batched`. A list of "
      "arrays is always a minibatch.");
  def(dynet, "sparse_inputTensor", sparse_input, "idxs"_a, "values"_a, "shape"_a,
      "batched"_a = false, "defval"_a = 0, on_device,
      "An input that holds `defval`, except for `values` at the coordinates: a list for each "
      "axis.");
  def(
      dynet, "one_hot",
      [](Size size, const IndexArgument& indices, DeviceName device) {
        return indices.pass_to([&](const auto& i) { return one_hot(graph(), size, i, device); });
      },
      "d"_a, "idx"_a, on_device, "A vector with a 1 at an index, or a minibatch of them.");

  nb::class_<FlatInput, PyExpression> flat(dynet, "inputTensorTranspose",
                                           "An input, from values in column-major order.");
  def(
      flat, "__init__",
      [](FlatInput* self, const Array& array, nb::handle axes, Size batch, DeviceName device) {
        const auto size = static_cast<unsigned>(array.values.size());
        const Dim dim = axes.is_none() ? Dim({size / std::max(batch.value, 1U)}) : to_dim(axes);
        new (self) FlatInput{{input(graph(), with_batch(dim, batch), array.values, device.device)}};
      },
      "val"_a, "dim"_a = nb::none(), "batch_size"_a = 1, on_device);
}

void bind_constants_and_noise(nb::module_& dynet) {
  const auto examples = "batch_size"_a = 1;
  for (const char* name : {"zeros", "zeroes"}) {
    def(
        dynet, name,
        [](const Dim& dim, Size batch) { return zeros(graph(), with_batch(dim, batch)); }, "dim"_a,
        examples, "A tensor of zeros.");
  }
  def(
      dynet, "ones",
      [](const Dim& dim, Size batch) { return ones(graph(), with_batch(dim, batch)); }, "dim"_a,
      examples, "A tensor of ones.");
  def(
      dynet, "constant",
      [](const Dim& dim, float value, Size batch) {
        return constant(graph(), with_batch(dim, batch), value);
      },
      "dim"_a, "val"_a, examples, "A tensor of one value.");
  def(
      dynet, "random_normal",
      [](const Dim& dim, float mean, float stddev, Size batch) {
        return random_normal(graph(), with_batch(dim, batch), mean, stddev);
      },
      "dim"_a, "mean"_a = 0.F, "stddev"_a = 1.F, examples, "Normal noise.");
  def(
      dynet, "random_bernoulli",
      [](const Dim& dim, float p, float scale, Size batch) {
        return random_bernoulli(graph(), with_batch(dim, batch), p, scale);
      },
      "dim"_a, "p"_a, "scale"_a = 1.F, examples, "`scale` with probability p, and else 0.");
  def(
      dynet, "random_uniform",
      [](const Dim& dim, float left, float right, Size batch) {
        return random_uniform(graph(), with_batch(dim, batch), left, right);
      },
      "dim"_a, "left"_a, "right"_a, examples, "Uniform noise from `left` to below `right`.");
  def(
      dynet, "random_gumbel",
      [](const Dim& dim, float mu, float beta, Size batch) {
        return random_gumbel(graph(), with_batch(dim, batch), mu, beta);
      },
      "dim"_a, "mu"_a = 0.F, "beta"_a = 1.F, examples, "Gumbel noise.");
}

}  // namespace

void bind_inputs(nb::module_& dynet, nb::module_& lite) {
  bind_data(dynet);
  bind_constants_and_noise(dynet);
  def(dynet, "lookup", look_up, "p"_a, "index"_a = 0, "update"_a = true,
      "A row of a table, which gets no gradient unless `update`.");
  def(dynet, "lookup_batch", look_up, "p"_a, "indices"_a, "update"_a = true,
      "Rows of a table as a minibatch, which get no gradient unless `update`.");
  def(
      dynet, "parameter",
      [](const nb::args& parameters) {
        return parameters.size() == 1 ? nb::object(parameters[0]) : nb::object(parameters);
      },
      nb::sig("def parameter(*args: Expression) -> typing.Any"),
      "Returns its arguments, since a parameter is already an expression.");
  def(dynet, "const_parameter", constant_parameters,
      nb::sig("def const_parameter(*args: Parameters | LookupParameters) -> typing.Any"),
      "The weights of one parameter or several, as constants.");
  def(
      lite, "index_input",
      [](const IndexArgument& indices) {
        return indices.pass_to([](const auto& i) { return index_input(graph(), i); });
      },
      "indices"_a, "An index expression. A list gives a minibatch.");
}

}  // namespace dynet::python
