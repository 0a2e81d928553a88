#pragma once

// Memory for large parcels. Faulting it in takes several times as long as copying into it, so a process keeps
// the buffers of one round for the next. It frees them all before it takes a new one.

#include <cstddef>

#include "base/bytes.h"

namespace flowverify::fabric {

// Lets so many more bytes be appended without moving the others.
void make_room(Bytes& parcel, size_t more);
// Its bytes may have any value.
Bytes buffer_to_fill(size_t size);

void recycle(Bytes parcel);
void free_spare_buffers();

}  // namespace flowverify::fabric
