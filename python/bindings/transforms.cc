// Derivatives as expressions, and scan.

#include <nanobind/stl/pair.h>

#include <dynet_lite/derivatives.h>
#include <dynet_lite/scan.h>

#include "callback.h"
#include "op_binding.h"

namespace dynet::python {
namespace {

/// Gives one expression for one, and a list for a list.
template <class Differentiate>
nb::object along(nb::handle xs, const Differentiate& differentiate) {
  const Expressions results = differentiate(one_or_several(xs));
  return nb::isinstance<PyExpression>(xs) ? nb::cast(results[0]) : nb::cast(results);
}

/// A program may keep this after its step is gone.
struct PyScanStep {
  ScanStep& get() const {
    if (step == nullptr)
      throw std::runtime_error("ScanStep: its scan has ended; use it in the body");
    return *step;
  }

  ScanStep* step;
};

using ScanBody = nb::typed<nb::callable, nb::any(nb::typed<nb::list, PyExpression>, PyScanStep)>;

std::pair<State, Expressions> run_scan(Size steps, const State& initial, const ScanBody& body) {
  const ScanResult result = scan(steps, initial, [&](const State& state, ScanStep& step) {
    const Loan<PyScanStep> lent({&step});
    return to_expressions(body(state, lent.object()));
  });
  return {result.last, result.outputs};
}

}  // namespace

void bind_transforms(nb::module_& lite) {
  def(
      lite, "grad",
      [](X y, nb::handle xs) {
        return along(xs, [&](const Expressions& all) { return grad(y, all); });
      },
      "y"_a, "x"_a, nb::sig("def grad(y: _dynet._core.Expression, x: object) -> typing.Any"),
      "The gradient of a scalar along an expression, or along each of a list, as expressions.");
  def(
      lite, "vjp",
      [](X y, nb::handle xs, X cotangent) {
        return along(xs, [&](const Expressions& all) { return vjp(y, all, cotangent); });
      },
      "y"_a, "x"_a, "cotangent"_a,
      nb::sig("def vjp(y: _dynet._core.Expression, x: object, cotangent: _dynet._core.Expression) "
              "-> typing.Any"),
      "The cotangent times the Jacobian of y along an expression, or along each of a list.");
  def(
      lite, "hvp",
      [](X y, nb::handle xs, nb::handle directions) {
        return along(
            xs, [&](const Expressions& all) { return hvp(y, all, one_or_several(directions)); });
      },
      "y"_a, "x"_a, "direction"_a,
      nb::sig("def hvp(y: _dynet._core.Expression, x: object, direction: object) -> typing.Any"),
      "The Hessian of a scalar times a direction, for an expression or for a list.");
  def(
      lite, "jvp",
      [](X y, nb::handle xs, nb::handle tangents) {
        return jvp(y, one_or_several(xs), one_or_several(tangents));
      },
      "y"_a, "x"_a, "tangent"_a,
      "The change in y for a change of an expression, or of each of a list.");
  def(lite, "jacobian", jacobian, "y"_a, "x"_a,
      "The derivative of each element of y along each of x.");

  nb::class_<PyScanStep> step(lite, "ScanStep", "What the body of a scan knows of its step.");
  def(
      step, "index", [](const PyScanStep& self) { return self.get().index(); },
      "The step's number, as an index expression.");
  def(
      step, "input", [](const PyScanStep& self, X sequence) { return self.get().input(sequence); },
      "sequence"_a, "This step's part of a sequence, whose last axis has the steps.");
  def(
      step, "output", [](const PyScanStep& self, X y) { self.get().output(y); }, "y"_a,
      "Adds an output to the scan: the y of every step, along a new last axis.");
  def(
      step, "stop_if", [](const PyScanStep& self, X done) { self.get().stop_if(done); }, "done"_a,
      "Makes this the last step of each example and member whose `done` is not 0.");
  def(lite, "scan", run_scan, "steps"_a, "initial"_a, "body"_a,
      "Repeats body(state, step), which returns the next state and is called only once. Gives the "
      "last state and the outputs.");
}

}  // namespace dynet::python
