// Replaces network.cc in a build without MPI.

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/distributed/network.h"

namespace dynet::detail {

std::unique_ptr<Network> connect(const void* communicator, size_t /*communicator_size*/,
                                 void (* /*at_end*/)()) {
  require<std::runtime_error>(communicator == nullptr,
                              "mpi::initialize_on: dynet_lite was built without MPI; build it with "
                              "-DDYNET_LITE_MPI=ON");
  return nullptr;
}

}  // namespace dynet::detail
