#pragma once

// Steps that all ranks take together. An InputError on any rank is thrown on all of them, so that no rank
// leaves while the others wait for it.

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "fabric/fabric.h"

namespace flowverify::fabric {

// Every rank does `work`. The error of the lowest rank that has one is the one thrown.
void on_every_rank(Fabric& fabric, const std::function<void()>& work);

// The text of the lowest rank that has one.
std::optional<std::string> first_of_any(Fabric& fabric, const std::optional<std::string>& mine);

// Rank 0 alone calls `make`, and all get its bytes.
Bytes bytes_from_root(Fabric& fabric, const std::function<Bytes()>& make);

template <class Make>
auto from_root(Fabric& fabric, Make make) {
  return decode<decltype(make())>(bytes_from_root(fabric, [&] { return encode(make()); }));
}

// In the order of their senders. Each parcel is freed once it is read.
template <class T>
std::vector<T> decode_each(Parcels parcels) {
  std::vector<T> values;
  values.reserve(parcels.size());
  while (!parcels.empty()) {
    const Bytes parcel = std::move(parcels.extract(parcels.begin()).mapped());
    values.push_back(decode<T>(parcel));
  }
  return values;
}

// Every rank's value on rank 0, and none on the others.
template <class T>
std::vector<T> to_root(Fabric& fabric, const T& mine) {
  return decode_each<T>(gather(fabric, encode(mine), 0));
}

}  // namespace flowverify::fabric
