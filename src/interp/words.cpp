#include "interp/words.h"

#include <bit>

namespace flowverify::interp {
namespace {

DType signed_type_of(int32_t bytes) {
  constexpr std::array kTypes{DType::kI8, DType::kI16, DType::kI32, DType::kI64};
  return kTypes[std::countr_zero(static_cast<uint32_t>(bytes))];
}

Elements bytes_of_word(int64_t offset, int32_t bytes) { return {offset, {bytes}, {1}}; }

}  // namespace

int64_t open_word(Storage& window, int64_t offset, int32_t bytes) {
  WordState& word = window.words.try_emplace(offset, WordState{.bytes = bytes}).first->second;
  if (std::exchange(word.is_fresh, false)) {
    if (std::exchange(word.was_used, false)) ++word.restarts;
    word.bytes = bytes;
    const Elements own = bytes_of_word(offset, bytes);
    word.initial = load_int(window.view(own).data, signed_type_of(bytes));
    window.counters[trace::index_of_word(offset, word.restarts)] = {.value = word.initial};
  }
  return trace::index_of_word(offset, word.restarts);
}

WordTrouble trouble_with(const Storage& window, const Request& request, int64_t seen,
                         std::optional<int64_t> left) {
  const int64_t offset = trace::offset_of_word(request.use.index);
  for (auto other = window.words.upper_bound(offset - int64_t{sizeof(int64_t)});
       other != window.words.end() && other->first < offset + request.word_bytes; ++other) {
    const bool is_same = other->first == offset && other->second.bytes == request.word_bytes;
    if (!is_same && !other->second.is_fresh && other->first + other->second.bytes > offset)
      return WordTrouble::kMixedSizes;
  }
  if (seen < -kMaxCounterValue || seen > kMaxCounterValue) return WordTrouble::kTooLarge;
  if (left && !ir::fits_in(*left, signed_type_of(request.word_bytes))) return WordTrouble::kWraps;
  return window.written.covers(bytes_of_word(offset, request.word_bytes)) ? WordTrouble::kNone
                                                                          : WordTrouble::kUnwritten;
}

void close_word(Storage& window, int64_t offset, std::optional<int64_t> left) {
  WordState& word = window.words.at(offset);
  word.was_used = true;
  const Elements own = bytes_of_word(offset, word.bytes);
  // Each use leaves it written, so that one never-written word is reported once.
  window.written.add(own);
  if (left) store_int(window.view(own).data, signed_type_of(word.bytes), *left);
}

}  // namespace flowverify::interp
