#include "fabric/buffers.h"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "base/bulk.h"

namespace flowverify::fabric {
namespace {

// The heap reuses smaller blocks by itself.
constexpr size_t kLargeBytes = size_t{1} << 20;
constexpr size_t kMostSpares = 16;

struct Spares {
  std::mutex mutex;
  std::vector<Bytes> buffers;
};

Spares& spares() {
  static Spares of_process;
  return of_process;
}

// It has room for `size` bytes, and may hold some already.
Bytes buffer_for(size_t size) {
  Bytes buffer;
  if (size >= kLargeBytes) {
    const std::lock_guard lock(spares().mutex);
    std::vector<Bytes>& buffers = spares().buffers;
    const auto fits = [&](const Bytes& spare) {
      return spare.capacity() >= size && spare.capacity() / 2 <= size;
    };
    if (const auto found = std::ranges::find_if(buffers, fits); found != buffers.end()) {
      buffer = std::move(*found);
      buffers.erase(found);
      return buffer;
    }
    buffers.clear();
    // Parcels with the same large value differ by their headers and signals.
    size += size / 64;
  }
  buffer.reserve(size);
  prefer_huge_pages(buffer.data(), size);
  return buffer;
}

}  // namespace

void make_room(Bytes& parcel, size_t more) {
  if (parcel.size() + more <= parcel.capacity()) return;
  Bytes larger = buffer_for(std::max(parcel.size() + more, 2 * parcel.size()));
  larger.assign(parcel.begin(), parcel.end());
  recycle(std::exchange(parcel, std::move(larger)));
}

Bytes buffer_to_fill(size_t size) {
  Bytes buffer = buffer_for(size);
  buffer.resize(size);
  return buffer;
}

void recycle(Bytes parcel) {
  if (parcel.capacity() < kLargeBytes) return;
  const std::lock_guard lock(spares().mutex);
  if (spares().buffers.size() < kMostSpares) spares().buffers.push_back(std::move(parcel));
}

void free_spare_buffers() {
  const std::lock_guard lock(spares().mutex);
  spares().buffers.clear();
}

}  // namespace flowverify::fabric
