#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace flowverify::fv {

struct Position {
  int32_t offset = 0;  // in bytes
  int32_t line = 1;
  int32_t file = 0;  // 0 is the file with the kernel, and its imports follow in the order of reading
};

// A fault in `.fv` text. It never leaves this folder: `compile` turns it into an InputError.
struct SourceError : std::runtime_error {
  SourceError(Position at, const std::string& message) : std::runtime_error(message), at(at) {}
  Position at;
};

template <class... Args>
[[noreturn]] void fail(Position at, fmt::format_string<Args...> format, Args&&... args) {
  throw SourceError(at, fmt::format(format, std::forward<Args>(args)...));
}

// "file:line:column: cause", then the line with a caret under the place.
std::string describe(const SourceError& error, std::string_view text, const std::string& file);

}  // namespace flowverify::fv
