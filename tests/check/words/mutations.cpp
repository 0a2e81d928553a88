#include "mutations.h"

#include <array>

#include "mending.h"
#include "noise.h"

namespace flowverify::word_judge {
namespace {

// Where an op stands.
struct Spot {
  Block* block;
  int index;

  Op& op() const { return (*block)[index]; }
  bool is_last() const { return index + 1 == std::ssize(*block); }
  void insert_after(Op added) const { block->insert(block->begin() + index + 1, std::move(added)); }
  void erase() const { block->erase(block->begin() + index); }
};

bool is_loop(const Op& op) { return op.kind == Kind::kSpinBoth || op.kind == Kind::kSpinEither; }

void collect_spots(Block& block, std::vector<Spot>& spots) {
  for (int index = 0; index < std::ssize(block); ++index) {
    spots.push_back({&block, index});
    if (is_loop(block[index])) continue;
    for (Block& inner : block[index].blocks) collect_spots(inner, spots);
  }
}

std::vector<Spot> spots_in(Program& program) {
  std::vector<Spot> spots;
  for (Block& block : program.ranks) collect_spots(block, spots);
  return spots;
}

// The op itself, or one of the spins of a loop.
Op& operation_at(Draft& draft, Spot spot) {
  return is_loop(spot.op()) ? spot.op().blocks[0][draft.below(2)] : spot.op();
}

// Each mutation says whether it applies to the op.

bool drop(Draft&, Spot spot) {
  if (!spot.op().blocks.empty()) return false;
  spot.erase();
  return true;
}

bool repeat(Draft&, Spot spot) {
  if (!spot.op().blocks.empty()) return false;
  spot.insert_after(spot.op());
  return true;
}

bool swap_with_next(Draft&, Spot spot) {
  if (spot.is_last()) return false;
  std::swap(spot.op(), (*spot.block)[spot.index + 1]);
  return true;
}

bool weaken_order(Draft& draft, Spot spot) {
  Op& op = operation_at(draft, spot);
  if (!uses_counter(op.kind) || op.order == Order::kRelaxed) return false;
  op.order = is_update(op.kind) ? draft.one_of({Order::kRelaxed, Order::kAcquire, Order::kRelease})
                                : Order::kRelaxed;
  return true;
}

bool change_scope(Draft& draft, Spot spot) {
  Op& op = operation_at(draft, spot);
  op.scope = op.scope == Scope::kSystem ? Scope::kDevice : Scope::kSystem;
  return uses_counter(op.kind) || op.kind == Kind::kMemoryFence;
}

bool change_number(Draft& draft, Spot spot) {
  Op& op = operation_at(draft, spot);
  if (!uses_counter(op.kind) && !op.test && op.target.memory != Memory::kPolled) return false;
  Number& number = op.test ? op.test->bound : op.value;
  if (number.per_launch != 0 && draft.chance(30)) {
    number.per_launch = 0;
  } else {
    number.constant += draft.one_of({-1, 1});
  }
  return true;
}

bool change_comparison(Draft& draft, Spot spot) {
  Op& op = operation_at(draft, spot);
  if (op.test) op.test->comparison = random_test(draft).comparison;
  return op.test.has_value();
}

bool change_finish(Draft& draft, Spot spot) {
  if (!is_wait(spot.op().kind)) return false;
  spot.op().finish = draft.one_of({Finish::kLeave, Finish::kTake, Finish::kReset});
  return true;
}

bool change_kind(Draft& draft, Spot spot) {
  Op& op = spot.op();
  const Kind old = op.kind;
  if (old == Kind::kSignalAdd || old == Kind::kFetchAdd) {
    op.kind = draft.one_of({Kind::kSignalAdd, Kind::kFetchAdd, Kind::kSignalSet, Kind::kStore});
  } else if (old == Kind::kSignalSet || old == Kind::kStore || old == Kind::kExchange ||
             old == Kind::kCompareExchange) {
    op.kind = draft.one_of({Kind::kSignalSet, Kind::kStore, Kind::kExchange, Kind::kSignalAdd});
  } else if (old == Kind::kMemoryFence || old == Kind::kFence || old == Kind::kQuiet ||
             old == Kind::kBarrier) {
    op.kind = draft.one_of({Kind::kMemoryFence, Kind::kFence, Kind::kQuiet});
  } else if (old == Kind::kWait) {
    op.kind = Kind::kLoad;
  } else if (old == Kind::kPoll) {
    op.kind = Kind::kRead;
  }
  return op.kind != old;
}

bool change_flight(Draft& draft, Spot spot) {
  Op& op = spot.op();
  if (op.kind != Kind::kPut && op.kind != Kind::kGet && !is_signal(op.kind)) return false;
  if (op.queue != kNone || is_signal(op.kind)) {
    op.queue = draft.one_of({kNone, 0, 1});
  } else {
    op.async = !op.async;
  }
  return true;
}

bool shift_or_shorten(Draft& draft, Spot spot) {
  Op& op = spot.op();
  if (op.kind > Kind::kPoll) return false;
  if (op.target.count > 1 && !op.local && draft.chance(50)) {
    --op.target.count;
    return true;
  }
  if (op.target.first.constant == 0) return false;
  --op.target.first.constant;
  return true;
}

bool add_noise(Draft& draft, Spot spot) {
  const Slice target = spot.op().target;
  if (spot.op().kind > Kind::kPoll) return false;
  const bool is_word = uses_counter(spot.op().kind);
  const Slice word = is_word ? part_of(target, 0) : Slice{Memory::kCounter, 0, target.rank};
  const Slice data = is_word ? Slice{Memory::kWindow, 0, target.rank} : target;
  const std::vector<Spot> spots = spots_in(draft.program());
  const Spot place =
      data.memory == Memory::kBuffer ? spot : spots[draft.below(static_cast<int>(spots.size()))];
  const Op added = random_op(draft, word, data);
  const bool is_remote_buffer = added.target.memory == Memory::kBuffer && added.kind <= Kind::kGet;
  if (!is_remote_buffer) place.insert_after(added);
  return !is_remote_buffer;
}

bool use_value(Draft& draft, Spot spot) {
  Op& op = spot.op();
  if (!gives_value(op.kind) || (op.kind == Kind::kRead && draft.chance(80))) return false;
  if (op.result == kNone) op.result = draft.new_variable();
  const Number value = variable(op.result);
  const int use = spot.is_last() ? 0 : draft.below(10);
  if (use < 6) {
    const int bound = draft.between(0, 3);
    spot.insert_after(
        assert_that(value, draft.one_of({other_than(bound), other_than(bound), at_most(bound)})));
    return true;
  }
  Op& next = (*spot.block)[spot.index + 1];
  if (use < 8) {
    next = branch(value, random_test(draft), {next});
  } else if (use == 8) {
    next.target.rank = wrapped(value, draft.ranks());
  } else if (next.target.first.modulus == 0 && next.target.first.constant > 0) {
    next.target.first = wrapped(value, 2, next.target.first.constant - 1);
  }
  return true;
}

// The value that a word is left with tells in which order its writes came.
bool assert_last_value(Draft& draft, Spot spot) {
  const Op op = spot.op();
  if (!uses_counter(op.kind) || op.target.first.variable != kNone || op.target.rank.variable != kNone)
    return false;
  for (Block& block : draft.program().ranks) block.push_back(barrier());
  Block& last = draft.program().ranks.back();
  const int value = draft.new_variable();
  last.push_back(keep(value, load(part_of(op.target, 0))));
  last.push_back(assert_that(variable(value), other_than(draft.between(0, 3))));
  return true;
}

using Mutation = bool (*)(Draft&, Spot);

void apply_somewhere(Draft& draft, Mutation mutation) {
  constexpr int kAttempts = 20;
  const std::vector<Spot> spots = spots_in(draft.program());
  for (int attempt = 0; attempt < kAttempts && !spots.empty(); ++attempt) {
    if (mutation(draft, spots[draft.below(static_cast<int>(spots.size()))])) break;
  }
  mend(draft.program());
}

}  // namespace

void mutate(Draft& draft) {
  apply_somewhere(draft,
                  draft.one_of<Mutation>({drop, drop, repeat, swap_with_next, swap_with_next, weaken_order,
                                          weaken_order, weaken_order, change_scope, change_number,
                                          change_comparison, change_finish, change_kind, change_kind,
                                          change_flight, shift_or_shorten, add_noise, add_noise}));
}

void steer(Draft& draft) { apply_somewhere(draft, draft.chance(80) ? use_value : assert_last_value); }

Program shrink(Program program, const std::function<bool(Program)>& still_fails) {
  const auto adopt = [&](Program smaller) {
    mend(smaller);
    if (!still_fails(smaller)) return false;
    program = std::move(smaller);
    return true;
  };
  for (bool shrunk = true; shrunk;) {
    Program shorter = program;
    shrunk = --shorter.launches > 0 && adopt(shorter);
    for (size_t index = 0; index < spots_in(program).size(); ++index) {
      Program smaller = program;
      spots_in(smaller)[index].erase();
      shrunk |= adopt(smaller);
    }
  }
  return program;
}

}  // namespace flowverify::word_judge
