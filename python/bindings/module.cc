#include "module.h"

NB_MODULE(_core, module) {
  using namespace dynet::python;
  // A program's own cycles can keep our objects until it ends, which is no fault.
  nb::set_leak_warnings(false);
  nb::module_ lite = module.def_submodule("lite");
  nb::module_ layers = module.def_submodule("nn");
  nb::module_ distributions = module.def_submodule("distributions");

  // A class comes before the functions whose signatures name it.
  bind_runtime(module);
  bind_tensor(module);
  bind_expression(module);
  bind_initializers(module);
  bind_parameters(module);
  bind_collection(module);
  bind_graph(module);
  bind_inputs(module, lite);
  bind_ops(module);
  bind_trainers(module, lite);
  bind_rnn(module);
  bind_softmax_builders(module);
  bind_new_ops(lite);
  bind_transforms(lite);
  bind_function(lite);
  bind_layers(layers);
  bind_distributions(distributions);
  bind_rollout(lite);
  bind_evolution(lite);
  bind_files(module, lite);
}
