#include "dynet_lite/nodes/host.h"

namespace dynet::detail {
namespace {

/// `count` zeros in host memory, good until this thread asks again.
float* host_zeros(size_t count) {
  thread_local std::vector<float> memory;
  memory.assign(count, 0.F);
  return memory.data();
}

}  // namespace

size_t HostOp::offset_in(size_t i, size_t n) const {
  return (x_dim(i).bd == dim().bd ? n : n / dim().bd) * x_dim(i).batch_size();
}

void HostOp::forward(Call& call) const {
  const size_t last = arity() - 1;
  const HostView<float> a(call.device, call.x(0), call.copies * x_size(0));
  const HostView<float> b(call.device, call.x(last), call.copies * x_size(last));
  float* y = host_zeros(call.copies * size());
  for (size_t n = 0; n < call.copies * dim().bd; ++n) {
    compute({{&a[offset_in(0, n)], &b[offset_in(last, n)]}, nullptr, nullptr},
            y + n * dim().batch_size());
  }
  call.device.copy(call.out, y, call.copies * size() * sizeof(float));
}

void HostOp::backward(Call& call) const {
  const size_t last = arity() - 1;
  const HostView<float> a(call.device, call.x(0), call.copies * x_size(0));
  const HostView<float> b(call.device, call.x(last), call.copies * x_size(last));
  const HostView<float> y(call.device, call.y(), call.copies * size());
  const HostView<float> dy(call.device, call.dy(), call.copies * size());
  for (size_t i = 0; i < arity(); ++i) {
    if (!call.wants(i)) continue;
    const size_t count = call.copies * x_size(i);
    float* dx = host_zeros(count);
    for (size_t n = 0; n < call.copies * dim().bd; ++n) {
      const size_t result = n * dim().batch_size();
      add_gradient({{&a[offset_in(0, n)], &b[offset_in(last, n)]}, &y[result], &dy[result]}, i,
                   dx + offset_in(i, n));
    }
    float* uploaded = call.scratch.floats(count);
    call.device.copy(uploaded, dx, count * sizeof(float));
    call.device.move({uploaded, count, call.dx(i), count, count, 1});
  }
}

}  // namespace dynet::detail
