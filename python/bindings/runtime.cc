// Settings, devices, and the library's exceptions as Python's.

#include <exception>
#include <system_error>

#include <dynet/except.h>
#include <dynet/init.h>

#include "arguments.h"

namespace dynet::python {
namespace {

/// A file's name in the message need not be UTF-8.
nb::str message_of(const std::exception& error) {
  return nb::steal<nb::str>(PyUnicode_DecodeFSDefault(error.what()));
}

void raise_file_error(const std::system_error& error) {
  const nb::object raised = nb::module_::import_("_dynet._errors")
                                .attr("file_error")(error.code().value(), message_of(error));
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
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
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(Lock::shut_out_other_threads));
  const auto after_fork = [] {
    if (Lock::forget_other_threads()) abandon_graph();
  };
  nb::module_::import_("os").attr("register_at_fork")("after_in_child"_a =
                                                          nb::cpp_function(after_fork));
  dynet.attr("_version") = DYNET_LITE_VERSION;
  def(dynet, "_initialize", initialize_from, "flags"_a, "shared_parameters"_a);
  def(
      dynet, "reset_random_seed",
      [](const nb::object& seed) { reset_rng(PyLong_AsUnsignedLongMask(nb::int_(seed).ptr())); },
      "seed"_a, "Starts all noise and all initial weights afresh from a seed.");

  nb::class_<DeviceInfo>(dynet, "DeviceInfo",
                         "A device's name and number. Its type is 1 for a GPU.")
      .def(nb::init<std::string, int, int>(), "name"_a, "id"_a, "dtype"_a)
      .def_rw("name", &DeviceInfo::name)
      .def_rw("id", &DeviceInfo::id)
      .def_rw("type", &DeviceInfo::type)
      .def("__repr__", repr_of_fields);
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
