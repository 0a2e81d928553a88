#pragma once

#include <algorithm>
#include <functional>
#include <span>

namespace flowverify {

template <class Values>
void sort_without_repeats(Values& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

// The items of a sorted array whose key is `key`. It is `std::ranges::equal_range`, which Clang 14 cannot
// compile.
template <class Sorted, class Key, class KeyOf>
auto items_with(const Sorted& items, const Key& key, const KeyOf& key_of) {
  return std::span(std::ranges::lower_bound(items, key, {}, key_of),
                   std::ranges::upper_bound(items, key, {}, key_of));
}

}  // namespace flowverify
