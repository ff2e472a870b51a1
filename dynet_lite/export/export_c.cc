#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/export/c/header_writer.h"
#include "dynet_lite/export/c/identifier.h"
#include "dynet_lite/export/export.h"
#include "dynet_lite/params/files/output_file.h"

namespace dynet {

using namespace detail;

ExportReport export_c(const Function& function, const std::string& path, const std::string& name,
                      const ExportOptions& options) {
  return as_export("export_c", [&] {
    const FloatModeScope mode;
    const FrozenGraph graph(function.subgraph());
    TracedFunction traced(graph, options.weights);
    TracedFunction::Error error;
    std::string remark;
    if (options.weights != WeightFormat::kFloat32) {
      error = traced.measure(options.samples);
      remark = join(" * On samples, rounding the weights changed outputs of up to ",
                    error.largest_output, " by up to ", error.largest, ".\n");
    }
    const std::string identifier = c_identifier(name);
    const CHeader header(graph, traced, identifier, remark);
    write_file(path, header.text);
    return ExportReport{identifier, header.weight_bytes, header.workspace_bytes, error.largest,
                        error.largest_output};
  });
}

}  // namespace dynet
