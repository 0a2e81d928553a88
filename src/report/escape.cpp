#include "report/escape.h"

#include <fmt/core.h>

#include "results/text.h"

namespace flowverify::report {
namespace {

std::string spelt_out(const results::Character& character) {
  switch (character.code) {
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    default: break;
  }
  const auto code = static_cast<unsigned>(character.code);
  return character.size == 1 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
}

std::string spell_out_hidden(std::string_view text, bool keep_layout) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    const results::Character next = results::first_character(text);
    const bool layout = keep_layout && (next.code == '\n' || next.code == '\t');
    if (layout || (next.valid && !results::is_hidden(next.code))) {
      shown += text.substr(0, next.size);
    } else {
      shown += spelt_out(next);
    }
    text.remove_prefix(next.size);
  }
  return shown;
}

}  // namespace

std::string printable(std::string_view text) { return spell_out_hidden(text, false); }
std::string printable_lines(std::string_view text) { return spell_out_hidden(text, true); }

std::string shortened(std::string_view text, size_t most) {
  if (text.size() <= most) return std::string(text);
  size_t end = 0;
  while (end < most) end += results::first_character(text.substr(end)).size;
  return std::string(text.substr(0, end)) + "...";
}

std::string markup_text(std::string_view text) {
  std::string escaped;
  for (const char next : printable_lines(text)) {
    switch (next) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      default: escaped += next;
    }
  }
  return escaped;
}

std::string json_string(std::string_view text) {
  return '"' + replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\"") + '"';
}

std::string csv_text(std::string_view text) {
  std::string field = printable_lines(text);
  const size_t first = field.find_first_not_of(" \t\n");
  if (first != std::string::npos && std::string_view("=+-@").find(field[first]) != std::string_view::npos) {
    field.insert(0, "'");
  }
  if (field.find_first_of(",\"\n") == std::string::npos) return field;
  return '"' + replace_all(std::move(field), "\"", "\"\"") + '"';
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  size_t found = text.find(from);
  if (found == std::string::npos) return text;
  std::string replaced;
  size_t done = 0;
  for (; found != std::string::npos; found = text.find(from, done)) {
    replaced.append(text, done, found - done).append(to);
    done = found + from.size();
  }
  return replaced.append(text, done);
}

}  // namespace flowverify::report
