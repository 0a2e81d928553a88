#include "frontend/triton/read/mlir_cursor.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/limits.h"

namespace flowverify::triton::mlir {
namespace {

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_bare_word(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool continues_bare_word(char c) {
  return starts_bare_word(c) || is_decimal_digit(c) || c == '.' || c == '$';
}

template <class Test>
size_t end_of_run(std::string_view text, size_t position, const Test& belongs) {
  while (position < text.size() && belongs(text[position])) ++position;
  return position;
}

}  // namespace

int hex_digit(char c) {
  if (is_decimal_digit(c)) return c - '0';
  if (c >= 'a' && c <= 'f') return c - 'a' + 10;
  return c >= 'A' && c <= 'F' ? c - 'A' + 10 : -1;
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  std::string result;
  for (const char c : text.substr(0, kLongest)) {
    result += c >= ' ' && c <= '~' ? std::string(1, c) : fmt::format("\\{:02X}", static_cast<uint8_t>(c));
  }
  return text.size() > kLongest ? result + "..." : result;
}

Cursor::Cursor(std::string_view text, const std::string& file) : text_(text), file_(file) {
  if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  move_to(0);
}

Cursor::Nested::Nested(Cursor& cursor) : cursor_(cursor) {
  if (cursor.depth_ == limits::kNesting)
    cursor.fail(fmt::format("this is nested more than {} deep", limits::kNesting));
  ++cursor.depth_;
}

void Cursor::move_to(size_t position) {
  end_of_last_ = position;
  for (;;) {
    position =
        end_of_run(text_, position, [](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; });
    if (position + 1 >= text_.size() || text_[position] != '/' || text_[position + 1] != '/') break;
    position = std::min(text_.find('\n', position), text_.size());
  }
  position_ = position;
}

std::string_view Cursor::take_to(size_t end) {
  const std::string_view taken = text_.substr(position_, end - position_);
  if (!taken.empty()) move_to(end);
  return taken;
}

bool Cursor::accept(char symbol) {
  if (peek() != symbol) return false;
  move_to(position_ + 1);
  return true;
}

bool Cursor::accept(std::string_view symbols) {
  if (!text_.substr(position_).starts_with(symbols)) return false;
  move_to(position_ + symbols.size());
  return true;
}

bool Cursor::accept_word(std::string_view word) {
  const size_t end = position_ + word.size();
  return (end >= text_.size() || !continues_bare_word(text_[end])) && accept(word);
}

void Cursor::expect(char symbol) {
  if (!accept(symbol)) fail_expecting(fmt::format("`{}`", symbol));
}

std::string_view Cursor::word() {
  return starts_bare_word(peek()) ? take_to(end_of_run(text_, position_, continues_bare_word)) : "";
}

std::string_view Cursor::name() {
  const size_t end =
      end_of_run(text_, position_ + 1, [](char c) { return continues_bare_word(c) || c == '-'; });
  if (end == position_ + 1)
    fail(fmt::format("expected a name after `{}`", excerpt(text_.substr(position_, 1))));
  return take_to(end);
}

std::string_view Cursor::number() {
  const auto is_one_of = [&](size_t at, std::string_view set) {
    return at < text_.size() && set.find(text_[at]) != std::string_view::npos;
  };
  const size_t start = position_ + (peek() == '-' ? 1 : 0);
  if (text_.substr(start).starts_with("0x"))
    return take_to(end_of_run(text_, start + 2, [](char c) { return hex_digit(c) >= 0; }));
  size_t end = end_of_run(text_, start, is_decimal_digit);
  if (end == start) fail_expecting("a number");
  if (is_one_of(end, ".")) {
    end = end_of_run(text_, end + 1, is_decimal_digit);
    if (is_one_of(end, "eE"))
      end = end_of_run(text_, end + (is_one_of(end + 1, "+-") ? 2 : 1), is_decimal_digit);
  }
  return take_to(end);
}

int64_t Cursor::count() {
  const size_t end = end_of_run(text_, position_, is_decimal_digit);
  if (end == position_) fail_expecting("a number");
  int32_t value = 0;
  if (std::from_chars(text_.data() + position_, text_.data() + end, value).ec != std::errc())
    fail(fmt::format("the number {} is too large", excerpt(text_.substr(position_, end - position_))));
  move_to(end);
  return value;
}

std::string Cursor::string() {
  if (peek() != '"') fail_expecting("a string");
  const auto char_at = [&](size_t at) { return at < text_.size() ? text_[at] : '\n'; };
  std::string result;
  for (size_t at = position_ + 1;;) {
    const size_t end = end_of_run(text_, at, [](char c) { return c != '"' && c != '\\' && c != '\n'; });
    result += text_.substr(at, end - at);
    if (char_at(end) == '\n') fail("this string does not end on its line");
    if (char_at(end) == '"') {
      move_to(end + 1);
      return result;
    }
    const char escaped = char_at(end + 1);
    if (const size_t found = std::string_view("\"\\nt").find(escaped); found != std::string_view::npos) {
      result += "\"\\\n\t"[found];
      at = end + 2;
    } else if (hex_digit(escaped) >= 0 && hex_digit(char_at(end + 2)) >= 0) {
      result += static_cast<char>(hex_digit(escaped) * 16 + hex_digit(char_at(end + 2)));
      at = end + 3;
    } else {
      fail_at(end, "a string has an unknown escape");
    }
  }
}

void Cursor::skip_to(char closer) {
  constexpr std::string_view kOpeners = "<([{";
  constexpr std::string_view kClosers = ">)]}";
  const Nested nested(*this);
  while (!accept(closer)) {
    const char c = peek();
    // Neither an arrow nor the comparisons of an affine set are brackets.
    if (accept("->") || accept(">=") || accept("<=") || !word().empty()) continue;
    if (at_end() || kClosers.find(c) != std::string_view::npos) expect(closer);
    if (c == '"') {
      string();
      continue;
    }
    move_to(position_ + 1);
    if (const size_t kind = kOpeners.find(c); kind != std::string_view::npos) skip_to(kClosers[kind]);
  }
}

void Cursor::fail_at(size_t position, std::string_view cause) const {
  const std::string_view before = text_.substr(0, position);
  const size_t line_start = before.rfind('\n') + 1;  // npos + 1 is 0
  refuse("{}:{}:{}: {}", file_, std::ranges::count(before, '\n') + 1, position - line_start + 1, cause);
}

void Cursor::fail_expecting(std::string_view expected) const {
  if (at_end()) fail(fmt::format("expected {}, but the file ends", expected));
  const size_t end = end_of_run(text_, position_ + 1, continues_bare_word);
  fail(fmt::format("expected {}, but found `{}`", expected,
                   excerpt(text_.substr(position_, end - position_))));
}

}  // namespace flowverify::triton::mlir
