#include "results/text.h"

#include <array>
#include <bit>

namespace flowverify::results {

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1, true};
  const Character invalid{lead, 1, false};
  const size_t size = std::countl_one(lead);
  if (size < 2 || size > 4 || size > text.size()) return invalid;
  char32_t code = lead & (0x7F >> size);
  for (const unsigned char next : text.substr(1, size - 1)) {
    if ((next & 0xC0) != 0x80) return invalid;
    code = code << 6 | (next & 0x3F);
  }
  constexpr std::array<char32_t, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code < kLeast[size] || code > 0x10FFFF || surrogate ? invalid : Character{code, size, true};
}

bool is_hidden(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7F && code <= 0x9F);
  const bool reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return control || reorders || code == 0xFFFE || code == 0xFFFF;
}

}  // namespace flowverify::results
