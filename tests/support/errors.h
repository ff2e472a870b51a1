#pragma once

#include <exception>
#include <initializer_list>
#include <string>

#include <gtest/gtest.h>

namespace dynet::test {

/// Whether `action` throws an exception whose message holds every one of `parts`.
template <class Action>
testing::AssertionResult throws_with(const Action& action,
                                     std::initializer_list<std::string> parts) {
  try {
    action();
  } catch (const std::exception& error) {
    const std::string message = error.what();
    for (const std::string& part : parts) {
      if (message.find(part) != std::string::npos) continue;
      return testing::AssertionFailure() << '"' << message << "\" lacks \"" << part << '"';
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace dynet::test

/// EXPECT_ERROR(statement, "part of the message", ...)
#define EXPECT_ERROR(statement, ...) \
  EXPECT_TRUE(::dynet::test::throws_with([&] { statement; }, {__VA_ARGS__}))
