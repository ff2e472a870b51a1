// A generation's episodes. Every array here has the members along its first axis, as those of a
// vector of environments do.

#include "rollout.h"

#include <algorithm>

#include "arguments.h"
#include "callback.h"

namespace dynet::python {
namespace {

/// A program may keep this after its generation is over.
struct PyRollout {
  Rollout& get() const {
    if (rollout == nullptr)
      throw std::runtime_error("Rollout: its generation has ended; use it in simulate");
    return *rollout;
  }

  Rollout* rollout;
};

/// Its memory lasts as long as its node.
struct PyMemberInput : PyExpression {
  void set(const Array& array) const {
    Extents wanted = shape_of(node.dim());
    wanted.insert(wanted.begin(), members);
    array.require_shape("MemberInput.set", wanted);
    std::ranges::copy(array.first_axis_last().values, values);
  }

  float* values;
  long members;
};

template <MemberInput (Rollout::*kAdd)(const Dim&)>
PyMemberInput add_member_input(const PyRollout& self, const Dim& dim) {
  const MemberInput added = (self.get().*kAdd)(dim);
  return {{added.expression}, added.values, static_cast<long>(self.get().size())};
}

template <auto kRead>
NumpyArray read_members(const PyRollout& self, const Expression& x) {
  Rollout& rollout = self.get();
  if (x.pg != &rollout.graph())
    throw nb::value_error("Rollout: the expression is of another graph; build it in simulate");
  const MemberValues read = without_gil([&] { return (rollout.*kRead)(x); });
  Array array{shape_of(x.dim()), {read.values, read[rollout.size()]}};
  array.shape.push_back(static_cast<long>(rollout.size()));
  return to_numpy(array.last_axis_first(), x.holds_indices());
}

template <bool (Rollout::*kHolds)(size_t) const>
NumpyArray member_flags(const PyRollout& self) {
  const Lock lock;
  const Rollout& rollout = self.get();
  Array flags{{static_cast<long>(rollout.size())}, {}};
  for (size_t i = 0; i < rollout.size(); ++i) flags.values.push_back((rollout.*kHolds)(i) ? 1 : 0);
  return nb::borrow<NumpyArray>(to_numpy(flags).attr("astype")("bool"));
}

void finish_members(const PyRollout& self, const Array& done) {
  Rollout& rollout = self.get();
  done.require_shape("Rollout.finish", {static_cast<long>(rollout.size())});
  for (size_t i = 0; i < rollout.size(); ++i) {
    if (done.values[i] != 0) rollout.finish(i);
  }
}

}  // namespace

void run_rollout(const nb::callable& simulation, Rollout& rollout) {
  const BorrowedGraph borrowed(rollout.graph());
  const Loan<PyRollout> lent({&rollout});
  // As doubles, so that large rewards that differ a little do not tie.
  std::vector<double> rewards;
  if (!nb::try_cast(simulation(lent.object()), rewards) || rewards.size() != rollout.size()) {
    const nb::str message("simulate: the function must return {} rewards, one for each member");
    throw nb::value_error(message.format(rollout.size()).c_str());
  }
  for (size_t i = 0; i < rewards.size(); ++i) rollout.reward(i) = rewards[i];
}

void bind_rollout(nb::module_& lite) {
  nb::class_<PyMemberInput, PyExpression> input(lite, "MemberInput",
                                                "An input with a value for each member.");
  def(input, "set", &PyMemberInput::set, "values"_a,
      "Sets every member's value, for the next forward.");

  nb::class_<PyRollout> type(lite, "Rollout",
                             "The episodes of a whole population. Build the policy once; then set "
                             "its inputs, call forward "
                             "and step the environments, again and again. Arrays have the members "
                             "along their first axis.");
  type.def_prop_ro(
      "size", [](const PyRollout& self) { return self.get().size(); }, "The number of members.");
  type.def_prop_ro(
      "seed", [](const PyRollout& self) { return self.get().seed(); },
      "A seed that is new in each generation.");
  type.def_prop_ro("running", member_flags<&Rollout::running>,
                   "Whether each member's episode goes on.");
  type.def_prop_ro(
      "starts_episode", member_flags<&Rollout::starts_episode>,
      "Whether each member must start a new episode, which under `windows` not all do.");
  def(type, "input", add_member_input<&Rollout::input>, "dim"_a, "Adds an input.");
  def(type, "normalized_input", add_member_input<&Rollout::normalized_input>, "dim"_a,
      "Adds an input that is standardised by what running members saw in earlier generations.");
  def(type, "forward", read_members<&Rollout::forward>, "output"_a,
      "Runs the graph anew, and gives each member's output.");
  def(type, "values", read_members<&Rollout::values>, "x"_a,
      "Each member's value of another expression, in the latest forward.");
  def(type, "finish", finish_members, "done"_a,
      "Ends the episode of each member for which `done` is true.");
}

}  // namespace dynet::python
