// An operation's named attributes, as its row reads them.

#include <cmath>

#include "frontend/pypto/lower/lowering.h"

namespace flowverify::pypto {
namespace {

[[noreturn]] void unreadable(std::string_view name) {
  throw UnsupportedForm(fmt::format("the attribute {} has a value that cannot be read", name));
}

template <class T>
std::optional<T> only(std::optional<std::vector<T>> values, std::string_view name) {
  if (!values) return std::nullopt;
  if (values->size() != 1) unreadable(name);
  return values->front();
}

}  // namespace

std::optional<std::vector<int64_t>> Lowering::integers(std::string_view name) const {
  const Attribute* attribute = operation.attribute(name);
  if (attribute == nullptr) return std::nullopt;
  if (const auto* one = std::get_if<int64_t>(&attribute->value)) return std::vector{*one};
  if (const auto* many = std::get_if<std::vector<int64_t>>(&attribute->value)) return *many;
  const auto* elements = std::get_if<std::vector<Element>>(&attribute->value);
  if (elements == nullptr) unreadable(name);
  std::vector<int64_t> bits;
  for (const Element& element : *elements) {
    const auto* value = std::get_if<int64_t>(&element.value);
    if (value == nullptr) unreadable(name);
    bits.push_back(*value);
  }
  return bits;
}

std::optional<int64_t> Lowering::integer(std::string_view name) const { return only(integers(name), name); }

std::optional<std::string_view> Lowering::text(std::string_view name) const {
  const Attribute* attribute = operation.attribute(name);
  if (attribute == nullptr) return std::nullopt;
  const auto* value = std::get_if<std::string>(&attribute->value);
  if (value == nullptr) unreadable(name);
  return *value;
}

std::optional<std::vector<ir::Number>> Lowering::numbers(std::string_view name) {
  const Attribute* attribute = operation.attribute(name);
  if (attribute == nullptr) return std::nullopt;
  if (const auto* real = std::get_if<double>(&attribute->value)) {
    return std::vector{ir::Number{.type = DType::kF64, .literal = *real}};
  }
  // Only an expression keeps all the bits of a large integer.
  const auto whole = [&](DType type, int64_t value) {
    const auto literal = static_cast<double>(value);
    if (std::abs(literal) < 0x1p53) return ir::Number{.type = type, .literal = literal};
    return ir::Number{.type = type, .expr = algebra.constant(value)};
  };
  std::vector<ir::Number> result;
  const auto* elements = std::get_if<std::vector<Element>>(&attribute->value);
  if (elements == nullptr) {
    const std::vector<int64_t> values = *integers(name);
    for (const int64_t value : values) result.push_back(whole(DType::kI64, value));
    return result;
  }
  for (const Element& element : *elements) {
    const auto type = element_type(element.type);
    if (!type || std::holds_alternative<std::monostate>(element.value)) unreadable(name);
    const auto* value = std::get_if<int64_t>(&element.value);
    result.push_back(value != nullptr
                         ? whole(*type, *value)
                         : ir::Number{.type = *type, .literal = std::get<double>(element.value)});
  }
  return result;
}

std::optional<ir::Number> Lowering::number(std::string_view name) { return only(numbers(name), name); }

std::optional<Extents> Lowering::expressions(std::string_view name) {
  const Attribute* attribute = operation.attribute(name);
  if (attribute == nullptr) return std::nullopt;
  if (const auto* given = std::get_if<Attribute::Expressions>(&attribute->value)) {
    return part.values(given->terms);
  }
  const std::vector<int64_t> values = *integers(name);
  Extents result;
  for (const int64_t value : values) result.push_back(algebra.constant(value));
  return result;
}

std::optional<ir::ExprId> Lowering::expression(std::string_view name) {
  return only(expressions(name), name);
}

}  // namespace flowverify::pypto
