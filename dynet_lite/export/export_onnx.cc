#include "dynet_lite/export/export.h"
#include "dynet_lite/export/onnx/model.h"
#include "dynet_lite/params/files/output_file.h"

namespace dynet {

void export_onnx(const Function& function, const std::string& path) {
  detail::as_export("export_onnx",
                    [&] { detail::write_file(path, onnx_export::model_of(function.subgraph())); });
}

}  // namespace dynet
