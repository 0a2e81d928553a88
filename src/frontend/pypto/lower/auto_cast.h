#pragma once

// A device lacks many operations on 16-bit floats, so the pass AutoCast runs those in f32. Where one of them
// reads the result of another, it gets that f32 value, which is never rounded to 16 bits. The stages before
// that pass are lowered in the same way, so that they round only where the device does.

#include <cstdint>
#include <string_view>

#include "frontend/pypto/read/release.h"
#include "tensor/dtype.h"

namespace flowverify::pypto {

// The casts that a stage does not show yet.
enum class PendingCasts : uint8_t { kNone, kOfChip2201, kOfChip2201WithF16Arithmetic, kOfChip3510, kOfKirin };

// Those that AutoCast adds for an architecture that chip::chip_of knows.
PendingCasts casts_for_chip(int64_t architecture, const Release& release);

// Whether the operands of this type will be cast to f32 for this opcode.
bool will_be_widened(PendingCasts pending, std::string_view opcode, DType type);

}  // namespace flowverify::pypto
