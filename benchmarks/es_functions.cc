// How many evaluations the strategies that learn their spread need to bring standard functions of
// 20 numbers down to 1e-8, from a start drawn uniformly in [-1, 1] with sigma 0.5.
//
//   es_functions [SEEDS]
//
// Prints: strategy, function, the seeds that got there, and the median of the evaluations.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <random>
#include <vector>

#include <dynet_lite/es.h>

namespace {

using namespace dynet;
using Point = std::vector<float>;

constexpr double kTarget = 1e-8;

double sphere(const Point& x) {
  double sum = 0;
  for (const double value : x) sum += value * value;
  return sum;
}

double ellipsoid(const Point& x) {
  double sum = 0;
  for (size_t i = 0; i < x.size(); ++i) sum += std::pow(1e6, i / (x.size() - 1.0)) * x[i] * x[i];
  return sum;
}

double rosenbrock(const Point& x) {
  double sum = 0;
  for (size_t i = 0; i + 1 < x.size(); ++i) {
    const double here = x[i];
    sum += 100 * std::pow(x[i + 1] - here * here, 2) + std::pow(1 - here, 2);
  }
  return sum;
}

/// Its least value within -1 to 1 is 0, with two numbers in three on a bound.
double boxed(const Point& x) {
  double sum = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const double goal = i % 3 == 0 ? 0.5 : i % 3 == 1 ? 2 : -2;
    const double least = i % 3 == 0 ? 0 : 1;
    sum += std::pow(100, i / (x.size() - 1.0)) * (std::pow(x[i] - goal, 2) - least);
  }
  return sum;
}

void report(const char* name, const StrategyFactory& strategy, double (*function)(const Point&),
            unsigned seeds, unsigned restarts = 0, const Bounds& bounds = {}) {
  std::vector<double> evaluations;
  unsigned reached = 0;
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    std::mt19937 random(seed);
    Point start(20);
    for (float& value : start) value = std::uniform_real_distribution<float>(-1, 1)(random);
    const FunctionSearchResult result = minimize_function(
        function, start,
        {.population = 0, .sigma = 0.5F, .strategy = strategy, .seed = seed, .bounds = bounds},
        {.target = kTarget, .restarts = restarts});
    const bool success = result.value <= kTarget;
    reached += success ? 1 : 0;
    evaluations.push_back(success ? result.evaluations : std::numeric_limits<double>::infinity());
  }
  std::sort(evaluations.begin(), evaluations.end());
  std::printf("%s %u/%u %g\n", name, reached, seeds, evaluations[seeds / 2]);
}

}  // namespace

int main(int argc, char** argv) {
  const unsigned seeds = std::max(1, argc > 1 ? std::atoi(argv[1]) : 5);
  report("snes sphere", snes(), sphere, seeds);
  report("snes ellipsoid", snes(), ellipsoid, seeds);
  report("sep_cma_es sphere", sep_cma_es(), sphere, seeds);
  report("sep_cma_es ellipsoid", sep_cma_es(), ellipsoid, seeds);
  report("cma_es sphere", cma_es(), sphere, seeds);
  report("cma_es ellipsoid", cma_es(), ellipsoid, seeds);
  report("cma_es rosenbrock", cma_es(), rosenbrock, seeds);
  report("cma_es rosenbrock_with_restarts", cma_es(), rosenbrock, seeds, 3);
  report("snes box", snes(), boxed, seeds, 0, {-1, 1});
  report("sep_cma_es box", sep_cma_es(), boxed, seeds, 0, {-1, 1});
  report("cma_es box", cma_es(), boxed, seeds, 0, {-1, 1});
}
