// Writes each kind of report into the current folder, for check_reports.py to read back.

#include <cmath>
#include <fstream>
#include <limits>
#include <locale>
#include <map>
#include <sstream>

#include "dynet/expr.h"
#include "dynet/nodes.h"
#include "dynet_lite/checkpoint.h"
#include "dynet_lite/report.h"

using namespace dynet;

namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr const char* kAwkward = "=<b>\"é\",'&amp;\\N\n\x1B\xC2\x9B\xFF\xED\xA0\x80\xEF\xBF\xBF\\";

struct GermanNumbers : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\1"; }
};

struct Named : Node {
  explicit Named(const std::initializer_list<VariableIndex>& arguments) : Node(arguments) {}
  Dim dim_forward(const std::vector<Dim>& xs) const override { return xs[0]; }
  std::string as_string(const std::vector<std::string>& /*names*/) const override {
    return kAwkward;
  }
};

template <class Action>
void record_error(const Action& action) {
  try {
    action();
  } catch (const std::exception& error) {
    std::ofstream("errors.txt", std::ios::app) << error.what() << '\n';
  }
}

void write_curves() {
  const std::map<std::string, std::vector<double>> curves = {
      {"empty", {}},
      {"one", {0.25}},
      {"zeros", {0, 0, 0}},
      {"constant", {1e30, 1e30}},
      {"nearly_constant", {1, 1 + 1e-15}},
      {"narrow", {1000.001, 1000.002, 1000.004}},
      {"huge", {-1.7e308, 1.7e308}},
      {"tiny", {5e-324, 1e-320}},
      {"no_number", {kNan, kInfinity}},
      {"gaps", {1, 2, kNan, 3, -kInfinity, 2, 1}}};
  for (const auto& [name, values] : curves) {
    Metrics metrics;
    for (size_t i = 0; i < values.size(); ++i) metrics.add(name, i, values[i]);
    metrics.write_svg(name + ".svg", {.title = name});
    metrics.write_svg(name + "_log.svg", {.title = name, .log_scale = true});
  }

  Metrics run;
  for (int step = 0; step < 100000; ++step) {
    run.add("loss", step, step == 54321 ? 100 : std::exp(-step / 2e4) * (1 + step % 7 / 10.0));
    if (step % 10000 == 0) run.add("other", step, 0.5);
  }
  run.write_svg("long.svg", {.series = {"loss"}, .log_scale = true, .goal = 0.01});
  record_error([&] { run.write_svg("long.svg", {.series = {"los"}}); });
  record_error([&] { run.write_svg("no/such.svg"); });
  record_error([&] { run.add("loss", kNan, 1); });
}

void write_metrics() {
  Metrics metrics("epoch");
  metrics.add("loss", 100000, 9);
  metrics.add("loss", 0.5, 1.0 / 3);
  metrics.add("loss", 100000, 0.1F);
  metrics.add(kAwkward, 2, kNan);
  metrics.add(kAwkward, 100000, -kInfinity);
  Checkpoint().add("metrics", metrics).save("metrics.ckpt");

  Metrics resumed("epoch");
  Checkpoint().add("metrics", resumed).load("metrics.ckpt");
  std::istringstream cut_short("metrics-1 1 \"a\" 2 0 1 ");
  record_error([&] { resumed.populate(cut_short); });
  resumed.write_csv("metrics.csv");
  resumed.write_svg("awkward.svg", {.title = kAwkward, .y_label = kAwkward});
  Metrics().write_csv("empty.csv");
}

void write_model() {
  ParameterCollection model;
  const Parameter w = model.add_parameters({2, 2}, ParameterInitFromVector({1, 1, -3, -3}), "wé");
  const LookupParameter words =
      model.add_lookup_parameters(1000, {2}, ParameterInitConst(0.5F), "words");
  words.get_storage().updated = false;
  model.add_parameters({2}, ParameterInitFromVector({NAN, 1}), "broken");

  ComputationGraph cg;
  std::vector<Expression> losses;
  losses.reserve(3);
  for (unsigned word = 0; word < 3; ++word)
    losses.push_back(square(-(parameter(cg, w) * lookup(cg, words, {word, word, word, word}))));
  const Expression loss = sum_batches(sum_elems(sum(losses)));
  cg.forward(loss);
  cg.add_function<Named>({loss.i});
  std::ofstream graph("graph.dot");
  cg.print_graphviz(graph);
  cg.backward(loss);
  std::ofstream("table.txt") << parameter_table(model);
  w.get_storage().scale_gradient(1e30F);
  std::ofstream("exploded.txt") << parameter_table(model);
  std::ofstream unopened;
  record_error([&] { Metrics().save(unopened); });

  cg.clear();
  std::ofstream empty("empty.dot");
  cg.print_graphviz(empty);
  cg.add_function<Named>(
      {concatenate(std::vector<Expression>(5000, input(cg, 1.F)), /*axis=*/0).i});
  std::ofstream wide("wide.dot");
  cg.print_graphviz(wide);
}

void write_progress() {
  std::ofstream out("progress.txt");
  Progress resumed("a\nb", 100, 70, out);
  for (int step = 70; step < 105; ++step) resumed.step(step);
  Progress bare("bare", 1, 0, out);
  bare.step();
  Progress mixed("mixed", 20, 18, out);
  mixed.step(2, "error");
  mixed.step();
  Progress("nothing", 0, 0, out).step();

  std::ofstream units("units.txt");
  for (const double seconds : {0.04, 59.96, 185.0, 3599.6, 7800.0})
    units << detail::format_duration(seconds) << '|';
  for (const double rate : {0.08, 3.5, 1250.0}) units << detail::format_rate(rate) << '|';

  Progress("a label that leaves no room for a bar", 1).step(1234.5, "reward");
}

}  // namespace

int main() {
  std::locale::global(std::locale(std::locale::classic(), new GermanNumbers));
  write_curves();
  write_metrics();
  write_model();
  write_progress();
}
