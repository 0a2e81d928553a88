#include "frontend/pypto/read/fingerprint.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <string_view>

#include "base/split_mix.h"

namespace flowverify::pypto {
namespace {

namespace dom = simdjson::dom;

uint64_t hash_of_text(std::string_view text) { return std::hash<std::string_view>()(text); }

uint64_t hash_of_json(dom::element value) {
  using enum dom::element_type;
  auto hash = split_mix(0, static_cast<uint64_t>(value.type()));
  switch (value.type()) {
    case ARRAY:
      for (const dom::element item : dom::array(value)) hash = split_mix(hash, hash_of_json(item));
      return hash;
    case OBJECT:
      for (const auto [key, member] : dom::object(value))
        hash = split_mix(split_mix(hash, hash_of_text(key)), hash_of_json(member));
      return hash;
    case STRING: return split_mix(hash, hash_of_text(std::string_view(value)));
    case INT64: return split_mix(hash, static_cast<uint64_t>(int64_t(value)));
    case UINT64: return split_mix(hash, uint64_t(value));
    case DOUBLE: return split_mix(hash, std::bit_cast<uint64_t>(double(value)));
    case BOOL: return split_mix(hash, uint64_t{bool(value)});
    default: return hash;
  }
}

Fingerprint fingerprint_of_items(dom::array list) {
  Fingerprint result;
  for (const dom::element item : list) {
    const uint64_t hash = hash_of_json(item);
    result.contents += hash;
    result.order = split_mix(result.order, hash);
  }
  return result;
}

}  // namespace

Fingerprint fingerprint_of(dom::array body) {
  Fingerprint result;
  size_t functions_left = body.size();
  for (const dom::element function : body) {
    const bool is_leaf = --functions_left > 0;
    for (const auto [key, value] : dom::object(function)) {
      if (key == "_opseed" || (key == "hash" && !is_leaf)) continue;
      const bool is_set =
          value.is_array() && (key == "tensors" || key == "rawtensors" || key == "operations");
      const Fingerprint part = is_set ? fingerprint_of_items(value) : Fingerprint{hash_of_json(value)};
      result.contents = split_mix(split_mix(result.contents, hash_of_text(key)), part.contents);
      if (key == "operations") result.order = split_mix(result.order, part.order);
    }
  }
  return result;
}

bool differ(const Fingerprints& before, const Fingerprints& after, bool scheduled) {
  return !std::ranges::equal(before, after, [&](const auto& a, const auto& b) {
    return a.first == b.first && a.second.contents == b.second.contents &&
           (!scheduled || a.second.order == b.second.order);
  });
}

}  // namespace flowverify::pypto
