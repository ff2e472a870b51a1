#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/export/export.h"

namespace dynet {

void export_onnx(const Function& /*function*/, const std::string& /*path*/) {
  detail::fail<std::runtime_error>(
      "export_onnx: this dynet_lite was built without ONNX; "
      "install libonnx-dev and libprotobuf-dev, and build it again");
}

}  // namespace dynet
