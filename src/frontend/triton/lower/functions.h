#pragma once

// The mathematical functions of `arith`, `math`, NVIDIA's libdevice and AMD's OCML, which mostly share their
// names. All are the CPU's, so one that a device only approximates is exact here.

#include <string_view>
#include <vector>

#include "frontend/triton/lower/lanes.h"

namespace flowverify::triton {

struct MathFunction {
  std::string_view name;      // with no prefix, and no suffix for its type
  std::string_view operands;  // `f` for each float, and `i` for each integer
  // An operation of the IR's table that takes the same operands, or else a function.
  std::string_view operation;
  Value (*compose)(Emitter&, const std::vector<Value>& operands, DType result) = nullptr;
};

// These give null if it is not modelled.
const MathFunction* math_function_named(std::string_view name);
const MathFunction* math_function_of_symbol(std::string_view symbol);  // such as __nv_expf or __ocml_exp_f32

// Throws InputError if the operands are not of the kinds that it takes.
Value call_math_function(Emitter& emit, const MathFunction& function, const std::vector<Value>& operands,
                         DType result);

// A float as an integer, as a device converts it: NaN gives 0, and what is out of range the nearer end.
Value float_to_integer(Emitter& emit, const Value& value, DType type, bool has_sign, Rounding rounding);
Value to_float(Emitter& emit, const Value& value, DType type, Rounding rounding);

}  // namespace flowverify::triton
