#include "verify/guards.h"

#include <algorithm>
#include <span>

namespace flowverify::verify {
namespace {

using JumpKind = ir::Jump::Kind;

constexpr uint8_t bit_of(JumpKind kind) { return static_cast<uint8_t>(1U << static_cast<unsigned>(kind)); }

template <class... Kinds>
bool is_action(const ir::Action& action) {
  return (std::holds_alternative<Kinds>(action) || ...);
}

}  // namespace

ir::Protocol protocol_of(const ir::Action& action) {
  if (const auto* transfer = std::get_if<ir::Transfer>(&action))
    return transfer->kind == ir::Transfer::Kind::kGet ? ir::kGets : ir::kPuts;
  if (const auto* load = std::get_if<ir::Load>(&action)) return load->until ? ir::kWaits : 0;
  if (const auto* atomic = std::get_if<ir::Atomic>(&action))
    return atomic->word && atomic->word->timing != ir::Word::Timing::kAtOnce ? ir::kSignals : ir::kAtomics;
  if (is_action<ir::Copy>(action)) return ir::kPuts;
  if (is_action<ir::Signal>(action)) return ir::kSignals;
  if (is_action<ir::Wait, ir::Poll>(action)) return ir::kWaits;
  if (is_action<ir::Sync>(action)) return ir::kSyncs;
  if (is_action<ir::Barrier, ir::ThreadBarrier>(action)) return ir::kBarriers;
  return is_action<ir::Fence, ir::Quiet, ir::MemoryFence>(action) ? ir::kFences : 0;
}

Guards::Guards(const ir::Program& program) : program_(program), facts_(program.statements.size()) {
  survey(program.main, ir::kNone);
}

Guards::Contents Guards::survey(const ir::Block& block, ir::StatementId owner) {
  if (!block.empty() && is_placed(block.front())) return contents_of(block);  // a body that is called again
  Contents all;
  for (size_t position = block.size(); position-- > 0;) {
    const ir::StatementId id = block[position];
    const ir::Statement& statement = program_.statements[id];
    Contents own{protocol_of(statement.action)};
    for (const ir::Block* inner : ir::blocks_in(statement)) {
      const Contents inside = survey(*inner, id);
      own.holds |= inside.holds;
      own.jumps |= inside.jumps;
    }
    if (const auto* call = std::get_if<ir::Call>(&statement.action))
      own.holds = survey(program_.bodies[call->body].block, id).holds;
    if (const auto* jump = std::get_if<ir::Jump>(&statement.action)) own.jumps = bit_of(jump->kind);
    if (is_action<ir::For, ir::While>(statement.action)) own.jumps &= bit_of(JumpKind::kReturn);
    facts_[id] = {&block, owner, own.holds, all.holds, own.jumps};
    all.holds |= own.holds;
    all.jumps |= own.jumps;
  }
  return all;
}

Guards::Contents Guards::contents_of(const ir::Block& block) const {
  Contents all;
  for (const ir::StatementId id : block) {
    all.holds |= facts_[id].holds;
    all.jumps |= facts_[id].jumps;
  }
  return all;
}

bool Guards::only_fails(ir::StatementId id) const {
  return is_action<ir::Fail>(program_.statements[id].action);
}

ir::StatementId Guards::while_around(ir::StatementId id) const {
  while (id != ir::kNone && !is_action<ir::While>(program_.statements[id].action)) id = facts_[id].owner;
  return id;
}

// What the furthest of these jumps, from inside the statement, leaves undone.
ir::Protocol Guards::passed_over(ir::StatementId from, uint8_t jumps) const {
  ir::Protocol passed = 0;
  for (ir::StatementId id = from; jumps != 0;) {
    passed |= facts_[id].after;
    id = facts_[id].owner;
    if (id == ir::kNone || is_action<ir::Call>(program_.statements[id].action)) break;
    if (!is_action<ir::For, ir::While>(program_.statements[id].action)) continue;
    if (jumps != bit_of(JumpKind::kContinue)) passed |= facts_[id].holds;  // the later iterations
    jumps &= bit_of(JumpKind::kReturn);
  }
  return passed;
}

// The side's line is that of its first statement, or of the call that the statement was inlined from.
Guard::Side Guards::side_of(const ir::Block& block, const ir::Location& header, size_t first) const {
  Guard::Side side;
  for (const ir::StatementId id : std::span(block).subspan(first)) {
    side.holds |= facts_[id].holds;
    if (side.line != 0) continue;
    ir::Location where = program_.statements[id].where;
    while (where.caller != header.caller && where.caller != ir::kNone) where = program_.callers[where.caller];
    if (where.file == header.file && where.line > header.line) side.line = where.line;
  }
  return side;
}

void Guards::add_places(const ir::Block& block, std::set<int32_t>& bodies_seen, Places& places) const {
  for (const ir::StatementId id : block) {
    const ir::Statement& statement = program_.statements[id];
    const ir::Location& where = statement.where;
    places[{where.file, where.line, where.offset, where.caller}] |= protocol_of(statement.action);
    for (const ir::Block* inner : ir::blocks_in(statement)) add_places(*inner, bodies_seen, places);
    const auto* call = std::get_if<ir::Call>(&statement.action);
    if (call != nullptr && bodies_seen.insert(call->body).second)
      add_places(program_.bodies[call->body].block, bodies_seen, places);
  }
}

// A compiler may copy the source around a branch into both of its sides, as PyPTO does with a whole loop
// body. The branch does not guard that.
void Guards::drop_common_source(const ir::If& branch, const ir::Location& header, Guard& guard) const {
  const auto places_in = [&](const ir::Block& block) {
    std::set<int32_t> bodies_seen;
    Places places;
    add_places(block, bodies_seen, places);
    return places;
  };
  const auto narrow = [&](const Places& own, const Places& other, Guard::Side& side) {
    side.holds = 0;
    int32_t first = 0;
    for (const auto& [place, does] : own) {
      const auto common = other.find(place);
      side.holds |= common == other.end() ? does : does & ~common->second;
      const auto [file, line, offset, caller] = place;
      const bool is_below = file == header.file && caller == header.caller && line > header.line;
      if (first == 0 && is_below && common == other.end()) first = line;
    }
    if (side.line == 0 || other.contains({header.file, side.line, 0, header.caller})) side.line = first;
  };
  const Places then = places_in(branch.then);
  const Places otherwise = places_in(branch.otherwise);
  if (std::ranges::none_of(then, [&](const auto& each) { return otherwise.contains(each.first); })) return;
  narrow(then, otherwise, guard.taken);
  narrow(otherwise, then, guard.skipped);
}

std::optional<Guard> Guards::guard_of(ir::StatementId id, const ir::If& branch) const {
  const ir::Location& where = program_.statements[id].where;
  if (branch.role == ir::If::Role::kMadeUp) return std::nullopt;
  if (branch.role == ir::If::Role::kLoopTest) {
    const ir::Block& body = *facts_[id].block;
    const auto rest = static_cast<size_t>(std::ranges::find(body, id) - body.begin()) + 1;
    return Guard{.is_loop = true, .is_inverted = true, .taken = side_of(body, where, rest)};
  }
  const auto asserts = [&](const ir::Block& side) {
    return !side.empty() && std::ranges::all_of(side, [&](ir::StatementId one) { return only_fails(one); });
  };
  if (asserts(branch.then) || asserts(branch.otherwise)) return std::nullopt;
  Guard guard{.is_constant = program_.exprs.constant_value(branch.condition).has_value(),
              .taken = side_of(branch.then, where),
              .skipped = side_of(branch.otherwise, where)};
  if (!branch.then.empty() && !branch.otherwise.empty()) drop_common_source(branch, where, guard);
  guard.taken.holds |= passed_over(id, contents_of(branch.otherwise).jumps);
  guard.skipped.holds |= passed_over(id, contents_of(branch.then).jumps);
  return guard;
}

std::optional<Guard> Guards::guard_at(ir::StatementId id) const {
  const ir::Statement& statement = program_.statements[id];
  const auto loop = [&](const ir::Block& body, ir::ExprId one, ir::ExprId other) {
    return Guard{.is_loop = true,
                 .is_constant = program_.exprs.constant_value(one) && program_.exprs.constant_value(other),
                 .taken = side_of(body, statement.where)};
  };
  if (const auto* branch = std::get_if<ir::If>(&statement.action)) return guard_of(id, *branch);
  if (const auto* counted = std::get_if<ir::For>(&statement.action))
    return loop(counted->body, counted->begin, counted->end);
  if (const auto* agents = std::get_if<ir::Parallel>(&statement.action))
    return loop(agents->body, agents->begin, agents->end);
  const auto* tested = std::get_if<ir::While>(&statement.action);
  // An endless loop is left by a branch inside it.
  if (tested == nullptr || program_.exprs.constant_value(tested->condition).value_or(0) != 0)
    return std::nullopt;
  return loop(tested->body, tested->condition, tested->condition);
}

}  // namespace flowverify::verify
