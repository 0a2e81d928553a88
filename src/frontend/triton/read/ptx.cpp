#include "frontend/triton/read/ptx.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <set>

#include "base/error.h"
#include "frontend/triton/read/mlir_cursor.h"

namespace flowverify::triton::ptx {
namespace {

constexpr size_t kNowhereInPtx = std::string_view::npos;

bool is_ptx_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_ptx_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_ptx_digit(c) || c == '_' || c == '$' ||
         c == '%';
}

// Undoes the escapes of LLVM's inline assembly, and turns each comment into a space.
std::string plain_ptx(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      const std::string_view closer = rest[1] == '/' ? "\n" : "*/";
      const size_t end = rest.find(closer, 2);
      if (end == kNowhereInPtx && rest[1] == '*') refuse("a comment does not end: `{}`", mlir::excerpt(rest));
      result += ' ';
      at += end == kNowhereInPtx ? rest.size() : end + closer.size();
    } else if (rest.starts_with("${")) {
      const size_t end = rest.find('}');
      if (end == kNowhereInPtx) refuse("expected `}}` in `{}`", mlir::excerpt(rest));
      const std::string_view inside = rest.substr(2, end - 2);
      // `${:uid}` is a number that differs in each copy of the text, and `${0:r}` is `$0` with a hint.
      result += inside == ":uid" ? "0" : "$" + std::string(inside.substr(0, inside.find(':')));
      at += end + 1;
    } else {
      result += rest[0];
      at += rest.starts_with("%%") || rest.starts_with("$$") ? 2 : 1;
    }
  }
  return result;
}

std::optional<uint64_t> ptx_digits(std::string_view digits, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional(value) : std::nullopt;
}

// The letter of a prefix such as `0x`, in lower case.
char ptx_prefix(std::string_view word) {
  return word.size() > 2 && word[0] == '0' ? static_cast<char>(word[1] | 0x20) : '\0';
}

std::optional<uint64_t> ptx_integer(std::string_view word) {
  if (word.ends_with('U')) word.remove_suffix(1);
  if (ptx_prefix(word) == 'x') return ptx_digits(word.substr(2), 16);
  if (ptx_prefix(word) == 'b') return ptx_digits(word.substr(2), 2);
  return ptx_digits(word, word.starts_with('0') ? 8 : 10);
}

// PTX converts a float to the type of the instruction's sources. `width` is that type's, or 0 if it is
// neither f32 nor f64, and then only a float that is given as bits has a meaning.
std::optional<uint64_t> ptx_float(std::string_view word, bool is_negative, int width) {
  const int own_width = ptx_prefix(word) == 'f' ? 32 : ptx_prefix(word) == 'd' ? 64 : 0;
  double value = 0;
  if (own_width != 0) {
    const std::optional<uint64_t> bits = ptx_digits(word.substr(2), 16);
    if (!bits || std::ssize(word) != 2 + own_width / 4) return std::nullopt;
    if (width == 0 || width == own_width) return *bits ^ (uint64_t{is_negative} << (own_width - 1));
    value =
        own_width == 32 ? std::bit_cast<float>(static_cast<uint32_t>(*bits)) : std::bit_cast<double>(*bits);
  } else {
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc() || end != word.data() + word.size() || width == 0) return std::nullopt;
    if (word.find_first_of(".eE") == kNowhereInPtx) return std::nullopt;
  }
  if (is_negative) value = -value;
  return width == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value)) : std::bit_cast<uint64_t>(value);
}

class PtxReader {
 public:
  explicit PtxReader(std::string_view text) : text_(text) {}

  std::vector<Instruction> read() {
    while (!at_end()) {
      statement_start_ = at_;
      if (accept(';')) continue;
      if (accept('{')) {
        scopes_.emplace_back();
      } else if (accept('}')) {
        close_scope();
      } else if (accept('.')) {
        declaration();
      } else {
        instruction();
      }
    }
    if (scopes_.size() > 1) refuse("a `{{` is not closed in `{}`", mlir::excerpt(text_));
    return std::move(instructions_);
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    const std::string_view rest = text_.substr(statement_start_);
    refuse("{} in `{}`", cause, mlir::excerpt(rest.substr(0, rest.find_first_of(";\r\n"))));
  }

