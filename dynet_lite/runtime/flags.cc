// Reads the --dynet- flags into a DynetParams.

#include <algorithm>
#include <limits>
#include <optional>
#include <string_view>

#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/files/fields.h"
#include "dynet_lite/runtime/init.h"

namespace dynet {
namespace {

using detail::require;

/// A flag's name, spelled with hyphens, and its value.
struct Flag {
  std::string name;
  std::string value;

  template <class Number>
  Number number(std::string_view text, Number most = std::numeric_limits<Number>::max()) const {
    const std::optional<Number> parsed = detail::parse_exact<Number>(text);
    require(parsed && *parsed >= Number{} && *parsed <= most, name, ": \"", text, "\" is not a ",
            std::is_integral_v<Number> ? "whole " : "", "number from 0 to ", most);
    return *parsed;
  }

  /// The parts of the value between commas; there is always one.
  std::vector<std::string_view> items() const {
    std::vector<std::string_view> parts;
    std::string_view rest = value;
    for (size_t comma = rest.find(','); comma != rest.npos; comma = rest.find(',')) {
      parts.push_back(rest.substr(0, comma));
      rest.remove_prefix(comma + 1);
    }
    parts.push_back(rest);
    return parts;
  }
};

void read_memory(const Flag& flag, DynetParams& params) {
  for (const std::string_view megabytes : flag.items()) flag.number<size_t>(megabytes);
  params.mem_descriptor = flag.value;
}

void read_gpus(const Flag& flag, DynetParams& params) {
  params.requested_gpus = flag.number<int>(flag.value);
  params.ngpus_requested = true;
}

void read_gpu_ids(const Flag& flag, DynetParams& params) {
  params.ids_requested = true;
  for (const std::string_view id : flag.items())
    params.gpu_mask[flag.number(id, params.gpu_mask.size() - 1)] = 1;
}

void read_devices(const Flag& flag, DynetParams& params) {
  constexpr std::string_view kGpu = "GPU:";
  params.ids_requested = true;
  for (const std::string_view device : flag.items()) {
    if (device == "CPU") {
      params.cpu_requested = true;
      continue;
    }
    require(device.starts_with(kGpu), flag.name, ": \"", device,
            "\" is not a device; write CPU or GPU:0");
    params.gpu_mask[flag.number(device.substr(kGpu.size()), params.gpu_mask.size() - 1)] = 1;
  }
}

struct FlagReader {
  std::string_view name;
  void (*read)(const Flag& flag, DynetParams& params);
};

constexpr FlagReader kFlagReaders[] = {
    {"--dynet-autobatch",
     [](const Flag& flag, DynetParams& to) { to.autobatch = flag.number<int>(flag.value); }},
    {"--dynet-devices", read_devices},
    {"--dynet-gpu-ids", read_gpu_ids},
    {"--dynet-gpus", read_gpus},
    {"--dynet-mem", read_memory},
    {"--dynet-profiling",
     [](const Flag& flag, DynetParams& to) { to.profiling = flag.number<int>(flag.value); }},
    {"--dynet-seed",
     [](const Flag& flag, DynetParams& to) { to.random_seed = flag.number<unsigned>(flag.value); }},
    {"--dynet-threads",
     [](const Flag& flag, DynetParams& to) {
       to.threads = flag.number(flag.value, detail::kMaxThreads);
     }},
    {"--dynet-weight-decay",
     [](const Flag& flag, DynetParams& to) { to.weight_decay = flag.number(flag.value, 1.F); }},
};

const FlagReader& reader_of(const std::string& name) {
  std::string known;
  for (const FlagReader& reader : kFlagReaders) {
    if (reader.name == name) return reader;
    known += detail::join(' ', reader.name);
  }
  detail::fail(name, ": unknown flag; the flags are", known);
}

}  // namespace

DynetParams extract_dynet_params(int& argc, char**& argv, bool shared_parameters) {
  DynetParams params;
  params.shared_parameters = shared_parameters;
  std::vector<char*> kept;
  for (int i = 0; i < argc; ++i) {
    const std::string argument = argv[i] != nullptr ? argv[i] : "";
    const size_t equals = argument.find('=');
    Flag flag{argument.substr(0, equals), ""};
    std::ranges::replace(flag.name, '_', '-');
    if (i == 0 || !flag.name.starts_with("--dynet-")) {
      kept.push_back(argv[i]);
    } else if (flag.name == "--dynet-gpu") {
      read_gpus({flag.name, "1"}, params);
    } else {
      const FlagReader& reader = reader_of(flag.name);
      if (equals != std::string::npos) {
        flag.value = argument.substr(equals + 1);
      } else {
        require(++i < argc && argv[i] != nullptr, flag.name, ": a value must follow");
        flag.value = argv[i];
      }
      reader.read(flag, params);
    }
  }
  if (std::ssize(kept) < argc) {
    argc = static_cast<int>(kept.size());
    kept.push_back(nullptr);
    std::ranges::copy(kept, argv);
  }
  return params;
}

}  // namespace dynet
