#include "fabric/lockstep.h"

#include <string>

#include "base/error.h"

namespace flowverify::fabric {

void on_every_rank(Fabric& fabric, const std::function<void()>& work) {
  Parcels errors(fabric.size());
  try {
    work();
  } catch (const InputError& error) {
    errors.assign(fabric.size(), encode(std::string(error.what())));
  }
  fabric.exchange(errors, 0);
  for (const Bytes& error : errors) {
    if (!error.empty()) throw InputError(decode<std::string>(error));
  }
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