  char here() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  bool at_end() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ == text_.size();
  }
  bool accept(char symbol) {
    if (at_end() || here() != symbol) return false;
    ++at_;
    return true;
  }
  void expect(char symbol) {
    if (!accept(symbol)) fail(fmt::format("expected `{}`", symbol));
  }

  // A name or a number, with its dots and each `::`.
  std::string_view word(std::string_view expected) {
    at_end();
    const size_t start = at_;
    const bool is_decimal = is_ptx_digit(here()) && ptx_prefix(text_.substr(at_)) != 'x' &&
                            ptx_prefix(text_.substr(at_)) != 'f' && ptx_prefix(text_.substr(at_)) != 'd';
    for (;; ++at_) {
      const bool is_exponent_sign =
          is_decimal && (here() == '-' || here() == '+') && (text_[at_ - 1] | 0x20) == 'e';
      if (text_.substr(at_).starts_with("::")) {
        ++at_;
      } else if (!is_in_ptx_name(here()) && here() != '.' && !is_exponent_sign) {
        break;
      }
    }
    if (at_ == start) fail(fmt::format("expected {}", expected));
    return text_.substr(start, at_ - start);
  }

  void close_scope() {
    if (scopes_.size() == 1) fail("there is nothing to close");
    for (const std::string_view name : scopes_.back()) declared_.erase(name);
    scopes_.pop_back();
  }

  // Braces are dropped, so a register that hides another would be taken for it.
  void declare(std::string_view name) {
    if (!declared_.insert(name).second) fail(fmt::format("{} is declared twice", mlir::excerpt(name)));
    scopes_.back().push_back(name);
  }

  void declaration() {
    constexpr std::string_view kOthers[] = {"pragma", "local", "shared", "param", "const", "global"};
    const std::string_view directive = word("a directive");
    const std::string_view kind = directive.substr(0, directive.find('.'));
    if (kind != "reg") {
      if (std::ranges::find(kOthers, kind) == std::end(kOthers)) fail("the directive is not known");
      at_ = std::min(text_.find(';', at_), text_.size());
      return;
    }
    while (accept('.')) word("a type");
    do {
      declare(word("a register"));
      if (accept('<')) {
        word("a count");
        expect('>');
      }
    } while (accept(','));
    expect(';');
  }

  void instruction() {
    Instruction result;
    if (accept('@')) {
      result.guard_is_negated = accept('!');
      result.guard = word("a predicate");
    }
    std::string_view name = word("an instruction");
    if (result.guard.empty() && accept(':')) {
      if (!labels_.insert(name).second) fail("the label is defined twice");
      instructions_.push_back({.label = std::string(name)});
      return;
    }
    float_width_ = 0;
    for (bool is_first = true;; is_first = false) {
      const std::string_view part = name.substr(0, name.find('.'));
      if (part.empty()) fail("an opcode or a qualifier is missing");
      (is_first ? result.opcode : result.qualifiers.emplace_back()) = part;
      if (part == "f32" || part == "f64") float_width_ = part == "f32" ? 32 : 64;
      if (part.size() < name.size()) {
        name.remove_prefix(part.size() + 1);
      } else if (accept('.')) {
        name = word("a qualifier");
      } else {
        break;
      }
    }
    if (!at_end() && here() != ';') {
      do result.operands.push_back(operand());
      while (accept(','));
    }
    if (!at_end()) expect(';');
    instructions_.push_back(std::move(result));
  }

  Operand operand() {
    if (accept('{')) {
      Operand vector{.kind = Operand::Kind::kVector};
      do vector.atoms.push_back(atom());
      while (accept(','));
      expect('}');
      return vector;
    }
    if (!accept('[')) return {.atoms = {atom()}};
    Operand address{.kind = Operand::Kind::kAddress, .atoms = {atom()}};
    while (!accept(']')) {
      if (here() != '-' && !accept('+')) fail("expected `]`");
      const bool is_negative = accept('-');
      const std::optional<uint64_t> term = ptx_integer(word("an offset"));
      if (!term) fail("an offset must be an integer");
      address.offset = static_cast<int64_t>(address.offset + (is_negative ? 0 - *term : *term));
    }
    return address;
  }

  Atom atom() {
    const bool is_negative = accept('-');
    const std::string_view text = word("an operand");
    if (!is_ptx_digit(text[0])) {
      if (is_negative) fail("only a number can have a sign");
      return std::string(text);
    }
    if (const auto integer = ptx_integer(text))
      return static_cast<int64_t>(is_negative ? 0 - *integer : *integer);
    if (const auto bits = ptx_float(text, is_negative, float_width_)) return static_cast<int64_t>(*bits);
    fail(fmt::format("the number {} cannot be read", mlir::excerpt(text)));
  }

  std::string_view text_;
  size_t at_ = 0;
  size_t statement_start_ = 0;
  int float_width_ = 0;                                   // of the instruction being read
  std::vector<std::vector<std::string_view>> scopes_{1};  // the registers that each open brace declares
  std::set<std::string_view> declared_;
  std::set<std::string_view> labels_;
  std::vector<Instruction> instructions_;
};

}  // namespace

Parsed parse(std::string_view text) {
  try {
    const std::string plain = plain_ptx(text);
    return {.instructions = PtxReader(plain).read()};
  } catch (const InputError& error) {
    return {.error = error.what()};
  }
}

}  // namespace flowverify::triton::ptx
