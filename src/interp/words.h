#pragma once

// The owner's side of ir::Word: counters that live in the bytes of a window.

#include <cstdint>

#include "interp/messages.h"
#include "interp/storage.h"

namespace flowverify::interp {

// Makes the word at this offset a counter, which starts with what its bytes hold if they are new to it. Gives
// that counter's index.
int64_t open_word(Storage& window, int64_t offset, int32_t bytes);

// What keeps a use of the word from being carried out as a device would, if it read `seen` and leaves `left`.
WordTrouble trouble_with(const Storage& window, const Request& request, int64_t seen,
                         std::optional<int64_t> left);

// Notes a use that has been served, and writes its value through to the bytes.
void close_word(Storage& window, int64_t offset, std::optional<int64_t> left);

}  // namespace flowverify::interp
