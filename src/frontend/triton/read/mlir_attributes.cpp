#include <fmt/core.h>

#include <charconv>
#include <cstring>

#include "frontend/triton/read/mlir_terms.h"

namespace flowverify::triton::mlir {
namespace {

int literal_width(DType type) { return type == DType::kBool ? 1 : bits_of(type); }

// The low bits of `bits` that make an element, extended as Attribute::numbers holds them.
int64_t attribute_number(uint64_t bits, DType type) {
  const int spare = 64 - literal_width(type);
  if (info_of(type).kind == DTypeInfo::Kind::kSigned) return static_cast<int64_t>(bits << spare) >> spare;
  return static_cast<int64_t>(bits << spare >> spare);
}

std::optional<int64_t> decimal_float_bits(std::string_view literal, DType type) {
  double value = 0;
  const auto [end, error] = std::from_chars(literal.data(), literal.data() + literal.size(), value);
  if (error != std::errc() || end != literal.data() + literal.size()) return std::nullopt;
  uint64_t bits = 0;
  store_double(reinterpret_cast<std::byte*>(&bits), type, value);
  return attribute_number(bits, type);
}

// It is nothing if the type has no such value.
std::optional<int64_t> value_of_literal(std::string_view literal, DType type) {
  if (literal == "true" || literal == "false")
    return type == DType::kBool ? std::optional<int64_t>(literal == "true") : std::nullopt;
  const bool is_negative = literal.starts_with('-');
  std::string_view digits = literal.substr(is_negative ? 1 : 0);
  const bool is_hex = digits.starts_with("0x");
  if (is_float(type) && !is_hex) return decimal_float_bits(literal, type);
  if (is_hex) digits.remove_prefix(2);

  uint64_t size = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), size, is_hex ? 16 : 10);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  const uint64_t largest = ~uint64_t{0} >> (64 - literal_width(type));
  if (is_negative ? is_float(type) || size > largest / 2 + 1 : size > largest) return std::nullopt;
  return attribute_number(is_negative ? 0 - size : size, type);
}

// The elements of a string such as "0x0100", which holds one or all `count` of them, in little-endian order.
std::optional<std::vector<int64_t>> elements_of_blob(std::string_view blob, DType type, size_t count) {
  if (!blob.starts_with("0x") || blob.size() % 2 != 0) return std::nullopt;
  std::vector<uint8_t> bytes;
  for (size_t at = 2; at < blob.size(); at += 2) {
    if (hex_digit(blob[at]) < 0 || hex_digit(blob[at + 1]) < 0) return std::nullopt;
    bytes.push_back(hex_digit(blob[at]) * 16 + hex_digit(blob[at + 1]));
  }
  std::vector<int64_t> elements;
  if (type == DType::kBool && bytes.size() == (count + 7) / 8) {  // older releases of MLIR pack bools
    for (size_t i = 0; i < count; ++i) elements.push_back(bytes[i / 8] >> (i % 8) & 1);
    return elements;
  }
  const size_t size = size_of(type);
  if (bytes.size() != size && bytes.size() != size * count) return std::nullopt;
  for (size_t at = 0; at < bytes.size(); at += size) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[at], size);
    elements.push_back(attribute_number(bits, type));
  }
  return elements;
}

}  // namespace

void TermReader::dictionary(Attributes& into) {
  cursor_.expect('{');
  cursor_.list('}', [&] {
    const size_t start = cursor_.position();
    std::string key = cursor_.peek() == '"' ? cursor_.string() : std::string(cursor_.word());
    if (cursor_.position() == start) cursor_.fail_expecting("the name of an attribute");
    const auto [entry, is_new] = into.try_emplace(std::move(key));
    if (!is_new)
      cursor_.fail_at(start, fmt::format("the attribute {} is given twice", excerpt(entry->first)));
    if (cursor_.accept('=')) entry->second = attribute();
    budget_.spend(entry->second);
  });
}

Attribute TermReader::attribute() {
  if (cursor_.peek() == '#') return hash_attribute();
  if (cursor_.accept_word("unit")) return {};
  if (cursor_.peek() == '"') {
    Attribute result{.text = cursor_.string()};
    if (cursor_.accept(':')) signed_type();
    return result;
  }
  if (cursor_.peek() == '@') {
    Attribute result;
    do {  // The last part of `@module::@function` names the function.
      cursor_.expect('@');
      result.text = cursor_.peek() == '"' ? cursor_.string() : std::string(cursor_.word());
    } while (cursor_.accept("::"));
    return result;
  }
  const size_t start = cursor_.position();
  std::vector<int64_t> numbers = numbers_of_attribute();
  return {.numbers = std::move(numbers), .text = std::string(cursor_.since(start))};
}

