#pragma once

// The parts of the extension module. `dynet` gets DyNet's names, and `lite` those that it lacks.

#include <nanobind/nanobind.h>

namespace dynet::python {

namespace nb = nanobind;

void bind_runtime(nb::module_& dynet);
void bind_tensor(nb::module_& dynet);
void bind_expression(nb::module_& dynet);
void bind_graph(nb::module_& dynet);
void bind_inputs(nb::module_& dynet, nb::module_& lite);
void bind_ops(nb::module_& dynet);
void bind_initializers(nb::module_& dynet);
void bind_parameters(nb::module_& dynet);
void bind_collection(nb::module_& dynet);
void bind_trainers(nb::module_& dynet, nb::module_& lite);
void bind_rnn(nb::module_& dynet);
void bind_softmax_builders(nb::module_& dynet);

void bind_new_ops(nb::module_& lite);
void bind_transforms(nb::module_& lite);
void bind_function(nb::module_& lite);
void bind_rollout(nb::module_& lite);
void bind_evolution(nb::module_& lite);
void bind_files(nb::module_& dynet, nb::module_& lite);
void bind_layers(nb::module_& layers);
void bind_distributions(nb::module_& module);

}  // namespace dynet::python
