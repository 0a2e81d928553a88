#pragma once

// Lets tests write kernels without the types that MLIR's generic form repeats.

#include <string>
#include <string_view>
#include <vector>

#include "frontend/triton/prepare/prepare.h"

namespace flowverify::triton::short_mlir {

// Each line is one of these, and comes from the same line of `k.py`, in which the first is line 1:
//
//   %sum:i32 = arith.addi %a %b       an operation. A type such as `4xi32` is a tensor, and `*i32` a pointer
//   cf.br %a ^next | hint = 1         with successors, and attributes after a bar
//   %r:i32 = scf.if %c {              regions follow, with `} {` between them and `}` after the last
//   ^next %x:i32                      a block and its arguments
std::string generic_form(std::string_view lines);

// `body` is that of a kernel with these values, and `functions` are more `tt.func` operations:
//   %p, %q: *i32     %table: **i32     %n: i32     %c: i1     %ps: 4x*i32     %mask, %mask2: 4xi1
//   %zero, %one: i32 constants         %zeros, %ones, %sevens: 4xi32 constants
// The first line of `body` that is not empty is line 1, and `functions` start at line 100.
Kernel prepared(std::string_view body, std::string_view functions = "");

// The operations without their dialects, with regions in braces, as "while{load cmpi}{} store". It leaves out
// constants, `scf.yield`, `scf.condition` and `tt.return`.
std::string outline(const Kernel& kernel);

std::vector<const mlir::Operation*> all_named(const Kernel& kernel, std::string_view name);
// These throw if there is not exactly one.
const mlir::Operation& only(const Kernel& kernel, std::string_view name);
const mlir::Operation& definition_of(const Kernel& kernel, mlir::ValueId value);

// The line of a place and those of its callers.
std::vector<int> lines_of(const std::vector<mlir::Place>& places, mlir::PlaceId place);

}  // namespace flowverify::triton::short_mlir
