#pragma once

// The keys of a case in a TOML file.

#include <string_view>
#include <vector>

#include "cases/case.h"
#include "cases/toml_field.h"

namespace flowverify::cases {

// A case as its file states it. Where it lists several numbers of ranks, seeds or values of a parameter,
// `sweep` makes a case of each combination.
struct Draft {
  Case common;
  bool names_two_kernels = false;  // by the keys of two front ends
  std::vector<int> ranks;
  std::vector<uint64_t> seeds;
  std::vector<std::vector<frontend::Parameter>> parameters;  // the values of each
};

// Applies the table's keys to the draft, in place of the defaults that it holds. It skips the keys in
// `other_keys`, and refuses any that is unknown.
void apply_case_keys(const Field& table, const std::vector<std::string_view>& other_keys, Draft& draft);

Waiver waiver_from(const Field& table);

// One case for each combination of values, with those that vary in its name. Throws InputError.
std::vector<Case> sweep(const Draft& draft);

}  // namespace flowverify::cases
