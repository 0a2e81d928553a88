#include "interp/written_elements.h"

#include <algorithm>
#include <bit>

namespace flowverify::interp {
namespace {

constexpr int64_t kWordBits = 64;
constexpr uint64_t kAllBits = ~uint64_t{0};

// Calls `visit(word, mask)` for the bits of the elements.
template <class Visit>
void for_each_word(const Elements& elements, Visit visit) {
  for_each_stretch(elements, [&](int64_t first, int64_t length) {
    const int64_t last = first + length - 1;
    uint64_t mask = kAllBits << (first % kWordBits);
    for (int64_t word = first / kWordBits; word < last / kWordBits; ++word, mask = kAllBits)
      visit(word, mask);
    visit(last / kWordBits, mask & (kAllBits >> (kWordBits - 1 - last % kWordBits)));
  });
}

}  // namespace

bool Written::covers(const Elements& elements) const {
  if (all_) return true;
  if (words() == nullptr) return elements.shape.product() == 0;
  uint64_t missing = 0;
  for_each_word(elements,
                [&, bits = words()](int64_t word, uint64_t mask) { missing |= mask & ~bits[word]; });
  return missing == 0;
}

void Written::add(const Elements& elements) {
  if (all_) return;
  if (elements.shape.product() == count_) {
    *this = Written(count_, true);
    return;
  }
  spell_out();
  for_each_word(elements, [bits = words()](int64_t word, uint64_t mask) { bits[word] |= mask; });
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
  for_each_stretch(elements, [&, bits = words()](int64_t first, int64_t length) {
    for (int64_t element = first; element < first + length; ++element) {
      const uint64_t bit = uint64_t{1} << (element % kWordBits);
      uint64_t& word = bits[element / kWordBits];
      word = *mark++ == std::byte{0} ? word | bit : word & ~bit;
    }
  });
}

bool Written::has(int64_t element) const {
  return words() == nullptr ? all_ : (words()[element / kWordBits] >> (element % kWordBits) & 1) != 0;
}

int64_t Written::count() const {
  if (words() == nullptr) return all_ ? count_ : 0;
  int64_t count = 0;
  for_each_word({0, {count_}, {1}},
                [&](int64_t word, uint64_t mask) { count += std::popcount(words()[word] & mask); });
  return count;
}

void Written::spell_out() {
  if (words() != nullptr) return;
  const int64_t size = count_ / kWordBits + 1;
  bits_ = zero_tensor(DType::kU64, {size});
  if (all_) std::fill_n(words(), size, kAllBits);
  all_ = false;
}

}  // namespace flowverify::interp
