#pragma once

// Tells whether a pass changed anything at all. It goes by the JSON, since a Function holds only what some
// check reads. The answer only labels a stage: no check is skipped because of it.

#include <simdjson.h>

#include <cstdint>
#include <map>
#include <string>

namespace flowverify::pypto {

// A hash of all that means something in a body. The order of tensors does not, nor the counter from which
// PyPTO numbers operations, nor a hash that nothing calls.
struct Fingerprint {
  uint64_t contents = 0;
  uint64_t order = 0;  // of its operations
};

using Fingerprints = std::map<std::string, Fingerprint, std::less<>>;  // by body

// `body` is a list of objects, as any that has been read into Functions is.
Fingerprint fingerprint_of(simdjson::dom::array body);

// The order of operations counts only once they have been `scheduled`.
bool differ(const Fingerprints& before, const Fingerprints& after, bool scheduled);

}  // namespace flowverify::pypto
