#include "fabric/lockstep.h"

#include <string>

#include "base/error.h"

namespace flowverify::fabric {

void on_every_rank(Fabric& fabric, const std::function<void()>& work) {
  std::optional<std::string> cause;
  try {
    work();
  } catch (const InputError& error) {
    cause = error.what();
  }
  if (const auto first = first_of_any(fabric, cause)) throw InputError(*first);
}

std::optional<std::string> first_of_any(Fabric& fabric, const std::optional<std::string>& mine) {
  Parcels texts;
  if (mine) texts[0] = encode(*mine);
  if (fabric.exchange(texts, mine ? 1 : 0) == 0) return std::nullopt;
  return from_root(fabric, [&] { return decode<std::string>(texts.begin()->second); });
}

Bytes bytes_from_root(Fabric& fabric, const std::function<Bytes()>& make) {
  // A last byte says whether the others are the value or an error.
  constexpr std::byte kValue{0};
  constexpr std::byte kError{1};
  Bytes bytes;
  if (fabric.rank() == 0) {
    try {
      bytes = make();
      bytes.push_back(kValue);
    } catch (const InputError& error) {
      bytes = encode(std::string(error.what()));
      bytes.push_back(kError);
    }
  }
  fabric.broadcast(bytes, 0);
  if (bytes.back() == kError) throw InputError(decode<std::string>(bytes));
  bytes.pop_back();
  return bytes;
}

}  // namespace flowverify::fabric
