#pragma once

// What processes send each other outside their windows.

#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/bytes.h"

namespace flowverify::fabric {

enum Tag : uint8_t { kReportTag, kVerdictTag, kBundleTag, kParcelTag };

// The message that a probe has found.
inline Bytes receive_probed(MPI_Comm comm, const MPI_Status& found) {
  int size = 0;
  MPI_Get_count(&found, MPI_BYTE, &size);
  Bytes bytes(size);
  MPI_Recv(bytes.data(), size, MPI_BYTE, found.MPI_SOURCE, found.MPI_TAG, comm, MPI_STATUS_IGNORE);
  return bytes;
}

// MPI counts in int, so `call(data, count)` may be made for several pieces of the bytes.
template <class Call>
void in_pieces(std::span<std::byte> bytes, const Call& call) {
  constexpr size_t kMostBytes = size_t{1} << 30;
  for (size_t offset = 0; offset < bytes.size(); offset += kMostBytes)
    call(bytes.data() + offset, static_cast<int>(std::min(bytes.size() - offset, kMostBytes)));
}

}  // namespace flowverify::fabric
