#include "interp/spins.h"

#include <algorithm>

namespace flowverify::interp {
namespace {

// Follows control from an Atomic, with the value that it reads unknown, to see whether it comes back.
class SpinWalk {
 public:
  SpinWalk(Rank& rank, ir::StatementId atomic)
      : rank_(rank),
        atomic_(atomic),
        terms_(rank.program.exprs, rank.evaluator, rank.variables, rank.recorder) {}

  // A term that is true for the values with which control comes back in the same state.
  Term comes_back(std::span<const Frame> frames) {
    Path path{.frames = {frames.begin(), frames.end()}};
    const ir::ScalarId result = std::get<ir::Atomic>(action_of(atomic_)).result;
    if (result != ir::kNone) path.scalars.emplace(result, Term::value_of(reading_));
    return follow(std::move(path));
  }

  bool read_shared_tensor() const { return read_shared_tensor_; }
  bool met_unlanded_tensor() const { return met_unlanded_tensor_; }

  Term negation(Term term) {
    if (term.formula.back().kind == ir::ExprKind::kNot) {
      term.formula.pop_back();
      return term;
    }
    return terms_.combine({.kind = ir::ExprKind::kNot}, {std::move(term)}).value_or(never());
  }

 private:
  struct Path {
    std::vector<Frame> frames;
    TermBuilder::Supposed scalars;
    std::vector<Term> checks;  // each gives 0, unless an assignment on the path fails
    bool is_certain = true;    // no branch on it depends on the value read
  };

  static Term never() { return Term::constant(0); }
  const ir::Action& action_of(ir::StatementId id) const { return rank_.program.statements[id].action; }

  Term follow(Path path) {
    while (--statements_left_ >= 0 && !path.frames.empty()) {
      Frame& frame = path.frames.back();
      if (frame.next == frame.block->size()) {
        const ir::StatementId owner = frame.owner;
        path.frames.pop_back();
        if (const auto* loop = std::get_if<ir::While>(&action_of(owner)))
          return branch(owner, loop->condition, loop->body, nullptr, std::move(path));
        if (std::holds_alternative<ir::For>(action_of(owner))) break;
        continue;
      }
      const ir::StatementId id = (*frame.block)[frame.next++];
      if (id == atomic_) return is_unchanged(path);
      if (const auto* test = std::get_if<ir::If>(&action_of(id)))
        return branch(id, test->condition, test->then, &test->otherwise, std::move(path));
      if (const auto* loop = std::get_if<ir::While>(&action_of(id)))
        return branch(id, loop->condition, loop->body, nullptr, std::move(path));
      if (!pass(id, path)) break;
    }
    return never();
  }

  // Takes a statement that does not branch. Returns false if it may change something.
  bool pass(ir::StatementId id, Path& path) {
    const ir::Action& action = action_of(id);
    if (const auto* assign = std::get_if<ir::Assign>(&action)) {
      std::optional<Term> term = term_in(id, assign->value, path);
      if (!term) return false;
      if (std::optional<Term> check = zero_unless_it_fails(*term)) path.checks.push_back(std::move(*check));
      path.scalars.insert_or_assign(assign->scalar, std::move(*term));
      return true;
    }
    if (const auto* atomic = std::get_if<ir::Atomic>(&action)) return pass_load_of_zero(id, *atomic, path);
    if (const auto* call = std::get_if<ir::Call>(&action)) {
      path.frames.push_back({.owner = id, .block = &rank_.program.bodies[call->body].block});
      return true;
    }
    const auto* jump = std::get_if<ir::Jump>(&action);
    if (jump == nullptr) return only_orders(action);
    while (!path.frames.empty() && !is_target(rank_.program, path.frames.back(), jump->kind))
      path.frames.pop_back();
    if (path.frames.empty()) return false;
    path.frames.back().next = path.frames.back().block->size();
    if (jump->kind == ir::Jump::Kind::kBreak) path.frames.pop_back();
    return true;
  }

  // A spin may also look at a counter that nothing ever changes, such as a flag by which the host would abort
  // it.
  bool pass_load_of_zero(ir::StatementId id, const ir::Atomic& atomic, Path& path) {
    const Uses& uses = rank_.facts.uses[id];
    const auto is_supposed = [&](ir::ScalarId scalar) { return path.scalars.contains(scalar); };
    if (atomic.word || !rank_.facts.always_zero[atomic.counter.buffer] || uses.reads_tensors ||
        std::ranges::any_of(uses.scalars, is_supposed))
      return false;
    const std::optional<Term> peer = term_in(id, atomic.peer, path);
    const int64_t position = peer ? peer->constant_value().value_or(ir::kNone) : ir::kNone;
    const std::optional<Place> place = rank_.evaluator.foresee(atomic.counter);
    const int32_t group = rank_.program.buffers[atomic.counter.buffer].group;
    if (!place || place->clipped || position < 0 || position >= std::ssize(rank_.evaluator.part(group)))
      return false;
    if (atomic.result != ir::kNone) path.scalars.insert_or_assign(atomic.result, Term::constant(0));
    return true;
  }

