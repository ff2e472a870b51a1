// ParameterCollection.

#include <memory>

#include <dynet/model.h>

#include "initializers.h"
#include "text_files.h"

namespace dynet::python {
namespace {

/// The arguments that choose an initializer by its name.
struct InitSettings {
  float scale, mean, stddev;
};

std::unique_ptr<ParameterInit> named_init(const std::string& name, const Dim& shape,
                                          const InitSettings& settings) {
  if (name == "glorot") return std::make_unique<ParameterInitGlorot>();
  if (name == "identity") return std::make_unique<ParameterInitIdentity>();
  if (name == "saxe") return std::make_unique<ParameterInitSaxe>(settings.scale);
  if (name == "uniform") return std::make_unique<ParameterInitUniform>(settings.scale);
  if (name == "normal")
    return std::make_unique<ParameterInitNormal>(settings.mean, settings.stddev * settings.stddev);
  // DyNet's variance, on which its programs were tuned. He's own is four times as large.
  if (name == "he") return std::make_unique<ParameterInitNormal>(0.F, 0.5F / shape[shape.nd - 1]);
  throw std::invalid_argument("there is no initializer '" + name +
                              "'; use glorot, he, identity, normal, saxe or uniform");
}

PyParameters add_dense(ParameterCollection& model, const Dim& shape, const ParameterInit& init,
                       const std::string& name, Device* device) {
  return PyParameters(model.add_parameters(shape, init, name, device));
}

/// The shape has the rows first.
PyLookupParameters add_table(ParameterCollection& model, const Dim& shape,
                             const ParameterInit& init, const std::string& name, Device* device) {
  Dim row = shape;
  row.delete_dim(0);
  return PyLookupParameters(model.add_lookup_parameters(shape[0], row, init, name, device));
}

template <auto kAdd>
auto add_from_array(ParameterCollection& model, const Array& array, const std::string& name,
                    DeviceName device) {
  const Dim shape = array.shape.empty() ? Dim({1}) : Dim(array.shape);
  return kAdd(model, shape, NumpyInitializer(array), name, device);
}

template <auto kAdd>
auto add_any(ParameterCollection& model, nb::handle dim, nb::handle init, const std::string& name,
             DeviceName device, float scale, float mean, float stddev) {
  const auto is_array = [](nb::handle x) {
    return nb::isinstance<nb::iterable>(x) && !nb::isinstance<nb::str>(x);
  };
  if (is_array(init)) return add_from_array<kAdd>(model, to_array(init), name, device);
  if (nb::isinstance(dim, nb::module_::import_("numpy").attr("ndarray")))
    return add_from_array<kAdd>(model, to_array(dim), name, device);
  const Dim shape = to_dim(dim);
  const auto add = [&](const ParameterInit& chosen) {
    return kAdd(model, shape, chosen, name, device);
  };
  if (init.is_none()) return add(ParameterInitGlorot());
  if (nb::isinstance<nb::str>(init))
    return add(*named_init(nb::cast<std::string>(init), shape, {scale, mean, stddev}));
  if (ParameterInit* given = nullptr; nb::try_cast(init, given)) return add(*given);
  if (float value = 0; nb::try_cast(init, value)) return add(ParameterInitConst(value));
  throw nb::type_error("init must be a number, an array, a name or an initializer");
}

template <class Handle, class Storages>
std::vector<Handle> handles_of(const Storages& storages) {
  std::vector<Handle> handles;
  handles.reserve(storages.size());
  for (const auto& storage : storages) handles.emplace_back(decltype(Handle::handle)(storage));
  return handles;
}

void def_adding(nb::class_<ParameterCollection>& type) {
  const auto def_add = [&](const char* name, auto add, const char* doc) {
    def(type, name, add, "dim"_a, "init"_a = nb::none(), "name"_a = "", "device"_a = "",
        "scale"_a = 1.F, "mean"_a = 0.F, "std"_a = 1.F, doc);
  };
  def_add("add_parameters", add_any<add_dense>,
          "Adds a tensor of weights. `init` is a number, an array, an initializer, or one of "
          "'glorot' (the default), 'he', 'identity', 'normal', 'saxe' and 'uniform'.");
  def_add("add_lookup_parameters", add_any<add_table>,
          "Adds a table, for a `dim` of (rows, size). `init` is as for add_parameters.");
  def(type, "parameters_from_numpy", add_from_array<add_dense>, "array"_a, "name"_a = "",
      "device"_a = "", "Adds a tensor of weights with an array's shape and values.");
  def(type, "lookup_parameters_from_numpy", add_from_array<add_table>, "array"_a, "name"_a = "",
      "device"_a = "", "Adds a table whose rows are those of an array.");
  def(
      type, "add_subcollection",
      [](ParameterCollection& model, const std::optional<std::string>& name) {
        return model.add_subcollection(name.value_or(""));
      },
      "name"_a = nb::none(), "Adds a collection whose parameters belong to this one too.");
  def(
      type, "load_param",
      [](ParameterCollection& model, const Path& file, const std::string& key) {
        return PyParameters(
            without_gil([&] { return TextFileLoader(file).load_param(model, key); }));
      },
      "fname"_a, "key"_a, "Adds the parameter that a text file has under a key.");
  def(
      type, "load_lookup_param",
      [](ParameterCollection& model, const Path& file, const std::string& key) {
        return PyLookupParameters(
            without_gil([&] { return TextFileLoader(file).load_lookup_param(model, key); }));
      },
      "fname"_a, "key"_a, "Adds the table that a text file has under a key.");
}

}  // namespace

void bind_collection(nb::module_& dynet) {
  nb::class_<ParameterCollection> type(dynet, "ParameterCollection", "A model's named parameters.",
                                       nb::is_weak_referenceable());
  // It is made before __init__, which DyNet's subclasses need not pass on.
  type.def_static(
      "__new__",
      [](nb::type_object kind, const nb::args&, const nb::kwargs&) {
        if (!nb::issubclass(kind, nb::type<ParameterCollection>()))
          throw nb::type_error("give a subclass of ParameterCollection");
        nb::object made = nb::inst_alloc(kind);
        new (nb::inst_ptr<ParameterCollection>(made)) ParameterCollection();
        nb::inst_mark_ready(made);
        return made;
      },
      nb::sig("def __new__(cls, *args: object, **kwargs: object) -> typing.Any"));
  // A parent has nothing to keep alive, as a parameter lives as long as any handle to it.
  type.def(
      "__init__", [](nb::handle /*self*/, nb::handle /*parent*/) {}, "parent"_a = nb::none());
  def(type, "__repr__", [](const ParameterCollection& model) {
    return nb::str("<ParameterCollection {} of {} weights>")
        .format(model.get_fullname(), model.parameter_count());
  });
  def_adding(type);
  def_text_files(type, "name",
                 [](ParameterCollection& model) -> ParameterCollection& { return model; });
  def(type, "name", &ParameterCollection::get_fullname,
      "The path of the collection, which is '/' for a root.");
  def(type, "parameter_count", &ParameterCollection::parameter_count, "The number of weights.");
  def(
      type, "parameters_list",
      [](const ParameterCollection& model) {
        return handles_of<PyParameters>(model.parameters_list());
      },
      "The dense parameters, with those of subcollections.");
  def(
      type, "lookup_parameters_list",
      [](const ParameterCollection& model) {
        return handles_of<PyLookupParameters>(model.lookup_parameters_list());
      },
      "The tables, with those of subcollections.");
  def(type, "get_weight_decay", &ParameterCollection::get_weight_decay_lambda,
      "The share of each weight that an update takes away.");
  for (const char* name : {"set_weight_decay", "set_weight_decay_lambda"})
    def(type, name, &ParameterCollection::set_weight_decay_lambda, "lam"_a,
        "Has each update multiply the weights by 1 - lam.");
  def(
      type, "set_updated",
      [](ParameterCollection& model, Flag updated) { model.set_updated(updated); }, "b"_a,
      "Freezes all the parameters if b is false, and else thaws them.");
  def(type, "blend_from", &ParameterCollection::blend_from, "source"_a, "share"_a,
      "Moves the weights a share of the way to those of a like collection.");
  dynet.attr("Model") = type;
}

}  // namespace dynet::python
