#pragma once

// What ranks tell each other besides puts, gets and plain signals.

#include <cstdint>
#include <variant>
#include <vector>

#include "base/bytes.h"
#include "interp/trace_names.h"

namespace flowverify::interp {

// Asks the owner of a counter to carry out a use of it. The owner holds it until that can be done.
struct Request {
  int64_t ticket = 0;  // the sender's number for it
  CounterUse use;
  std::vector<int64_t> candidates;  // the indices of a `wait_any`, in place of that of `use`
  trace::Formula spin;        // if not empty, a value for which it gives 0 is passed over, unless changed
  bool only_watches = false;  // it will leave no event, so steering does not hold it back
  int32_t word_bytes = 0;     // of an ir::Word, whose offset is then the index of `use`
  FLOWVERIFY_FIELDS(ticket, use, candidates, spin, only_watches, word_bytes)
};

enum class WordTrouble : uint8_t {
  kNone,
  kUnwritten,  // when the request came
  kMixedSizes,
  kTooLarge,
  kWraps,
};

struct Reply {
  int64_t ticket = 0;
  int64_t index = 0;
  int64_t seen = 0;
  int32_t version = 0;
  int32_t time = 0;
  int64_t initial = 0;
  WordTrouble trouble = WordTrouble::kNone;
  bool is_served = true;  // else the run is stuck, and this only says which counter the word is by now
};

// Follows each put into a window that is polled, and says whose it was.
struct PutLabel {
  Memory memory;
  int32_t access = 0;
  std::vector<Interval> box;
  bool is_in_parts = false;  // see WindowHistory::add
  FLOWVERIFY_FIELDS(memory, access, box, is_in_parts)
};

using Message = std::variant<Request, Reply, PutLabel>;

}  // namespace flowverify::interp
