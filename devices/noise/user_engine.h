#pragma once

#include <random>

namespace dynet {

/// An engine for the program's own use, on one thread. It follows the global seed. The library
/// never draws from it, so drawing from it changes neither initial weights nor noise.
extern std::mt19937* rndeng;

/// A uniform number from 0 to below 1, drawn from `rndeng`.
float rand01();
/// A uniform integer from 0 to n - 1, drawn from `rndeng`.
int rand0n(int n);
/// A standard normal number, drawn from `rndeng`.
float rand_normal();

}  // namespace dynet
