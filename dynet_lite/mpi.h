#pragma once

// Training and evolution on the ranks of an MPI job.

#include "dynet_lite/distributed/mpi.h"
