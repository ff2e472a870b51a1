#include "dynet_lite/ops/comparisons.h"

#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

namespace {

template <template <class> class F>
Expression compare(const Operand& x, const Operand& y, const char* function = DYNET_CALLER) {
  const Expression& node = x.is_number ? y.expression : x.expression;
  return compose(Arguments(node, function), [&] {
    return map<F>({x.beside(node), y.beside(node)});
  });
}

}  // namespace

Expression Operand::beside(const Expression& other) const {
  return is_number ? number_beside(other, number, "constant") : expression;
}

Expression operator<(const Operand& x, const Operand& y) { return compare<math::Less>(x, y); }
Expression operator<=(const Operand& x, const Operand& y) {
  return compare<math::LessOrEqual>(x, y);
}
Expression operator>(const Operand& x, const Operand& y) { return compare<math::Less>(y, x); }
Expression operator>=(const Operand& x, const Operand& y) {
  return compare<math::LessOrEqual>(y, x);
}
Expression operator==(const Operand& x, const Operand& y) { return compare<math::Equal>(x, y); }
Expression operator!=(const Operand& x, const Operand& y) {
  return 1.F - compare<math::Equal>(x, y);
}

Expression where(const Expression& condition, const Operand& yes, const Operand& no) {
  return compose(condition, [&] {
    const auto masked = [&](const Operand& kept, const Expression& mask, float other) {
      return map<math::Masked>({kept.beside(condition), mask}, other);
    };
    if (no.is_number) return masked(yes, condition, no.number);
    const Expression otherwise = masked(no, condition == 0.F, yes.number);
    return yes.is_number ? otherwise : masked(yes, condition, 0.F) + otherwise;
  });
}

Expression clamp(const Expression& x, float low, float high) {
  return compose(x, [&] {
    check(low <= high, "the range ", low, " to ", high, " is empty; give the lower end first");
    return min(high, max(low, x));
  });
}

Expression clamp(const Expression& x, const Expression& low, const Expression& high) {
  return compose(x, [&] { return min(high, max(low, x)); });
}

}  // namespace dynet
