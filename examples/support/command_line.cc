#include "support/command_line.h"

#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>

#include <dynet/init.h>

namespace examples {

std::string Option::value() const {
  if (auto* const* text = std::get_if<std::string*>(&variable)) return **text;
  return std::to_string(*std::get<unsigned*>(variable));
}

int run(int argc, char** argv, const std::string& summary, const std::vector<Option>& options,
        const std::function<void()>& body) {
  CLI::App app(summary);
  app.footer("--dynet-seed N makes the run repeatable, and --dynet-threads N sets the threads.");
  try {
    for (const Option& option : options) {
      const auto add = [&](auto* target) {
        return app.add_option(option.name, *target, option.help);
      };
      std::visit(add, option.variable)->default_str(option.value())->take_last();
    }
    dynet::initialize(argc, argv);  // It takes the --dynet- flags out.
    app.parse(argc, argv);
    body();
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

}  // namespace examples