  std::optional<Term> term_in(ir::StatementId id, ir::ExprId expr, const Path& path) {
    if (path.is_certain && !has_operands(rank_, id)) {
      met_unlanded_tensor_ = true;
      return std::nullopt;
    }
    read_shared_tensor_ |= std::ranges::any_of(
        rank_.facts.uses[id].loaded, [&](ir::BufferId buffer) { return rank_.facts.traced[buffer]; });
    return of_this_read(terms_.build(expr, path.scalars, path.is_certain));
  }

  // What earlier reads gave is fixed by now.
  std::optional<Term> of_this_read(std::optional<Term> term) {
    if (!term || term->reading == reading_) return term;
    const std::optional<int64_t> value = rely_on(*term, rank_.recorder);
    return value ? std::optional(Term::constant(*value)) : std::nullopt;
  }

  // `otherwise` is null for a loop.
  Term branch(ir::StatementId id, ir::ExprId condition, const ir::Block& then, const ir::Block* otherwise,
              Path path) {
    const std::optional<Term> test = term_in(id, condition, path);
    if (!test) return never();
    const auto side = [&](const ir::Block* block, Path own) {
      if (block != nullptr) own.frames.push_back({.owner = id, .block = block});
      return follow(std::move(own));
    };
    if (const auto decided = test->constant_value()) return side(*decided != 0 ? &then : otherwise, path);
    path.is_certain = false;
    const Term if_true = side(&then, path);
    return choice(*test, if_true, side(otherwise, std::move(path)));
  }

  // Keeps the plainest form, since a test that is one comparison is the quickest to analyse.
  Term choice(const Term& test, const Term& if_true, const Term& if_false) {
    const auto yes = if_true.constant_value();
    const auto no = if_false.constant_value();
    if (yes == 0 && no == 0) return never();
    if (yes == 1 && no == 0) return test;
    if (yes == 0 && no == 1) return negation(test);
    return terms_.combine({.kind = ir::ExprKind::kSelect}, {test, if_true, if_false}).value_or(never());
  }

  Term is_unchanged(const Path& path) {
    Term all = Term::constant(1);
    for (const ir::ScalarId scalar : rank_.facts.uses[atomic_].live) {
      const auto assigned = path.scalars.find(scalar);
      if (assigned == path.scalars.end()) continue;
      const std::optional<Term> same = of_this_read(
          terms_.combine({.kind = ir::ExprKind::kEqual}, {assigned->second, terms_.of_scalar(scalar)}));
      if (!same || same->constant_value() == 0) return never();
      if (!same->constant_value()) all = choice(*same, all, never());
    }
    // A value with which the iteration has a fault must not be passed over.
    for (const Term& check : path.checks)
      all = terms_.combine({.kind = ir::ExprKind::kAdd}, {check, all}).value_or(never());
    return all;
  }

  Rank& rank_;
  ir::StatementId atomic_;
  TermBuilder terms_;
  std::shared_ptr<Reading> reading_ = std::make_shared<Reading>();
  int statements_left_ = 128;
  bool read_shared_tensor_ = false;
  bool met_unlanded_tensor_ = false;
};

}  // namespace

bool only_orders(const ir::Action& action) {
  return std::holds_alternative<ir::MemoryFence>(action) || std::holds_alternative<ir::Fence>(action) ||
         std::holds_alternative<ir::Quiet>(action) || std::holds_alternative<ir::ThreadBarrier>(action);
}

std::optional<SpinTest> spin_test(Rank& rank, ir::StatementId atomic, std::span<const Frame> frames) {
  // Control can come back only round a While, and not round a For or a Parallel, whose index would change.
  size_t first = frames.size();
  for (size_t depth = frames.size(); depth-- > 1;) {
    const ir::Action& action = rank.program.statements[frames[depth].owner].action;
    if (std::holds_alternative<ir::For>(action)) break;
    if (std::holds_alternative<ir::While>(action)) first = depth;
  }
  if (first == frames.size()) return SpinTest();

  SpinWalk walk(rank, atomic);
  Term comes_back = Term::constant(0);
  try {
    comes_back = walk.comes_back(frames.subspan(first));
  } catch (const Halt&) {
    // The statement that halts will say so when control gets there.
    if (!rank.recorder.is_muted()) throw;
  }
  if (walk.met_unlanded_tensor()) return kBlocked;
  const Term goes_on = walk.negation(comes_back);
  const bool is_too_long = goes_on.constant_value() && !comes_back.constant_value();
  if (comes_back.constant_value() == 0 || is_too_long) return SpinTest();
  return SpinTest{goes_on.formula, walk.read_shared_tensor()};
}

void Iterations::begin(Rank& rank, ir::StatementId loop, size_t depth) {
  starts_.resize(depth + 1);
  Start& start = starts_[depth];
  start = {.effects = rank.thread->effects, .reads = rank.thread->reads.size()};
  for (const ir::ScalarId scalar : rank.facts.uses[loop].live)
    start.live.push_back(rank.variables.scalar(scalar));
}

std::span<const int32_t> Iterations::idle_reads(Rank& rank, ir::StatementId loop, size_t depth) const {
  const Start& start = starts_[depth];
  const auto now = [&](ir::ScalarId scalar) { return rank.variables.scalar(scalar); };
  if (start.effects != rank.thread->effects ||
      !std::ranges::equal(start.live, rank.facts.uses[loop].live, {}, {}, now))
    return {};
  return std::span(rank.thread->reads).subspan(start.reads);
}

}  // namespace flowverify::interp
