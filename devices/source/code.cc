#include "dynet_lite/devices/source/code.h"

#include <charconv>
#include <cmath>
#include <map>
#include <string_view>

namespace dynet::source {
namespace {

/// Gives a variable to each term that is used twice or has grown long, and writes the rest inline.
class TermWriter {
 public:
  TermWriter(Code& code, Code::Fusing fusing) : code_(code), fusing_(fusing) {}

  void count_uses(const Term& term) {
    if (uses_[&term]++ > 0) return;
    for (const auto& operand : term.operands) count_uses(*operand);
  }

  std::string write(const Term& term, bool needs_variable = false) {
    constexpr size_t kLongest = 56;
    if (const auto known = variables_.find(&term); known != variables_.end()) return known->second;
    std::string text;
    auto operand = term.operands.begin();
    for (const char c : term.text) text += c == '$' ? write(**operand++) : std::string(1, c);
    const bool is_real = term.type == std::string_view(Real::kType);
    const bool is_fenced = fusing_ == Code::Fusing::kPrevented && is_real && term.text == kProduct;
    const bool is_literal =
        term.operands.empty() && (uses_[&term] == 1 || text.find('[') == std::string::npos);
    if (!needs_variable && !is_fenced &&
        (is_literal || (uses_[&term] == 1 && text.size() < kLongest)))
      return text;
    const std::string name = join('t', variables_.size());
    code_.line(is_fenced ? "volatile " : "const ", term.type, ' ', name, " = ", bare(term, text),
               ';');
    return variables_[&term] = name;
  }

  /// Without the parentheses that an operator has around it.
  static std::string bare(const Term& term, const std::string& text) {
    const bool is_operator = term.text.starts_with("($") && text.starts_with('(');
    return is_operator ? text.substr(1, text.size() - 2) : text;
  }

 private:
  Code& code_;
  const Code::Fusing fusing_;
  std::map<const Term*, size_t> uses_;
  std::map<const Term*, std::string> variables_;
};

}  // namespace

std::string literal(float x) {
  if (std::isnan(x)) return "NAN";
  if (std::isinf(x)) return x > 0 ? "INFINITY" : "-INFINITY";
  char digits[32];
  std::string text(digits, std::to_chars(digits, std::end(digits), x).ptr);
  return text + (text.find_first_of(".e") == std::string::npos ? ".f" : "f");
}

Real::Real(float x) : Real(make<Real>(std::signbit(x) ? join('(', literal(x), ')') : literal(x))) {}

void Code::close_to(size_t depth) {
  while (depth_ > depth) {
    --depth_;
    line('}');
  }
}

void Code::assign(Span<Assignment> assignments, Fusing fusing) {
  TermWriter writer(*this, fusing);
  for (const Assignment& assignment : assignments) writer.count_uses(*assignment.value.term);
  std::vector<std::string> values;
  for (const Assignment& assignment : assignments)
    values.push_back(writer.write(*assignment.value.term, assignments.size() > 1));
  for (size_t i = 0; i < values.size(); ++i) {
    const auto& [target, value, adds] = assignments[i];
    line(target, adds ? " += " : " = ", TermWriter::bare(*value.term, values[i]), ';');
  }
}

}  // namespace dynet::source
