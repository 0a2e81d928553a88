#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/bytes.h"

namespace flowverify {

// What a user says of how far an output may be from its golden. A bound that is not given has a default.
struct Bounds {
  std::optional<double> rtol;
  std::optional<double> atol;
  std::optional<double> rms;  // of the whole tensor's error, in units of its type's rounding
  FLOWVERIFY_FIELDS(rtol, atol, rms)

  // The bound that programs, cases and recordings call by this name, or null.
  std::optional<double>* named(std::string_view name) {
    return name == "rtol" ? &rtol : name == "atol" ? &atol : name == "rms" ? &rms : nullptr;
  }

  // Takes each bound that `other` gives.
  void override_with(const Bounds& other) {
    if (other.rtol) rtol = other.rtol;
    if (other.atol) atol = other.atol;
    if (other.rms) rms = other.rms;
  }
};

inline constexpr std::array<std::string_view, 3> kBoundNames{"rtol", "atol", "rms"};

}  // namespace flowverify
