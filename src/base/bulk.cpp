#include "base/bulk.h"

#include <sys/mman.h>

#include <memory>
#include <new>

namespace flowverify {
namespace {

constexpr std::align_val_t kCacheLine{64};
constexpr size_t kHugePageBytes = size_t{2} << 20;

// An array that grows by doubling leaves as much behind in the heap as it holds. Its own pages go back to the
// system, and those past its end cost nothing.
constexpr size_t kOwnPagesFrom = size_t{512} << 10;
// Below this, the unused part of the last huge page would be too large a share.
constexpr size_t kHugePagesFrom = size_t{8} << 20;

}  // namespace

void* allocate_bulk(size_t bytes) {
  if (bytes < kOwnPagesFrom) return operator new(bytes, kCacheLine);
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  if (bytes >= kHugePagesFrom) prefer_huge_pages(block, bytes);
  return block;
}

void free_bulk(void* block, size_t bytes) {
  if (bytes < kOwnPagesFrom) return operator delete(block, kCacheLine);
  munmap(block, bytes);
}

void prefer_huge_pages(void* first, size_t bytes) {
  if (bytes >= 2 * kHugePageBytes && std::align(kHugePageBytes, kHugePageBytes, first, bytes) != nullptr)
    madvise(first, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
}

}  // namespace flowverify
