#include "frontend/fv/lower/value.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"

namespace flowverify::fv {

// Variables let a list double with each line, so its size in the text is no bound.
void List::add(Value item) {
  constexpr int kMaxItems = 10'000;
  const auto* inner = item.as<List>();
  count += inner ? inner->count + 1 : 1;
  depth = std::max(depth, inner ? inner->depth + 1 : 1);
  if (count > kMaxItems || depth > limits::kDimensions) {
    refuse("a list may have {} items in {} levels", kMaxItems, limits::kDimensions);
  }
  items.push_back(std::move(item));
}

bool has_dimensions(const Value& value) {
  return value.as<Box>() != nullptr && !value.as<Box>()->shape.empty();
}

void set_source(Value& value, Box::Source source) {
  if (auto* box = std::get_if<Box>(&value)) box->source = source;
  if (auto* list = std::get_if<List>(&value)) {
    for (Value& item : list->items) set_source(item, source);
  }
}

}  // namespace flowverify::fv
