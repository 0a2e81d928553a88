#pragma once

// What a piece of `.fv` text compiles to, or why it does not, as text that a test can match.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <regex>
#include <string>
#include <string_view>

#include "base/error.h"
#include "frontend/fv/compile.h"
#include "frontend/fv/print/print.h"

namespace flowverify::fv {

// The statements of the explicit form of `text`, on one line and without comments.
inline std::string explicit_statements(const std::string& text) {
  const std::string printed = print(compile(text, "k.fv", {.ranks = 2}).kernel);
  const std::string body = printed.substr(printed.find("explicit\n\n") + std::size("explicit\n"));
  return std::regex_replace(body, std::regex(R"( *(#.*)?\n *)"), "; ");
}

// Also checks that the explicit form compiles to itself.
inline std::string lowered(std::string_view body, std::string_view functions = "") {
  const std::string text =
      fmt::format("{}\nkernel k(in x: f32[4], inout y: f32[4], inout n: i64[4]) {{\n{}\n}}", functions, body);
  std::string statements = explicit_statements(text);
  EXPECT_EQ(explicit_statements(print(compile(text, "k.fv", {.ranks = 2}).kernel)), statements);
  return statements;
}

inline std::string refusal(const std::string& text, const std::string& path = "k.fv",
                           const ReadFile& read = {}) {
  try {
    compile(text, path, {.ranks = 2, .read = read});
  } catch (const InputError& error) {
    return error.what();
  }
  return "it compiled";
}

}  // namespace flowverify::fv
