#pragma once

// What an expression stands for while a program is being built.

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "ir/program.h"

namespace flowverify::fv {

using Shape = std::vector<ir::ExprId>;

struct Nothing {};

// An integer or a truth value. With no type it is 64 bits wide, and takes the type of the operand that it is
// combined with.
struct Scalar {
  ir::ExprId expr = ir::kNone;
  std::optional<DType> type;
  bool rounded = false;  // it comes straight from a `/` that may have left a remainder
};

// A floating-point constant, which takes the type of the operand that it is combined with.
struct Real {
  double value = 0;
};

struct Viewed;

// A box of a buffer, which may be a window or counters.
struct Box {
  enum class Source : uint8_t {
    kView,       // of storage that something else names
    kFresh,      // all of a buffer that nothing else names, so a variable can take it over
    kDelivered,  // the destination that the expression was offered, already written
  };
  ir::Region region;
  DType type = DType::kF32;
  Shape shape;
  Shape whole;  // the shape that `region` addresses
  Source source = Source::kView;
  bool weak = false;                     // an f64 that came from untyped numbers, and so behaves as a Real
  bool reshaped = false;                 // it may be a copy, so a write to it could be lost
  std::shared_ptr<const Viewed> viewed;  // set if it is a copy that stands for a view; see views.h
};

struct Token {
  ir::TokenId id = ir::kNone;
  bool of_several_counters = false;  // for messages: its wait would have given a value for one counter
};

struct GroupName {
  int32_t id = 0;
};

// `f32`, or `f32[8, n]`. A dimension written `?` is kNone.
struct TypeName {
  DType type = DType::kF32;
  std::optional<Shape> shape;
};

struct Value;
struct List {
  std::vector<Value> items;
  int count = 0;  // with the items of inner lists
  int depth = 1;
  void add(Value item);
};

struct Value : std::variant<Nothing, Scalar, Real, ir::Number, Box, Token, GroupName, TypeName, List> {
  using variant::variant;

  template <class T>
  const T* as() const {
    return std::get_if<T>(static_cast<const variant*>(this));
  }
};

bool has_dimensions(const Value& value);            // it is a tensor, and no single number
void set_source(Value& value, Box::Source source);  // of every Box in it

}  // namespace flowverify::fv
