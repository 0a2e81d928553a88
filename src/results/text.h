#pragma once

#include <cstddef>
#include <string_view>

namespace flowverify::results {

struct Character {
  char32_t code = 0;
  size_t size = 1;     // in bytes
  bool valid = false;  // else it is one byte that is not UTF-8
};

// The first character of a text that is not empty. Names come from users' files, and may hold any bytes.
Character first_character(std::string_view text);

// Whether a character would steer a terminal or reorder a line, so that reports spell it out.
bool is_hidden(char32_t code);

}  // namespace flowverify::results
