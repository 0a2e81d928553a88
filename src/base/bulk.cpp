#include "base/bulk.h"

#include <sys/mman.h>

#include <memory>
#include <new>

namespace flowverify {
namespace {

constexpr size_t kCacheLineBytes = 64;
constexpr size_t kHugePageBytes = size_t{2} << 20;

std::align_val_t alignment_for(size_t bytes) {
  return std::align_val_t{bytes < kHugePageBytes ? kCacheLineBytes : kHugePageBytes};
}

}  // namespace

void* allocate_bulk(size_t bytes) {
  void* block = operator new(bytes, alignment_for(bytes));
  if (bytes >= kHugePageBytes) madvise(block, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
  return block;
}

void prefer_huge_pages(void* first, size_t bytes) {
  if (bytes >= 2 * kHugePageBytes && std::align(kHugePageBytes, kHugePageBytes, first, bytes) != nullptr)
    madvise(first, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
}

void free_bulk(void* block, size_t bytes) { operator delete(block, alignment_for(bytes)); }

}  // namespace flowverify
