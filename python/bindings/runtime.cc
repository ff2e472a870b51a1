// Settings, devices, and the library's exceptions as Python's.

#include <exception>
#include <system_error>

#include <dynet/init.h>

#include "arguments.h"

namespace dynet::python {
namespace {

/// A file's name in the message need not be UTF-8.
nb::str message_of(const std::exception& error) {
  return nb::steal<nb::str>(PyUnicode_DecodeFSDefault(error.what()));
}

/// The subclass of OSError for the code, which is also the RuntimeError that DyNet's programs
/// catch.
void raise_file_error(const std::system_error& error) {
  const int code = error.code().value();
  const nb::object fitting = nb::borrow(nb::handle(PyExc_OSError)(code, "").type());
  const nb::object both =
      fitting.type()(fitting.attr("__name__"),
                     nb::make_tuple(fitting, nb::handle(PyExc_RuntimeError)), nb::dict());
  both.attr("__module__") = "builtins";
  PyErr_SetObject(both.ptr(), both(code, message_of(error)).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const out_of_memory& error) {
    PyErr_SetObject(PyExc_MemoryError, message_of(error).ptr());
  } catch (const std::system_error& error) {
    raise_file_error(error);
  } catch (const std::invalid_argument& error) {
    PyErr_SetObject(PyExc_ValueError, message_of(error).ptr());
  } catch (const std::runtime_error& error) {
    PyErr_SetObject(PyExc_RuntimeError, message_of(error).ptr());
  }
}

void initialize_from(std::vector<std::string> flags, bool shared_parameters) {
  if (Lock::is_nested()) throw std::runtime_error("init: the library is at work; call it outside");
  std::vector<char*> words = {nullptr};
  for (std::string& flag : flags) words.push_back(flag.data());
  auto count = static_cast<int>(words.size());
  char** first = words.data();
  initialize(count, first, shared_parameters);
}

struct DeviceInfo {
  std::string name;
  int id, type;
};

}  // namespace

void bind_runtime(nb::module_& dynet) {
  nb::register_exception_translator(translate);
  dynet.attr("_version") = DYNET_LITE_VERSION;
  def(dynet, "_initialize", initialize_from, "flags"_a, "shared_parameters"_a);
  def(
      dynet, "reset_random_seed", [](Size seed) { reset_rng(seed); }, "seed"_a,
      "Starts all noise and all initial weights afresh from a seed.");

  nb::class_<DeviceInfo>(dynet, "DeviceInfo",
                         "A device's name and number. Its type is 1 for a GPU.")
      .def(nb::init<std::string, int, int>(), "name"_a, "id"_a, "dtype"_a)
      .def_rw("name", &DeviceInfo::name)
      .def_rw("id", &DeviceInfo::id)
      .def_rw("type", &DeviceInfo::type);
  def(
      dynet, "available_devices",
      [] {
        std::vector<std::string> names;
        for (const Device* device : get_device_manager()->get_devices())
          names.push_back(device->name);
        return names;
      },
      "The names of the GPUs in use, and then 'CPU'.");
  def(
      dynet, "get_device_info",
      [](DeviceName named) {
        const Device& device = *named.device;
        return DeviceInfo{device.name, device.device_id, static_cast<int>(device.type)};
      },
      "name"_a, "What is known of a device.");
}

}  // namespace dynet::python
