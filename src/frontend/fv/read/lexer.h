#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "frontend/fv/compile.h"
#include "frontend/fv/read/source.h"

namespace flowverify::fv {

struct Lexeme {
  enum class Kind : uint8_t { kName, kInteger, kReal, kString, kSymbol, kNewline, kEnd };
  Kind kind = Kind::kEnd;
  Position at;
  std::string_view text;  // of a string, without its quotes
};

struct Lexed {
  std::vector<Lexeme> lexemes;  // ends with a kEnd; line breaks inside ( ) and [ ] are left out
  std::vector<Expectation> expected;
};

Lexed lex(std::string_view text, int32_t file);  // `file` is for the positions

bool is_name_character(char byte);

}  // namespace flowverify::fv