Attribute TermReader::hash_attribute() {
  const size_t start = cursor_.position();
  const std::string_view name = cursor_.name();
  if (is_alias(name)) {
    const Attribute& named = expand(name, &Alias::attribute, [&] { return attribute(); });
    budget_.spend(named);
    return named;
  }
  if (cursor_.accept('<')) cursor_.skip_to('>');
  if (cursor_.accept(':')) signed_type();
  return {.text = std::string(cursor_.since(start))};
}

// Passes an attribute that is no string, symbol or alias. Many have no numbers.
std::vector<int64_t> TermReader::numbers_of_attribute() {
  if (cursor_.accept_word("true")) return {1};
  if (cursor_.accept_word("false")) return {0};
  if (cursor_.accept_word("dense")) return dense();
  if (cursor_.at_digit() || cursor_.peek() == '-') {
    const std::string_view number = cursor_.number();
    const DType implied = number.find('.') == std::string_view::npos ? DType::kI64 : DType::kF64;
    return numbers_of({number}, cursor_.accept(':') ? signed_type() : Type{Type::Kind::kNumber, implied});
  }
  if (cursor_.accept_word("array")) {
    cursor_.expect('<');
    const Type element = signed_type();
    std::vector<std::string_view> literals;
    cursor_.accept(':');
    cursor_.list('>', [&] { literals.push_back(literal()); });
    return numbers_of(literals, element);
  }
  if (cursor_.accept('[')) {
    const Cursor::Nested nested(cursor_);
    std::vector<int64_t> numbers;
    bool has_only_numbers = true;
    cursor_.list(']', [&] {
      const Attribute item = attribute();
      budget_.spend(item);
      has_only_numbers = has_only_numbers && item.numbers.size() == 1;
      if (has_only_numbers) numbers.push_back(item.numbers[0]);
    });
    if (!has_only_numbers) numbers.clear();
    return numbers;
  }
  if (cursor_.accept('{')) {
    cursor_.skip_to('}');
    return {};
  }
  const size_t start = cursor_.position();
  optional_location();
  if (cursor_.position() != start) return {};
  if (cursor_.peek() != '!' && cursor_.peek() != '(' && cursor_.word().empty())
    cursor_.fail_expecting("an attribute");
  // Other built-in attributes, such as `affine_map<...>`, are written as types are.
  cursor_.move_to(start);
  signed_type();
  if (cursor_.accept(':')) signed_type();
  return {};
}

std::string_view TermReader::literal() {
  const size_t start = cursor_.position();
  budget_.spend_bytes(sizeof(std::string_view));
  return cursor_.accept_word("true") || cursor_.accept_word("false") ? cursor_.since(start)
                                                                     : cursor_.number();
}

std::vector<int64_t> TermReader::numbers_of(const std::vector<std::string_view>& literals,
                                            const Type& type) const {
  std::vector<int64_t> numbers;
  if (type.kind != Type::Kind::kNumber) return numbers;
  for (const std::string_view text : literals) {
    const std::optional<int64_t> value = value_of_literal(text, type.element);
    if (!value) {
      cursor_.fail_at(text.data() - cursor_.text().data(),
                      fmt::format("{} is not a value of {}", excerpt(text), name_of(type.element)));
    }
    numbers.push_back(*value);
  }
  return numbers;
}

void TermReader::dense_literals(std::vector<std::string_view>& into) {
  if (!cursor_.accept('[')) {
    into.push_back(literal());
    return;
  }
  const Cursor::Nested nested(cursor_);
  cursor_.list(']', [&] { dense_literals(into); });
}

std::vector<int64_t> TermReader::dense() {
  cursor_.expect('<');
  const size_t start = cursor_.position();
  const char first = cursor_.peek();
  std::string blob;
  std::vector<std::string_view> literals;
  if (first == '"') {
    blob = cursor_.string();
  } else if (first != '>') {
    dense_literals(literals);
  }
  cursor_.expect('>');
  cursor_.expect(':');
  const Type type = signed_type();
  if (type.kind != Type::Kind::kNumber) return {};

  const auto count = static_cast<size_t>(type.shape.product());
  if (first == '"') {
    std::optional<std::vector<int64_t>> elements = elements_of_blob(blob, type.element, count);
    if (!elements) {
      cursor_.fail_at(start, fmt::format("this string is not {} elements of {} in hexadecimal", count,
                                         name_of(type.element)));
    }
    return std::move(*elements);
  }
  if (literals.size() != (first == '[' ? count : 1)) {
    cursor_.fail_at(
        start, fmt::format("this constant has {} elements, but its type has {}", literals.size(), count));
  }
  return numbers_of(literals, type);
}

}  // namespace flowverify::triton::mlir
