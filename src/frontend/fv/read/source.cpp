#include "frontend/fv/read/source.h"

#include <algorithm>

namespace flowverify::fv {
namespace {

constexpr size_t kContextBytes = 120;  // shown on each side of the place

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

size_t count_characters(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), continues_character);
}

}  // namespace

std::string describe(const SourceError& error, std::string_view text, const std::string& file) {
  const size_t offset = error.at.offset;
  const size_t line_begin = offset == 0 ? 0 : text.find_last_of("\r\n", offset - 1) + 1;
  const size_t column = count_characters(text.substr(line_begin, offset - line_begin)) + 1;

  size_t begin = std::max(line_begin, offset - std::min(offset, kContextBytes));
  size_t end = std::min({text.find_first_of("\r\n", offset), offset + kContextBytes, text.size()});
  while (begin < offset && continues_character(text[begin])) ++begin;
  while (end > offset && end < text.size() && continues_character(text[end])) --end;
  std::string line(text.substr(begin, end - begin));
  std::replace_if(
      line.begin(), line.end(), [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  const std::string indent(count_characters(text.substr(begin, offset - begin)), ' ');
  return fmt::format("{}:{}:{}: {}\n  {}\n  {}^", file, error.at.line, column, error.what(), line, indent);
}

}  // namespace flowverify::fv
