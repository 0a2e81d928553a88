#include <fmt/core.h>

#include <utility>

#include "base/limits.h"
#include "frontend/triton/read/mlir_terms.h"

namespace flowverify::triton::mlir {
namespace {

constexpr std::pair<std::string_view, DType> kMlirElementTypes[] = {
    {"i32", DType::kI32},        {"i64", DType::kI64},       {"i1", DType::kBool},
    {"f32", DType::kF32},        {"f16", DType::kF16},       {"bf16", DType::kBF16},
    {"f64", DType::kF64},        {"i8", DType::kI8},         {"i16", DType::kI16},
    {"i4", DType::kI4},          {"index", DType::kI64},     {"si8", DType::kI8},
    {"si16", DType::kI16},       {"si32", DType::kI32},      {"si64", DType::kI64},
    {"ui8", DType::kU8},         {"ui16", DType::kU16},      {"ui32", DType::kU32},
    {"ui64", DType::kU64},       {"f8E4M3FN", DType::kE4M3}, {"f8E5M2", DType::kE5M2},
    {"f8E8M0FNU", DType::kE8M0}, {"f4E2M1FN", DType::kE2M1},
};

DType without_sign(DType type) {
  switch (type) {
    case DType::kU8: return DType::kI8;
    case DType::kU16: return DType::kI16;
    case DType::kU32: return DType::kI32;
    case DType::kU64: return DType::kI64;
    default: return type;
  }
}

}  // namespace

Type TermReader::type() {
  const size_t start = cursor_.position();
  Type result = signed_type();
  if (result.kind == Type::Kind::kOther) result.text = cursor_.since(start);
  if (result.kind != Type::Kind::kDescriptor) result.element = without_sign(result.element);
  return result;
}

std::vector<Type> TermReader::types() {
  if (!cursor_.accept('(')) return {type()};
  std::vector<Type> result;
  cursor_.list(')', [&] {
    result.push_back(type());
    budget_.spend(result.back());
  });
  return result;
}

Type TermReader::signed_type() {
  if (cursor_.peek() == '!') return dialect_type();
  if (cursor_.accept('(')) {  // a function's
    cursor_.skip_to(')');
    if (!cursor_.accept("->")) cursor_.fail_expecting("`->`");
    const Cursor::Nested nested(cursor_);
    if (cursor_.accept('(')) {
      cursor_.skip_to(')');
    } else {
      signed_type();
    }
    return {};
  }
  const std::string_view word = cursor_.word();
  if (word.empty()) cursor_.fail_expecting("a type");
  for (const auto& [name, element] : kMlirElementTypes) {
    if (name == word) return {.kind = Type::Kind::kNumber, .element = element};
  }
  if (!cursor_.accept('<')) return {};
  if (word == "tensor") return shaped_type(Type::Kind::kNumber);
  cursor_.skip_to('>');
  return {};
}

Type TermReader::dialect_type() {
  const std::string_view name = cursor_.name();
  if (is_alias(name)) return expand(name, &Alias::type, [&] { return signed_type(); });
  if (!cursor_.accept('<')) return {};
  if (name == "!tt.tensordesc") return shaped_type(Type::Kind::kDescriptor);
  if (name == "!ttg.memdesc") return shaped_type(Type::Kind::kShared);
  Type pointee;
  if (name == "!tt.ptr") {
    const Cursor::Nested nested(cursor_);
    pointee = signed_type();
  }
  cursor_.skip_to('>');
  if (!pointee.shape.empty()) {
    if (pointee.kind != Type::Kind::kNumber || !pointee.long_shape.empty()) return {};
    return {.kind = Type::Kind::kBlockPointer, .element = pointee.element, .shape = pointee.shape};
  }
  if (pointee.kind == Type::Kind::kNumber) return {.kind = Type::Kind::kPointer, .element = pointee.element};
  if (pointee.kind == Type::Kind::kPointer) return {.kind = Type::Kind::kPointer, .element = DType::kI64};
  return {};
}

// Reads `4x8xf32, anything>`. A tensor asks for kNumber, and is a kPointer if its elements are.
Type TermReader::shaped_type(Type::Kind kind) {
  const Cursor::Nested nested(cursor_);
  std::vector<int64_t> sizes;
  int64_t elements = 1;
  bool has_plain_shape = true;
  while (cursor_.at_digit() || cursor_.peek() == '?' || cursor_.peek() == '*') {
    const size_t start = cursor_.position();
    if (sizes.size() == kTypeDimensions)
      cursor_.fail(fmt::format("a type has more than {} dimensions", kTypeDimensions));
    const int64_t size = cursor_.accept('?') || cursor_.accept('*') ? 0 : cursor_.count();
    sizes.push_back(size);
    has_plain_shape = has_plain_shape && size > 0;
    elements *= size;
    if (elements > kTypeElements)
      cursor_.fail_at(start, fmt::format("a type has more than {} elements", kTypeElements));
    cursor_.expect('x');
  }
  Type result = signed_type();
  if (cursor_.accept(',')) {
    cursor_.skip_to('>');
  } else {
    cursor_.expect('>');
  }

  const bool is_long = sizes.size() > limits::kDimensions;
  if (!result.long_shape.empty() || (is_long && kind != Type::Kind::kNumber)) return {};
  Dims shape = is_long ? Dims{elements} : Dims(sizes);
  if (!is_long) sizes.clear();

  // Older releases of Triton write a descriptor's block as a tensor type.
  if (kind == Type::Kind::kDescriptor && shape.empty()) std::swap(shape, result.shape);
  const bool is_pointers = kind == Type::Kind::kNumber && result.kind == Type::Kind::kPointer;
  if (!has_plain_shape || shape.empty() || !result.shape.empty()) return {};
  if (result.kind != Type::Kind::kNumber && !is_pointers) return {};
  return {.kind = is_pointers ? Type::Kind::kPointer : kind,
          .element = result.element,
          .shape = shape,
          .long_shape = std::move(sizes)};
}

}  // namespace flowverify::triton::mlir
