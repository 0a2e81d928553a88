#pragma once

// What the manifests of all recordings have in common.

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/bounds.h"
#include "frontend/json_value.h"

namespace flowverify::frontend {

using Names = std::set<std::string_view>;

// The name of an argument or a stage, which is added to `taken`. It must do as the name of a file.
std::string unique_name(const Json& json, Names& taken);

// A recorder may add keys of its own, but this refuses a misspelt `key`, which would silently lose what it
// says.
std::optional<Json> optional_key(const Json& json, std::string_view key);

// What the optional key `tolerance` of this object gives.
Bounds tolerance_in(const Json& owner);

// A list with one data file for each rank.
std::vector<std::string> parse_data(const Json& list, int32_t ranks);

}  // namespace flowverify::frontend
