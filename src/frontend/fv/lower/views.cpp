#include "frontend/fv/lower/views.h"

#include <algorithm>
#include <utility>

namespace flowverify::fv {
namespace {

// `axes` gives an axis of the operand for each axis of the copy.
void note_view(const Emitter& emitter, Box& copy, const Box& operand, std::vector<int> axes) {
  if (!emitter.follows_views() || copy.source == Box::Source::kDelivered) return;
  if (operand.viewed) {
    for (int& axis : axes) axis = axis < 0 ? axis : operand.viewed->axes[axis];
    copy.viewed = std::make_shared<Viewed>(Viewed{operand.viewed->elements, std::move(axes)});
  } else if (operand.source != Box::Source::kFresh && operand.region.frame.empty() &&
             !emitter.is_input(operand.region.buffer)) {
    copy.viewed = std::make_shared<Viewed>(Viewed{operand, std::move(axes)});
  }
}

}  // namespace

void note_transposed(const Emitter& emitter, Box& copy, const Box& operand, const ir::Attributes& axes) {
  const int count = static_cast<int>(operand.shape.size());
  std::vector<int> order(count);
  for (int i = 0; i < count; ++i)
    order[i] = axes.empty() ? count - 1 - i : (static_cast<int>(axes[i]) + count) % count;
  note_view(emitter, copy, operand, std::move(order));
}

void note_broadcast(const Emitter& emitter, Box& copy, const Box& operand) {
  std::vector<int> axes(copy.shape.size(), Viewed::kRepeats);
  for (size_t back = 1; back <= std::min(axes.size(), operand.shape.size()); ++back) {
    const int axis = static_cast<int>(operand.shape.size() - back);
    const auto size = emitter.known(operand.shape[axis]);
    if (size != 1) axes[axes.size() - back] = size ? axis : Viewed::kMixes;
  }
  note_view(emitter, copy, operand, std::move(axes));
}

// Leading axes keep their meaning for as long as they keep their sizes. Sizes of 1 may come and go.
void note_reshaped(const Emitter& emitter, Box& copy, const Box& operand) {
  const auto is_one = [&](ir::ExprId size) { return emitter.known(size) == 1; };
  std::vector<int> axes;
  auto next = operand.shape.begin();
  for (const ir::ExprId size : copy.shape) {
    next = std::find_if_not(next, operand.shape.end(), is_one);
    if (is_one(size)) {
      axes.push_back(Viewed::kRepeats);
    } else if (next != operand.shape.end() && *next == size) {
      axes.push_back(static_cast<int>(next++ - operand.shape.begin()));
    } else {
      axes.push_back(Viewed::kMixes);
      next = operand.shape.end();
    }
  }
  note_view(emitter, copy, operand, std::move(axes));
}

void note_sliced(Emitter& emitter, Box& slice, const std::vector<Index>& indices) {
  if (!slice.viewed) return;
  const Viewed& whole = *slice.viewed;
  std::vector<Index> inner(whole.elements ? whole.elements->shape.size() : 0, {.kind = Index::Kind::kRange});
  bool is_box = whole.elements.has_value();
  for (size_t i = 0; i < indices.size() && is_box; ++i) {
    if (whole.axes[i] >= 0) inner[whole.axes[i]] = indices[i];
    is_box = whole.axes[i] != Viewed::kMixes || indices[i].takes_all();
  }

  Viewed part;
  if (is_box) part.elements = subscript(emitter, *whole.elements, inner);
  const auto is_kept = [](const Index& index) { return index.kind != Index::Kind::kOne; };
  for (size_t i = 0; i < indices.size(); ++i) {
    if (!is_kept(indices[i])) continue;
    const int axis = is_box ? whole.axes[i] : Viewed::kMixes;
    part.axes.push_back(axis < 0 ? axis : std::count_if(inner.begin(), inner.begin() + axis, is_kept));
  }
  slice.viewed = std::make_shared<Viewed>(std::move(part));
}

void note_candidate(const Emitter& emitter, Value& result, const Value& candidate, ir::BufferId first_own) {
  auto* list = std::get_if<List>(&result);
  for (size_t i = 0; list && i < list->items.size(); ++i)
    note_candidate(emitter, list->items[i], candidate.as<List>()->items[i], first_own);

  auto* chosen = std::get_if<Box>(&result);
  const Box* behind = candidate.as<Box>();
  if (!chosen || !behind || !emitter.follows_views()) return;
  if (behind->viewed) behind = behind->viewed->elements ? &*behind->viewed->elements : nullptr;
  if (!behind || (behind->region.buffer < first_own && !emitter.is_input(behind->region.buffer)))
    chosen->viewed =
        std::make_shared<Viewed>(Viewed{.axes = std::vector(chosen->shape.size(), Viewed::kMixes)});
}

void forget_views(Value& value) {
  if (auto* box = std::get_if<Box>(&value)) box->viewed = nullptr;
  if (auto* list = std::get_if<List>(&value)) {
    for (Value& item : list->items) forget_views(item);
  }
}

}  // namespace flowverify::fv
