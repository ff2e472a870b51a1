#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

// CLI11 parses the options. It is slow to compile, so only command_line.cc includes it.
namespace examples {

/// An option, `--name VALUE` or `--name=VALUE`. The variable holds the default until then.
struct Option {
  /// What the variable holds, as text.
  std::string value() const;

  std::string name;
  std::variant<std::string*, unsigned*> variable;
  std::string help;
};

/// Initialises the library, reads the options and calls `body`. Prints the usage on --help, and the
/// message of any exception. Returns the exit status.
int run(int argc, char** argv, const std::string& summary, const std::vector<Option>& options,
        const std::function<void()>& body);

}  // namespace examples
