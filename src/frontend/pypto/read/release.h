#pragma once

// What a graph means depends a little on the release of PyPTO that made it, since each has its own runtime,
// code generator and device library. All such differences are here. The rest of the front end asks for the
// fact that it needs, and never for a version number.

#include <string_view>

namespace flowverify::pypto {

// The presets are those of 0.2.1.
struct Release {
  // A row of counters has one for each tile of each view. Otherwise it has one for each tile of the whole
  // window, in row-major order, whatever the view is.
  bool numbers_counters_by_view = true;
  // A clear of signals stores one word for each counter. Otherwise it stores all eight.
  bool clears_one_word_per_counter = true;
  // Puts, stores and gets move only valid extents. Otherwise they move their whole tiles.
  bool transfers_valid_extents = true;
  // Each operand of a SHMEM operation is found by its own offset. Otherwise the device sees only offsets that
  // a call passes, and moves the tile of a store or a load by the offset of the call's first operand.
  bool transfers_by_own_offsets = true;
  // A launch takes its windows from where the last one stopped. Otherwise each starts at the same address.
  bool takes_windows_from_ring = true;

  // A body's write may wait for the reads and writes of earlier bodies. Otherwise only reads wait.
  bool orders_writes = true;
  // AutoCast adds, subtracts and multiplies f16 in f32. Otherwise it widens only the remainders.
  bool widens_f16_arithmetic = true;

  // A call's arguments name the raw tensor of each address. Otherwise the runtime fills those in later.
  bool dumps_addresses = true;
  // `op_attr_brc_operand` names what is repeated along each axis. Otherwise there is only `brcb_idx`.
  bool names_repeated_operands = true;
};

// Takes a manifest's `producer`. Any other than PyPTO 0.2.0 is taken to mean what 0.2.1 does, whose dumps
// define the format.
Release release_of(std::string_view producer);

}  // namespace flowverify::pypto
