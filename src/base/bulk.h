#pragma once

// Memory for large arrays. Faulting one in by small pages takes longer than most work on it, and jumping
// about in it then misses the TLB.

#include <cstddef>
#include <vector>

namespace flowverify {

// Aligned to a cache line at least. A block is freed with the size that it was given.
void* allocate_bulk(size_t bytes);
void free_bulk(void* block, size_t bytes);

// For other memory that is about to be written whole. It does nothing for a few megabytes or less.
void prefer_huge_pages(void* first, size_t bytes);

template <class T>
struct BulkAllocator {
  using value_type = T;

  BulkAllocator() = default;
  template <class Other>
  explicit BulkAllocator(const BulkAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(allocate_bulk(count * sizeof(T))); }
  void deallocate(T* block, size_t count) { free_bulk(block, count * sizeof(T)); }
  bool operator==(const BulkAllocator&) const = default;
};

template <class T>
using Bulk = std::vector<T, BulkAllocator<T>>;

}  // namespace flowverify
