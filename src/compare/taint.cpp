#include "compare/taint.h"

#include <algorithm>

#include "interp/written_elements.h"

namespace flowverify::compare {
namespace {

template <class Visit>
void for_each_span(const View& view, Visit visit) {
  const auto base = reinterpret_cast<uintptr_t>(view.data);
  const size_t size = size_of(view.type);
  interp::for_each_stretch({0, view.shape, view.strides}, [&](int64_t first, int64_t count) {
    visit(base + first * size, base + (first + count) * size);
  });
}

}  // namespace

std::optional<size_t> Taint::of(const View& view) const {
  std::optional<size_t> earliest;
  for_each_span(view, [&](uintptr_t begin, uintptr_t end) {
    for (auto span = spans_.upper_bound(begin); span != spans_.end() && span->second.begin < end; ++span) {
      earliest = std::min(earliest.value_or(span->second.suspect), span->second.suspect);
    }
  });
  return earliest;
}

void Taint::set(const View& view, std::optional<size_t> suspect) {
  if (!suspect && spans_.empty()) return;
  for_each_span(view, [&](uintptr_t begin, uintptr_t end) {
    for (auto span = spans_.upper_bound(begin); span != spans_.end() && span->second.begin < end;) {
      if (span->second.begin < begin) spans_[begin] = span->second;
      span->second.begin = end;
      span = span->first <= end ? spans_.erase(span) : spans_.end();
    }
    if (suspect) spans_[end] = {begin, *suspect};
  });
}

}  // namespace flowverify::compare
