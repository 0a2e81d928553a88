#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "tensor/view.h"

namespace flowverify::compare {

// Tracks which bytes of memory hold values that derive from a suspect operation. Suspects are numbered in the
// order in which they ran.
class Taint {
 public:
  // The earliest suspect that any byte of the view derives from.
  std::optional<size_t> of(const View& view) const;

  // Replaces what is known of the view's bytes. With no suspect, they become clean.
  void set(const View& view, std::optional<size_t> suspect);

 private:
  struct Span {
    uintptr_t begin;
    size_t suspect;
  };
  std::map<uintptr_t, Span> spans_;  // by the address at which each ends
};

}  // namespace flowverify::compare
