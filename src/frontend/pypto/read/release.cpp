#include "frontend/pypto/read/release.h"

namespace flowverify::pypto {

Release release_of(std::string_view producer) {
  if (producer != "pypto 0.2.0") return {};
  return {.numbers_counters_by_view = false,
          .clears_one_word_per_counter = false,
          .transfers_valid_extents = false,
          .transfers_by_own_offsets = false,
          .takes_windows_from_ring = false,
          .orders_writes = false,
          .widens_f16_arithmetic = false,
          .dumps_addresses = false,
          .names_repeated_operands = false};
}

}  // namespace flowverify::pypto
