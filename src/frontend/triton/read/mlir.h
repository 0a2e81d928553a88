#pragma once

// One kernel as Triton's compiler holds it, read from MLIR's generic form. Nothing here knows what an
// operation means.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/dims.h"
#include "tensor/dtype.h"

namespace flowverify::triton::mlir {

using ValueId = int32_t;  // in Module::types
using PlaceId = int32_t;  // in Module::places
inline constexpr PlaceId kNoPlace = -1;

// Layouts and memory spaces are dropped, since they change no value.
struct Type {
  enum class Kind : uint8_t {
    kNumber,   // `element`. MLIR's integers have no sign, so they are the signed types here, and i1 is bool
    kPointer,  // to `element`. A pointer to a pointer is one to i64
    kDescriptor,    // of blocks of `element` and `shape`. Its integers keep their sign
    kBlockPointer,  // to one block of `element` and `shape` in a larger tensor
    kShared,        // a buffer in shared memory, of `element` and `shape`
    kOther,         // also any type whose elements have no DType
  };
  Kind kind = Kind::kOther;
  DType element = DType::kI32;
  Dims shape;        // a number or a pointer that has one is a tensor of such
  std::string text;  // only of a kOther, for messages
  // The sizes of a tensor that has more dimensions than `shape` can hold. Its `shape` is then flat.
  std::vector<int64_t> long_shape;
  bool operator==(const Type&) const = default;
};

struct Attribute {
  // An integer or a bool; the elements of an array or of a dense tensor, with one for a splat; the bits of
  // floats, in their own type. Integers are sign-extended from their type, except that true is 1.
  std::vector<int64_t> numbers;
  // A string without its escapes, a symbol without its `@`, or else the attribute as it was written, such as
  // `#tt.propagate_nan<none>`. It is empty for a unit attribute.
  std::string text;
  bool operator==(const Attribute&) const = default;
};

// A line of Python, and the call that led there.
struct Place {
  std::string file;
  int32_t line = 0;
  PlaceId caller = kNoPlace;
};

struct Operation;

struct Block {
  std::vector<ValueId> arguments;
  std::vector<Operation> operations;
};

using Region = std::vector<Block>;

struct Operation {
  std::string name;  // such as "tt.load"
  std::vector<ValueId> operands;
  std::vector<ValueId> results;
  std::map<std::string, Attribute, std::less<>> attributes;  // with its properties
  std::vector<Region> regions;
  std::vector<int32_t> successors;  // positions of blocks in the region that holds it
  PlaceId place = kNoPlace;

  const Attribute* attribute(std::string_view key) const {
    const auto found = attributes.find(key);
    return found == attributes.end() ? nullptr : &found->second;
  }
  // The attribute's number, if it is there and has exactly one.
  std::optional<int64_t> number(std::string_view key) const {
    const Attribute* found = attribute(key);
    return found != nullptr && found->numbers.size() == 1 ? std::optional(found->numbers[0]) : std::nullopt;
  }
};

struct Module {
  std::vector<Type> types;  // by value. Each value is defined once in the whole module
  std::vector<Place> places;
  std::vector<Operation> functions;
};

// Throws InputError, which names `file` with the line and the column.
Module parse_module(std::string_view text, const std::string& file);

}  // namespace flowverify::triton::mlir
