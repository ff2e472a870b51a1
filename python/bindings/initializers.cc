#include "initializers.h"

#include <algorithm>

#include "arguments.h"

namespace dynet::python {

void NumpyInitializer::initialize_params(Tensor& values) const {
  ParameterInitFromVector(array_.values).initialize_params(values);
}

void NumpyInitializer::initialize_table(Tensor& values) const {
  const Array table = array_.first_axis_last();
  table.require_shape("NumpyInitializer", axes_of(values.d));
  ParameterInitFromVector(table.values).initialize_params(values);
}

void bind_initializers(nb::module_& dynet) {
  const nb::class_<ParameterInit> base(dynet, "PyInitializer",
                                       "A way to give weights their first values.");
  nb::class_<ParameterInitNormal, ParameterInit>(dynet, "NormalInitializer",
                                                 "Normal, with a mean and a variance.")
      .def(nb::init<float, float>(), "mean"_a = 0, "var"_a = 1);
  nb::class_<ParameterInitUniform, ParameterInit>(dynet, "UniformInitializer",
                                                  "Uniform within `scale` of 0.")
      .def(nb::init<float>(), "scale"_a);
  nb::class_<ParameterInitConst, ParameterInit>(dynet, "ConstInitializer", "One value throughout.")
      .def(nb::init<float>(), "c"_a);
  nb::class_<ParameterInitIdentity, ParameterInit>(dynet, "IdentityInitializer",
                                                   "The identity matrix.")
      .def(nb::init<>());
  nb::class_<ParameterInitGlorot, ParameterInit>(dynet, "GlorotInitializer",
                                                 "Uniform, on Glorot's scale.")
      .def(nb::init<Flag, float>(), "is_lookup"_a = false, "gain"_a = 1.F);
  nb::class_<ParameterInitSaxe, ParameterInit>(dynet, "SaxeInitializer",
                                               "A random orthonormal matrix.")
      .def(nb::init<float>(), "scale"_a = 1.F);
  nb::class_<ParameterInitFromFile, ParameterInit>(
      dynet, "FromFileInitializer", "The numbers of a text file, in column-major order.")
      .def(nb::init<Path>(), "fname"_a);
  nb::class_<NumpyInitializer, ParameterInit>(dynet, "NumpyInitializer", "The values of an array.")
      .def(nb::init<Array>(), "array"_a);
}

}  // namespace dynet::python
