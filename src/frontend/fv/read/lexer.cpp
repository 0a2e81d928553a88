#include "frontend/fv/read/lexer.h"

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "base/suggest.h"

namespace flowverify::fv {
namespace {

// A longer symbol comes before its prefix.
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"...", "<<=", ">>=", "//=", "..", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "//", "**", "+=", "-=",
     "*=",  "/=",  "%=",  "&=",  "|=", "^=", "+",  "-",  "*",  "/",  "%",  "&",  "|",  "^",  "~",  "!",  "<",
     ">",   "=",   "(",   ")",   "[",  "]",  "{",  "}",  ",",  ":",  ";",  ".",  "@",  "?",  "$"});

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

// The bytes of the UTF-8 character that starts `text`, or 0 if it is malformed.
size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const size_t length = lead < 0xC2 || lead > 0xF4 ? 0 : 2 + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  for (size_t i = 1; i < length; ++i) {
    if (i >= text.size() || (static_cast<unsigned char>(text[i]) & 0xC0) != 0x80) return 0;
  }
  return length;
}

class Lexer {
 public:
  Lexer(std::string_view text, int32_t file) : text_(text), file_(file) {}

  Lexed run() && {
    while (offset_ < text_.size()) step();
    if (!open_.empty()) fail(open_.back().at, "this '{}' is never closed", open_.back().text);
    add(Lexeme::Kind::kEnd, 0);
    return std::move(result_);
  }

 private:
  Position here() const { return {static_cast<int32_t>(offset_), line_, file_}; }
  char ahead(size_t count) const { return offset_ + count < text_.size() ? text_[offset_ + count] : '\0'; }

  void add(Lexeme::Kind kind, size_t length) {
    if (std::ssize(result_.lexemes) > limits::kStatements) {
      fail(here(), "the file has more than {} words and symbols", limits::kStatements);
    }
    result_.lexemes.push_back({kind, here(), text_.substr(offset_, length)});
    offset_ += length;
  }

  void step() {
    const char byte = ahead(0);
    if (byte == ' ' || byte == '\t') {
      ++offset_;
    } else if (byte == '\n' || byte == '\r') {
      end_line();
    } else if (byte == '#') {
      comment();
    } else if (is_digit(byte) || (byte == '.' && is_digit(ahead(1)))) {
      number();
    } else if (is_name_character(byte)) {
      name();
    } else if (byte == '"' || byte == '\'') {
      string();
    } else {
      symbol();
    }
  }

  bool line_has_code() const { return !result_.lexemes.empty() && result_.lexemes.back().at.line == line_; }

  void end_line() {
    add(Lexeme::Kind::kNewline, ahead(0) == '\r' && ahead(1) == '\n' ? 2 : 1);
    auto& lexemes = result_.lexemes;
    if (!open_.empty() || lexemes.size() == 1 || lexemes.end()[-2].kind == Lexeme::Kind::kNewline) {
      lexemes.pop_back();
    }
    ++line_;
  }

  void comment() {
    constexpr std::string_view kMarker = "expect:";
    const size_t end = std::min(text_.find_first_of("\r\n", offset_), text_.size());
    const std::string_view rest = text_.substr(0, end);
    offset_ = std::min(rest.find_first_not_of("# \t", offset_), end);
    if (rest.substr(offset_).starts_with(kMarker)) {
      offset_ += kMarker.size();
      while ((offset_ = rest.find_first_not_of(", \t", offset_)) < end) {
        expectation(rest.substr(offset_, rest.find_first_of(", \t", offset_) - offset_));
      }
    }
    offset_ = end;
  }

  void expectation(std::string_view word) {
    const auto kind = finding_kind_named(word);
    if (!kind) fail(here(), "'{}' is no kind of finding{}", word, did_you_mean(word, finding_kind_names()));
    result_.expected.push_back({*kind, line_has_code() ? line_ : 0});
    offset_ += word.size();
  }

  // Takes all that looks like one number. The parser judges its spelling.
  void number() {
    const bool hex = ahead(0) == '0' && (ahead(1) == 'x' || ahead(1) == 'X');
    bool real = false;
    size_t length = 0;
    for (;; ++length) {
      const char byte = ahead(length);
      if (!hex && (byte == 'e' || byte == 'E')) {
        real = true;
        if (ahead(length + 1) == '-' || ahead(length + 1) == '+') ++length;
      } else if (byte == '.' && ahead(length + 1) != '.' && !real) {
        real = true;
      } else if (!is_name_character(byte)) {
        break;
      }
    }
    add(real ? Lexeme::Kind::kReal : Lexeme::Kind::kInteger, length);
  }

  void name() {
    size_t length = 0;
    while (is_name_character(ahead(length))) {
      const size_t bytes = character_length(text_.substr(offset_ + length));
      if (bytes == 0) fail(here(), "the text is not valid UTF-8");
      length += bytes;
    }
    add(Lexeme::Kind::kName, length);
  }

  void string() {
    const size_t close = text_.find_first_of(ahead(0) == '"' ? "\"\n" : "'\n", offset_ + 1);
    if (close == std::string_view::npos || text_[close] == '\n') fail(here(), "this string is never closed");
    ++offset_;
    add(Lexeme::Kind::kString, close - offset_);
    ++offset_;
  }

  void symbol() {
    const std::string_view rest = text_.substr(offset_);
    const auto* found = std::find_if(kSymbols.begin(), kSymbols.end(),
                                     [&](std::string_view symbol) { return rest.starts_with(symbol); });
    if (found == kSymbols.end()) {
      if (rest[0] > ' ' && rest[0] < 0x7F) fail(here(), "unexpected character '{}'", rest[0]);
      fail(here(), "unexpected byte 0x{:02X}", static_cast<unsigned char>(rest[0]));
    }
    add(Lexeme::Kind::kSymbol, found->size());
    if (*found == "(" || *found == "[") open_.push_back(result_.lexemes.back());
    if (open_.empty()) return;
    if (*found == ")" || *found == "]") open_.pop_back();
    if (*found == "{" || *found == "}") fail(open_.back().at, "this '{}' is never closed", open_.back().text);
  }

  std::string_view text_;
  int32_t file_;
  size_t offset_ = 0;
  int32_t line_ = 1;
  std::vector<Lexeme> open_;  // brackets
  Lexed result_;
};

}  // namespace

bool is_name_character(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || is_digit(byte) || byte == '_' ||
         static_cast<unsigned char>(byte) >= 0x80;
}

Lexed lex(std::string_view text, int32_t file) { return Lexer(text, file).run(); }

}  // namespace flowverify::fv
