#pragma once

// Compares a tensor with what it should be.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/finding.h"
#include "compare/lean.h"
#include "compare/summary.h"
#include "compare/tolerance.h"
#include "tensor/view.h"

namespace flowverify::compare {

// The views are dense and have equal counts, but may differ in type.
struct Pairing {
  View got;
  View want;
  Tolerance tolerance;
  // A bool for each element, true where `got` should have been written and was not. Such an element is wrong
  // whatever it happens to hold. The tensor has no data if there is none.
  Tensor unwritten;
  View start;  // what `got` held before the launch, or no data for zeros

  bool is_unwritten(int64_t index) const {
    return unwritten.view.data != nullptr && unwritten.view.data[index] != std::byte{0};
  }
};

enum class Match : uint8_t { kNotCompared, kPass, kFail };

struct Difference {
  struct Errors {  // over the finite pairs
    double mean = 0;
    double mean_of_top_8 = 0;
    double mean_of_top_permille = 0;
    double max = 0;
  };
  int64_t failures = 0;   // elements that fail the tensor by themselves
  int64_t warnings = 0;   // under PyPTO's rule, elements past the tolerance
  int64_t allowance = 0;  // and how many of those it lets pass
  int64_t both_zero = 0;
  int64_t non_finite = 0;  // pairs that hold an infinity or a NaN
  Errors absolute;
  Errors relative;  // 2|a - b| / (|a| + |b|)
  Summary got;
  Summary want;

  // `worst` is the first of the elements that are furthest past their tolerance, or else nearest to it. If
  // the tensor fails only because its errors lean one way, it is an element that leans. `atol` is the part of
  // the tolerance that does not come from `rtol`.
  int64_t worst = -1;
  double atol = 0;

  // The root of the mean square of the errors over that of `want`, in units of the rounding of `got`'s type.
  // Rounding an exact result once gives about 0.4. It is 0 for integers.
  double rms = 0;
  bool rms_too_large = false;
  std::optional<Lean> lean;

  bool elements_pass() const { return failures == 0 && warnings <= allowance; }
  bool passes() const { return elements_pass() && !rms_too_large && !lean; }
};

Difference compare(const Pairing& pairing);

// Whether `compare` would pass it. It stops at the first element that settles that.
bool passes(const Pairing& pairing);
bool passes(const Pairing& pairing, const Summary& want);  // for a caller that has summarised `want` already

// Whether two dense views have the same type, the same count and the same bytes.
bool same_bits(const View& a, const View& b);

struct WrongElement {
  int64_t index = 0;
  double got = 0;
  double want = 0;
  double error = 0;
  double allowed = 0;
};

// Visits each element that is past its tolerance, in order.
void for_each_wrong(const Pairing& pairing, const std::function<void(const WrongElement&)>& visit);

// Leaves the map's `tensor` and `rank` to the caller.
ErrorMap map_errors(const Pairing& pairing);

// An element's value, with enough digits to tell it from the next value of its type.
std::string element_text(const View& view, int64_t index);

}  // namespace flowverify::compare
