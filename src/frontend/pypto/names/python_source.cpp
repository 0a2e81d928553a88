#include "frontend/pypto/names/python_source.h"

#include <algorithm>
#include <cctype>
#include <utility>

namespace flowverify::pypto {
namespace {

// These keep the work for each operation small, whatever a file holds.
constexpr size_t kLongestStatement = 2000;
constexpr size_t kMostHeaders = 100;

bool is_in_python_name(char character) {
  const auto byte = static_cast<unsigned char>(character);
  return std::isalnum(byte) != 0 || byte == '_' || byte >= 0x80;
}

std::string_view leading_name(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_in_python_name) - text.begin());
}

std::string_view without_padding(std::string_view text, std::string_view padding) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

// The position just past the string literal that starts at `start`.
size_t end_of_python_string(std::string_view text, size_t start) {
  const bool triple = text.substr(start, 3) == std::string(3, text[start]);
  const std::string_view quote = text.substr(start, triple ? 3 : 1);
  for (size_t at = start + quote.size(); at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text.substr(at).starts_with(quote)) return at + quote.size();
    if (text[at] == '\n' && !triple) return at;
  }
  return text.size();
}

}  // namespace

std::string_view PythonStatement::keyword() const { return leading_name(code); }

std::vector<std::string> PythonStatement::targets() const {
  std::string_view list = code;
  const bool is_loop = keyword() == "for";
  if (is_loop) list.remove_prefix(keyword().size());
  const size_t end = list.find(is_loop ? " in " : "=");
  if (end == std::string_view::npos || list.substr(end).starts_with("==")) return {};
  list = list.substr(0, std::min(end, list.find(':')));  // a colon starts an annotation

  std::vector<std::string> names;
  for (list = without_padding(list, " ()"); !list.empty();) {
    const std::string_view item = list.substr(0, list.find(','));
    const std::string_view name = without_padding(item, " ");
    if (name.empty() || leading_name(name) != name || name == "else" || name == "try") return {};
    names.emplace_back(name);
    list.remove_prefix(std::min(item.size() + 1, list.size()));
  }
  return names;
}

bool PythonStatement::is_pypto_loop() const {
  return keyword() == "for" &&
         (code.find("loop(") != std::string::npos || code.find("loop_unroll(") != std::string::npos);
}

bool PythonStatement::calls_a_helper() const {
  for (size_t open = code.find('('); open != std::string::npos; open = code.find('(', open + 1)) {
    size_t start = open;
    while (start > 0 && is_in_python_name(code[start - 1])) --start;
    if (start < open && (start == 0 || code[start - 1] != '.')) return true;
  }
  return false;
}

PythonSource::PythonSource(std::string_view text) {
  PythonStatement statement;
  int32_t line = 1;
  int64_t open_brackets = 0;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    const char character = text[at];
    end = at + 1;
    if (character == '#') {
      end = std::min(text.find('\n', at), text.size());
    } else if (character == '\\') {
      end = std::min(text.find('\n', at), text.size() - 1) + 1;
    } else if (character == '\n' && open_brackets <= 0) {
      add(std::exchange(statement, {}));
      open_brackets = 0;
    } else if (std::isspace(static_cast<unsigned char>(character)) != 0) {
      if (statement.code.empty()) ++statement.indent;
      if (!statement.code.empty() && statement.code.back() != ' ') statement.code += ' ';
    } else {
      if (statement.code.empty()) statement.first_line = line;
      statement.code += character;
      if (character == '"' || character == '\'') end = end_of_python_string(text, at);
      if (character == '(' || character == '[' || character == '{') ++open_brackets;
      if (character == ')' || character == ']' || character == '}') --open_brackets;
    }
    line += static_cast<int32_t>(std::ranges::count(text.substr(at, end - at), '\n'));
  }
  add(std::move(statement));
}

void PythonSource::add(PythonStatement statement) {
  if (statement.code.empty()) return;
  statement.code.resize(std::min(statement.code.size(), kLongestStatement));
  statement.parent = static_cast<int32_t>(statements_.size()) - 1;
  while (statement.parent != ir::kNone && statements_[statement.parent].indent >= statement.indent)
    statement.parent = statements_[statement.parent].parent;
  statements_.push_back(std::move(statement));
}

const PythonStatement* PythonSource::statement_at(int32_t line) const {
  const auto next = std::ranges::upper_bound(statements_, line, {}, &PythonStatement::first_line);
  return next == statements_.begin() ? nullptr : &*std::prev(next);
}

std::vector<const PythonStatement*> PythonSource::headers_around(int32_t line) const {
  std::vector<const PythonStatement*> headers;
  const PythonStatement* inner = statement_at(line);
  while (inner != nullptr && inner->parent != ir::kNone && headers.size() < kMostHeaders) {
    inner = &statements_[inner->parent];
    if (inner->keyword() == "def") break;
    headers.push_back(inner);
  }
  return headers;
}

bool PythonSource::is_unrolled(int32_t line) const {
  const auto unrolls = [](const PythonStatement* each) {
    return each->keyword() == "while" || (each->keyword() == "for" && !each->is_pypto_loop());
  };
  const PythonStatement* own = statement_at(line);
  return own != nullptr && (unrolls(own) || own->code.find(" for ") != std::string::npos ||
                            std::ranges::any_of(headers_around(line), unrolls));
}

}  // namespace flowverify::pypto
