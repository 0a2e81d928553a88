#include "frontend/pypto/lower/handovers.h"

#include <algorithm>
#include <utility>

namespace flowverify::pypto {

// The runtime compares regions before any task has run, so it cannot go by tensor data.
Handovers::Area Handovers::area_of(const Slice& slice) {
  const auto is_from_data = [&](ExprId id) { return writer_.reads_elements(id); };
  const Extents& bounds = slice.bounds();
  if (std::ranges::any_of(bounds, is_from_data) || bounds.size() != slice.box.offset.size())
    return {slice.storage->buffer};
  Area area{slice.storage->buffer, slice.frame_in_buffer(), slice.box.offset, slice.box.extent};
  for (size_t i = 0; i < bounds.size(); ++i) {
    if (is_from_data(area.offset[i])) {
      area.offset[i] = algebra_.constant(0);
      area.extent[i] = bounds[i];
    } else if (is_from_data(area.extent[i])) {
      const auto most = algebra_.upper_bound(area.extent[i]);
      area.extent[i] = most ? algebra_.constant(*most) : algebra_.sub(bounds[i], area.offset[i]);
    }
  }
  return area;
}

ir::Handover Handovers::statement_for(const Area& area, bool takes) {
  ir::Handover handover{.region = {.buffer = area.buffer, .frame = area.frame}, .takes = takes};
  for (size_t i = 0; i < area.offset.size(); ++i)
    handover.region.axes.push_back({.offset = area.offset[i], .extent = area.extent[i]});
  return handover;
}

ir::TokenId Handovers::token_for(Area area) {
  const auto [known, is_new] = taken_.try_emplace(std::move(area));
  if (is_new) known->second = writer_.work(statement_for(known->first, true), {});
  return known->second;
}

void Handovers::take(const Slice& slice, Tokens& after) {
  if (!slice.storage->is_taken_over) return;
  Area area = area_of(slice);
  if (leaf_) {
    leaf_->reads.push_back(std::move(area));
    return after.push_back(leaf_->start);
  }
  after.push_back(token_for(std::move(area)));
}

void Handovers::note_write(const Slice& slice) {
  if (slice.storage->is_handed_over) writes_.push_back(slice);
}

void Handovers::end_task(const Tokens& after) {
  for (Slice& slice : std::exchange(writes_, {}))
    written_[slice.storage].emplace_back(std::move(slice), after);
}

void Handovers::as_one_task(std::span<const Slice> inputs, std::span<const Slice> outputs,
                            const std::function<void(const Tokens& start)>& lower) {
  if (std::ranges::none_of(inputs, [](const Slice& input) { return input.storage->is_taken_over; })) {
    lower({});
  } else {
    // What the leaf reads is known only once it has been lowered, yet must be taken before it starts.
    const ir::TokenId start = writer_.new_token();
    leaf_ = Leaf{start};
    const ir::Block operations = writer_.collect([&] { lower({start}); });
    std::vector<Area> reads = std::move(leaf_->reads);
    leaf_.reset();

    Tokens taken;
    for (const Slice& input : inputs) {
      if (std::ranges::count(reads, input.storage->buffer, &Area::buffer) == 0) take(input, taken);
    }
    for (Area& area : reads) taken.push_back(token_for(std::move(area)));
    writer_.steer(ir::Rebind{}, std::move(taken), {start});
    writer_.splice(operations);
  }
  const std::vector<Slice> touched = writes_;
  for (const Slice& output : outputs) {
    if (std::ranges::count(touched, output.storage, &Slice::storage) == 0) note_write(output);
  }
}

void Handovers::hand_over(Storage& outcast, const Tokens& complete) {
  if (!std::exchange(outcast.is_handed_over, false)) return;
  // They keep the order of the writes, so that two stages which do the same give the same program.
  std::vector<std::pair<Area, Tokens>> parts;
  std::map<Area, size_t> positions;
  const auto add = [&](const Slice& slice, const Tokens& after) {
    const auto [known, is_new] = positions.try_emplace(area_of(slice), parts.size());
    if (is_new) parts.emplace_back(known->first, Tokens());
    append(parts[known->second].second, after);
  };
  for (const auto& [slice, after] : std::exchange(written_[&outcast], {})) add(slice, after);
  // A move that was put off has only now become a statement, which readers must follow too.
  for (const Storage::Move& move : outcast.moves) add({.storage = &outcast, .box = move.box}, move.after);
  if (parts.empty()) parts.emplace_back(Area{outcast.buffer}, complete);
  for (auto& [area, after] : parts) writer_.steer(statement_for(area, false), std::move(after));
}

}  // namespace flowverify::pypto
