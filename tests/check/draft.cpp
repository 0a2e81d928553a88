#include "draft.h"

#include <algorithm>
#include <iterator>

namespace flowverify::judge {

Region Region::shifted(Number offset) const {
  Region result = *this;
  offset.constant += patch.column.constant;
  result.patch.column = offset;
  return result;
}

Draft::Draft(uint32_t seed) : random_(seed), careful_(!one_in(3)) {}

Actor Draft::other_than(const Actor& actor) {
  std::vector<Actor> others = cast;
  std::erase(others, actor);
  return others.empty() ? actor : one_of(others);
}

Actor Draft::colleague_of(const Actor& actor) {
  std::vector<Actor> colleagues = cast;
  std::erase_if(colleagues, [&](const Actor& other) { return other.rank != actor.rank; });
  return one_of(colleagues);
}

Actor Draft::stranger_to(const Actor& actor) {
  std::vector<Actor> strangers = cast;
  std::erase_if(strangers, [&](const Actor& other) { return other.rank == actor.rank; });
  return strangers.empty() ? other_than(actor) : one_of(strangers);
}

bool Draft::has_agents() const {
  return std::ranges::any_of(cast, [](const Actor& actor) { return actor.parallel != kNoId; });
}

Patch Draft::any_patch() {
  Patch patch{.row = pick(kRows), .column = pick(kColumns), .step = 1 + pick(3)};
  patch.rows = 1 + pick(kRows - patch.row);
  patch.columns = 1 + pick((kColumns - 1 - patch.column.constant) / patch.step + 1);
  return patch;
}

Region Draft::region(int copies) {
  const bool team = within_team && !one_in(4);
  if (!careful_ && copies == 1) return {any_patch(), team};
  if (!careful_) return {{.row = pick(kRows), .column = pick(kColumns - copies + 1)}, team};
  const int width = copies == 1 ? 1 + pick(2) : copies;
  if (next_element_ % kColumns + width > kColumns) next_element_ += kColumns - next_element_ % kColumns;
  const Patch patch{
      .row = next_element_ / kColumns % kRows, .column = next_element_ % kColumns, .columns = width / copies};
  next_element_ += width;
  return {patch, team};
}

Counter Draft::counter_on(int rank) {
  Counter counter{rank, within_team && !one_in(4), pick(kCounters - 1)};
  for (int tries = 1; careful_ && tries < kCounters && levels.contains(counter); ++tries)
    counter.index = (counter.index + 1) % kCounters;
  levels.try_emplace(counter, 0);
  return counter;
}

Memory Draft::local_tensor(const Actor& actor) {
  if (actor.parallel != kNoId && one_in(5)) return Memory::kScratch;
  return one_in(3) ? Memory::kOutput : Memory::kBuffer;
}

Number Draft::address(int rank, bool team) const {
  const std::vector<int> peers = peers_of(result.protocol, rank, team);
  return static_cast<int>(std::ranges::find(peers, rank) - peers.begin());
}

int Draft::emit(const Actor& actor, Op op) {
  Block& block = *actor.block;
  if (op.id == kNoId) op.id = new_id();
  if (op.team) note(Feature::kGroups);
  if (dataflow() && (gives_token(op) || op.kind == Op::Kind::kCompute) && !block.empty()) {
    if (!one_in(10)) {
      op.after.push_back(block.back().id);
      if (!gives_token(block.back()) && is_local(block.back().to)) op.after_tensor = block.back().to;
    }
    if (block.size() > 1 && one_in(3)) op.after.push_back(block[pick(block.size() - 1)].id);
  }
  block.push_back(std::move(op));
  return block.back().id;
}

void Draft::emit_around(const Actor& actor, Op op, const std::function<void(const Actor&)>& fill) {
  Actor inside = actor;
  inside.block = &op.body;
  if (op.kind == Op::Kind::kParallel) {
    note(actor.parallel == kNoId ? Feature::kAgents : Feature::kNestedAgents);
    inside.parallel = op.id;
    inside.agents = op.value.constant;
  }
  fill(inside);
  emit(actor, std::move(op));
}

void Draft::read(const Actor& actor, const Region& region, Memory memory) {
  emit(actor, {.kind = Op::Kind::kCompute,
               .team = region.team,
               .patch = region.patch,
               .from = memory,
               .to = one_in(6) ? local_tensor(actor) : Memory::kFresh});
}

// In dataflow order an assignment to a window gives no token, so nothing could be put after it.
void Draft::write(const Actor& actor, const Region& region, Memory memory) {
  const bool clears = (dataflow() && memory == Memory::kWindow) || one_in(3);
  emit(actor, {.kind = clears ? Op::Kind::kClear : Op::Kind::kCompute,
               .team = region.team,
               .patch = region.patch,
               .from = !clears && one_in(4) ? memory : Memory::kFresh,
               .to = memory});
}

void Draft::transfer(const Actor& actor, Op::Kind kind, int peer, const Region& region, bool async,
                     Memory local) {
  Op op{.kind = kind,
        .team = region.team,
        .peer = address(peer, region.team),
        .patch = region.patch,
        .async = async && !dataflow()};
  if (kind == Op::Kind::kGet && op.async && local == Memory::kFresh) local = Memory::kBuffer;
  (kind == Op::Kind::kGet ? op.to : op.from) = local;
  emit(actor, op);
}

void Draft::fence_or_quiet(const Actor& actor) {
  emit(actor, {.kind = dataflow() || one_in(2) ? Op::Kind::kQuiet : Op::Kind::kFence});
}

void Draft::add(const Actor& actor, const Counter& counter, int times) {
  levels[counter] += times;
  repeats += std::max(0, times - 1);
  emit(actor, {.kind = Op::Kind::kAdd,
               .team = counter.team,
               .peer = address(counter.rank, counter.team),
               .index = counter.index,
               .value = 1});
}

void Draft::signal(const Actor& actor, const Counter& counter, bool set) {
  int& level = levels[counter];
  const int value = set ? (one_in(4) ? pick(3) : level + 1) : 1 + static_cast<int>(one_in(5));
  level = set ? value : level + value;
  if (set) lowered.insert(counter);
  emit(actor, {.kind = set ? Op::Kind::kSet : Op::Kind::kAdd,
               .team = counter.team,
               .peer = address(counter.rank, counter.team),
               .index = counter.index,
               .value = value});
}

void Draft::clear(const Actor& actor, const Counter& counter) {
  emit(actor, {.kind = Op::Kind::kZero, .team = counter.team, .index = counter.index});
  levels[counter] = 0;
  lowered.insert(counter);
}

void Draft::wait_at_least(const Actor& actor, const Counter& counter, Number value) {
  emit(actor, {.kind = Op::Kind::kWaitAtLeast, .team = counter.team, .index = counter.index, .value = value});
}

void Draft::wait(const Actor& actor, const Counter& counter, bool may_reset) {
  const int rarity = careful_ ? 6 : 3;
  const bool reset = may_reset && one_in(rarity);
  emit(actor, {.kind = one_in(rarity) ? Op::Kind::kWaitEqual : Op::Kind::kWaitAtLeast,
               .team = counter.team,
               .index = counter.index,
               .value = levels[counter],
               .reset = reset});
  if (!reset) return;
  levels[counter] = 0;
  lowered.insert(counter);
}

void Draft::handshake(const Actor& from, const Actor& to) {
  std::vector<Actor> siblings = cast;
  std::erase_if(siblings, [&](const Actor& actor) { return actor.parallel != from.parallel; });
  if (from.parallel != kNoId && to.parallel == from.parallel && std::ssize(siblings) == from.agents &&
      one_in(2)) {
    note(Feature::kSync);
    for (const Actor& sibling : siblings) emit(sibling, {.kind = Op::Kind::kSync});
    return;
  }
  const Counter counter = counter_on(to.rank);
  if (result.protocol.launches > 1 && !one_in(8)) {  // a set or a reset is seldom right in a later launch
    add(from, counter);
    return wait_at_least(to, counter, levels[counter]);
  }
  signal(from, counter, one_in(careful_ ? 8 : 3));
  wait(to, counter);
}

}  // namespace flowverify::judge
