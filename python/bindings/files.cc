// Safetensors, checkpoints, and several things in one text file.

#include <istream>
#include <iterator>
#include <ostream>

#include <dynet/io.h>
#include <dynet_lite/checkpoint.h>
#include <dynet_lite/nn.h>
#include <dynet_lite/safetensors.h>

#include "arguments.h"
#include "evolution.h"

namespace dynet::python {
namespace {

/// A program's own state, which is stored as JSON and so can run no code when it is loaded.
struct DictItem {
  void save(std::ostream& out) const {
    const nb::gil_scoped_acquire acquired;
    out << to_json(dict);
  }
  void populate(std::istream& in) const {
    const std::string text(std::istreambuf_iterator<char>(in), {});
    const nb::gil_scoped_acquire acquired;
    const nb::object loaded =
        nb::module_::import_("json").attr("loads")(nb::bytes(text.data(), text.size()));
    dict.attr("clear")();
    dict.attr("update")(loaded);
  }

  nb::handle dict;
};

Checkpoint checkpoint_of(const nb::kwargs& items) {
  Checkpoint checkpoint;
  for (const auto [key, item] : items) {
    const auto name = nb::cast<std::string>(key);
    if (nb::isinstance<ParameterCollection>(item)) {
      checkpoint.add(name, nb::cast<ParameterCollection&>(item));
    } else if (nb::isinstance<Trainer>(item)) {
      checkpoint.add(name, nb::cast<Trainer&>(item));
    } else if (nb::isinstance<PyEsTrainer>(item)) {
      checkpoint.add(name, nb::cast<PyEsTrainer&>(item).get());
    } else if (nb::isinstance<nb::dict>(item)) {
      checkpoint.add(name, DictItem{item});
    } else {
      throw nb::type_error(
          ("a checkpoint cannot hold " + name + "; give a model, a trainer or a dict").c_str());
    }
  }
  return checkpoint;
}

/// Takes a dict from keys to parameters, tables and collections.
void save_together(const Path& file, const nb::dict& items) {
  TextFileSaver saver(file);
  for (const auto [name, item] : items) {
    const auto key = nb::cast<std::string>(name);
    if (nb::isinstance<PyParameters>(item)) {
      saver.save(nb::cast<PyParameters&>(item).handle, key);
    } else if (nb::isinstance<PyLookupParameters>(item)) {
      saver.save(nb::cast<PyLookupParameters&>(item).handle, key);
    } else {
      saver.save(nb::cast<ParameterCollection&>(item), key);
    }
  }
  saver.commit();
}

}  // namespace

void bind_files(nb::module_& dynet, nb::module_& lite) {
  def(dynet, "_save_together", save_together, "path"_a, "items"_a);
  def(
      dynet, "_add_all_or_none",
      [](ParameterCollection& model, const nb::callable& add) {
        model.add_all_or_none([&] { add(); });
      },
      "model"_a, "add"_a);
  def(
      lite, "save_safetensors",
      [](const Path& file, const ParameterCollection& model, const std::string& key) {
        without_gil([&] { save_safetensors(file, model, key); });
      },
      "path"_a, "model"_a, "key"_a = "", "Writes a model's weights in the safetensors format.");
  def(
      lite, "load_safetensors",
      [](const Path& file, ParameterCollection& model, const std::string& key) {
        without_gil([&] { load_safetensors(file, model, key); });
      },
      "path"_a, "model"_a, "key"_a = "",
      "Fills a model from a safetensors file. If that fails, no weight has changed.");
  def(
      lite, "save_state_dict",
      [](const Path& file, const ParameterCollection& model) {
        without_gil([&] { save_state_dict(file, model); });
      },
      "path"_a, "model"_a, "Writes a safetensors file that PyTorch's load_state_dict takes.");
  def(
      lite, "load_state_dict",
      [](const Path& file, ParameterCollection& model) {
        without_gil([&] { load_state_dict(file, model); });
      },
      "path"_a, "model"_a,
      "Fills a model of layers from PyTorch's state dict, in a safetensors file.");
  def(
      lite, "save_checkpoint",
      [](const Path& file, const nb::kwargs& items) {
        const Checkpoint checkpoint = checkpoint_of(items);
        without_gil([&] { checkpoint.save(file); });
      },
      "path"_a, "items"_a,
      "Writes named models, trainers and dicts, with the state of the noise, for a run to resume "
      "from.");
  def(
      lite, "load_checkpoint",
      [](const Path& file, const nb::kwargs& items) {
        Checkpoint checkpoint = checkpoint_of(items);
        without_gil([&] { checkpoint.load(file); });
      },
      "path"_a, "items"_a, "Restores the named items in place. If that fails, none has changed.");
}

}  // namespace dynet::python
