#include "interp/written_elements.h"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <vector>

namespace flowverify::interp {
namespace {

constexpr int64_t kWordBits = 64;
constexpr int64_t kBlockBits = 4096;
constexpr uint64_t kAllBits = ~uint64_t{0};

// Cuts a stretch where the pieces of `size` end, and calls `visit(piece, first within it, length)`.
template <class Visit>
void for_each_piece(int64_t first, int64_t length, int64_t size, const Visit& visit) {
  for (const int64_t end = first + length; first < end; first += size - first % size)
    visit(first / size, first % size, std::min(end - first, size - first % size));
}

uint64_t mask_of(int64_t first, int64_t length) { return kAllBits >> (kWordBits - length) << first; }

}  // namespace

class Written::Blocks {
 public:
  Blocks(int64_t count, bool all) : entries_(zero_tensor(DType::kU32, {count / kBlockBits + 1})) {
    if (all) std::fill_n(&entry(0), entries_.view.count(), kFull);
  }

  bool has(int64_t element) const {
    const uint32_t own = entry(element / kBlockBits);
    if (own < kFirstInPart) return own == kFull;
    return (in_part_[own - kFirstInPart][element % kBlockBits / kWordBits] >> (element % kWordBits) & 1) != 0;
  }

  int64_t count_in(int64_t first, int64_t length) const {
    int64_t count = 0;
    for_each_piece(first, length, kBlockBits, [&](int64_t block, int64_t start, int64_t size) {
      if (entry(block) == kFull) count += size;
      if (entry(block) < kFirstInPart) return;
      const Bits& bits = in_part_[entry(block) - kFirstInPart];
      for_each_piece(start, size, kWordBits, [&](int64_t word, int64_t bit, int64_t width) {
        const uint64_t mask = mask_of(bit, width);
        count += (bits[word] & mask) == mask ? width : std::popcount(bits[word] & mask);
      });
    });
    return count;
  }

  void set(int64_t first, int64_t length, bool is_written) {
    const uint32_t whole = is_written ? kFull : kEmpty;
    const uint64_t fill = is_written ? kAllBits : 0;
    for_each_piece(first, length, kBlockBits, [&](int64_t block, int64_t start, int64_t size) {
      if (entry(block) == whole) return;
      if (size < kBlockBits) {
        Bits& bits = bits_of(block);
        for_each_piece(start, size, kWordBits, [&](int64_t word, int64_t bit, int64_t width) {
          bits[word] ^= (bits[word] ^ fill) & mask_of(bit, width);
        });
        const auto is_filled = [&](uint64_t word) { return word == fill; };
        if (!is_filled(bits[start / kWordBits]) || !std::ranges::all_of(bits, is_filled)) return;
      }
      if (entry(block) >= kFirstInPart) unused_.push_back(entry(block));
      entry(block) = whole;
    });
  }

 private:
  using Bits = std::array<uint64_t, kBlockBits / kWordBits>;
  // A block's entry is one of the first two, or says which of `in_part_` has its bits.
  static constexpr uint32_t kEmpty = 0;
  static constexpr uint32_t kFull = 1;
  static constexpr uint32_t kFirstInPart = 2;

  uint32_t& entry(int64_t block) const { return reinterpret_cast<uint32_t*>(entries_.view.data)[block]; }

  Bits& bits_of(int64_t block) {
    uint32_t& own = entry(block);
    if (own >= kFirstInPart) return in_part_[own - kFirstInPart];
    if (unused_.empty()) {
      unused_.push_back(kFirstInPart + in_part_.size());
      in_part_.emplace_back();
    }
    Bits& bits = in_part_[unused_.back() - kFirstInPart];
    bits.fill(own == kFull ? kAllBits : 0);
    own = unused_.back();
    unused_.pop_back();
    return bits;
  }

  Tensor entries_;
  std::deque<Bits> in_part_;
  std::vector<uint32_t> unused_;
};

bool Written::covers(const Elements& elements) const {
  if (blocks_ == nullptr) return all_ || elements.shape.product() == 0;
  bool is_covered = true;
  for_each_stretch(elements, [&](int64_t first, int64_t length) {
    is_covered =
        is_covered && (length == 1 ? blocks_->has(first) : blocks_->count_in(first, length) == length);
  });
  return is_covered;
}

void Written::add(const Elements& elements) {
  if (all_) return;
  if (elements.shape.product() == count_) {
    *this = Written(count_, true);
    return;
  }
  spell_out();
  for_each_stretch(elements, [&](int64_t first, int64_t length) { blocks_->set(first, length, true); });
}

Tensor Written::marks(const Elements& elements) const {
  Tensor marks = uninitialized_tensor(DType::kBool, elements.shape);
  std::byte* mark = marks.view.data;
  for_each_stretch(elements, [&](int64_t first, int64_t length) {
    for (int64_t element = first; element < first + length; ++element) *mark++ = std::byte{!has(element)};
  });
  return marks;
}

void Written::assign(const Elements& elements, const View& marks) {
  spell_out();
  const std::byte* mark = marks.data;
  for_each_stretch(elements, [&](int64_t first, int64_t length) {
    for (const std::byte* const end = mark + length; mark < end;) {
      const bool is_written = *mark == std::byte{0};
      const int64_t alike =
          std::find_if(mark, end, [&](std::byte next) { return (next == std::byte{0}) != is_written; }) -
          mark;
      blocks_->set(first, alike, is_written);
      first += alike;
      mark += alike;
    }
  });
}

bool Written::has(int64_t element) const { return blocks_ == nullptr ? all_ : blocks_->has(element); }

int64_t Written::count() const {
  if (blocks_ == nullptr) return all_ ? count_ : 0;
  return blocks_->count_in(0, count_);
}

void Written::spell_out() {
  if (blocks_ == nullptr) blocks_ = std::make_shared<Blocks>(count_, all_);
  all_ = false;
}

}  // namespace flowverify::interp
