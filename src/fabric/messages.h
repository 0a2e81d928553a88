#pragma once

// What processes send each other outside their windows.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace flowverify::fabric {

enum Tag : uint8_t { kReportTag, kVerdictTag, kDataTag, kReadyTag };

// MPI counts in int, so `call(data, count)` may be made for several pieces of the bytes.
template <class Call>
void in_pieces(std::span<std::byte> bytes, const Call& call) {
  constexpr size_t kMostBytes = size_t{1} << 30;
  for (size_t offset = 0; offset < bytes.size(); offset += kMostBytes)
    call(bytes.data() + offset, static_cast<int>(std::min(bytes.size() - offset, kMostBytes)));
}

}  // namespace flowverify::fabric
