// Branches, loops and jumps.

#include "frontend/fv/lower/lowering.h"
#include "frontend/fv/lower/scalars.h"
#include "frontend/fv/lower/views.h"
#include "frontend/fv/print/spelling.h"

namespace flowverify::fv {
namespace {

void collect_names(const Node& target, std::vector<const Node*>& names) {
  if (target.kind == Node::Kind::kName) names.push_back(&target);
  if (target.kind != Node::Kind::kList) return;
  for (const Node& part : target.parts) collect_names(part, names);
}

}  // namespace

// A variable that a loop or branch assigns can no longer be a constant or a view. Agents can assign only
// tensors, and those that they share were given storage before their `parallel`.
void Lowering::store_assigned(const Clauses& list, bool by_agents) {
  for (const Clause& clause : list) {
    std::vector<const Node*> names;
    if (clause.kind == Clause::Kind::kAssign || clause.kind == Clause::Kind::kUpdate) {
      collect_names(clause.parts[0], names);
    }
    for (const Node* name : names) {
      Variable* variable = scopes_.find(name->text);
      if (!variable || scopes_.is_shared(name->text)) continue;
      if (has_dimensions(variable->value) ? clause.kind == Clause::Kind::kUpdate : by_agents) continue;
      located(name->at, [&] { give_storage(emitter, name->text, *variable); });
    }
    store_assigned(clause.body, by_agents || clause.kind == Clause::Kind::kParallel);
    store_assigned(clause.otherwise, by_agents);
  }
}

Lowering::Branch Lowering::nested(Position at, const Clauses& list, const std::function<void()>& prologue) {
  Branch result;
  const size_t mark = folding_.mark();
  scopes_.push();
  emitter.into(result.block, [&] {
    if (prologue) prologue();
    result.falls_through = clauses(list);
  });
  result.folded = folding_.place_at_start(mark, result.block);
  result.scope = scopes_.pop();
  for (const auto& entry : result.scope) activation_.expired[entry.first] = at;
  return result;
}

// A name outlives an `if` when every path that goes on has assigned it.
void Lowering::keep_common_names(Branch& then, Branch& otherwise) {
  if (!then.falls_through || !otherwise.falls_through) {
    for (auto& [name, variable] : (then.falls_through ? then : otherwise).scope) scopes_.bind(name, variable);
    return;
  }
  for (const auto& [name, first] : then.scope) {
    const auto second = otherwise.scope.find(name);
    if (second == otherwise.scope.end() || first.hold == Variable::Hold::kPinned ||
        second->second.hold == Variable::Hold::kPinned) {
      continue;
    }
    auto common = meet(emitter, name, {{&then.block, first.value}, {&otherwise.block, second->second.value}});
    if (!common) continue;
    set_source(*common, Box::Source::kView);
    scopes_.bind(name, {*common, common->as<List>() ? Variable::Hold::kBorrowed : Variable::Hold::kOwned});
  }
}

bool Lowering::branch(const Clause& clause) {
  const ir::ExprId condition = truth(clause.parts[0]);
  if (const auto known = emitter.known(condition); known && clause.after.empty() && !is_explicit()) {
    const size_t mark = folding_.mark();
    folding_.add_branch(clause, emitter.context.where, *known != 0);
    folding_.place_at_end(mark, emitter.current_block());
    return clauses(*known != 0 ? clause.body : clause.otherwise);
  }
  store_assigned(clause.body);
  store_assigned(clause.otherwise);
  Branch then = nested(clause.at, clause.body);
  Branch otherwise = nested(clause.at, clause.otherwise);
  keep_common_names(then, otherwise);
  emitter.emit(ir::If{.condition = condition,
                      .then = std::move(then.block),
                      .otherwise = std::move(otherwise.block),
                      .role = ir::If::Role::kBranch});
  folding_.place_in_sides(then.folded, otherwise.folded, emitter.current_block().back());
  return then.falls_through || otherwise.falls_through;
}

void Lowering::bind_index(const Node& name, ir::ScalarId index) {
  if (!is_explicit())
    scopes_.bind(name.text, {Scalar{emitter.make({.kind = ir::ExprKind::kScalar, .value = index})}});
}

void Lowering::counted_loop(const Clause& clause) {
  if (clause.barrier) require_outside_parallel("a 'for ... barrier'");
  const Node& name = clause.parts[0];
  ir::For loop{.begin = clause.parts[1].given() ? integer(clause.parts[1]) : emitter.constant(0),
               .end = integer(clause.parts[2]),
               .step = clause.parts[3].given() ? integer(clause.parts[3]) : emitter.constant(1),
               .barrier = clause.barrier};
  if (emitter.known(loop.step) == 0) fail(clause.parts[3].at, "the step of a loop cannot be 0");
  loop.index = is_explicit() ? explicit_scalar(name) : emitter.new_scalar(name.text);
  store_assigned(clause.body);
  ++activation_.exits.loops;
  Branch body = nested(clause.at, clause.body, [&] { bind_index(name, loop.index); });
  loop.body = std::move(body.block);
  --activation_.exits.loops;
  emitter.emit(std::move(loop));
  folding_.place_in_sides(body.folded, {}, emitter.current_block().back());
}

void Lowering::while_loop(const Clause& clause) {
  store_assigned(clause.body);
  ir::While loop;
  ++activation_.exits.loops;
  Folding::Notes of_condition;
  Branch body = nested(clause.at, clause.body, [&] {
    const size_t mark = folding_.mark();
    loop.condition = truth(clause.parts[0]);
    of_condition = folding_.place_at_start(mark, emitter.current_block());
    if (emitter.current_block().empty()) return;
    // The condition takes statements, so each iteration starts with them.
    emit_unless(loop.condition, ir::Jump{ir::Jump::Kind::kBreak}, ir::If::Role::kLoopTest);
    loop.condition = emitter.constant(1);
  });
  loop.body = std::move(body.block);
  --activation_.exits.loops;
  emitter.emit(std::move(loop));
  folding_.place(of_condition, emitter.current_block().back());
  folding_.place_in_sides(body.folded, {}, emitter.current_block().back());
}

void Lowering::emit_unless(ir::ExprId condition, const ir::Action& action, ir::If::Role role) {
  ir::If guard{.condition = emitter.make({ir::ExprKind::kNot, condition}), .role = role};
  emitter.into(guard.then, [&] { emitter.emit(action); });
  emitter.emit(std::move(guard));
}

void Lowering::assertion(const Clause& clause) {
  const ir::ExprId condition = truth(clause.parts[0]);
  const std::string_view given = clause.parts[1].text;
  const ir::Fail failure{
      FindingKind::kAssertion,
      one_line(given.empty() ? fmt::format("{} does not hold", clause.text) : std::string(given))};
  if (const auto known = emitter.known(condition)) {
    if (*known != 0) return;
    // The explicit form writes the `if` itself, around an `assert false`.
    if (is_explicit()) return emitter.emit(failure);
    refuse("the assertion fails: {}", failure.message);
  }
  emit_unless(condition, failure);
}

void Lowering::jump(const Clause& clause) {
  if (clause.kind != Clause::Kind::kReturn) {
    const bool is_break = clause.kind == Clause::Kind::kBreak;
    const std::string_view word = is_break ? "break" : "continue";
    if (activation_.exits.loops == 0 && activation_.exits.in_parallel)
      refuse("'{}' cannot leave the 'parallel' on line {}", word, parallel_line_);
    if (activation_.exits.loops == 0) refuse("'{}' is outside any loop", word);
    return emitter.emit(ir::Jump{is_break ? ir::Jump::Kind::kBreak : ir::Jump::Kind::kContinue});
  }
  if (activation_.exits.in_parallel) {
    refuse(
        "'return' cannot leave the 'parallel' on line {}; to end an agent early, move its work into a "
        "function",
        parallel_line_);
  }
  const Node& result = clause.parts[0];
  if (result.given() && !activation_.inlined)
    fail(result.at, "a kernel returns no value; it writes its outputs");
  Value returned = result.given() ? value(result) : Nothing{};
  emitter.emit(ir::Jump{ir::Jump::Kind::kReturn});
  activation_.returns.push_back({emitter.current_block().back(), std::move(returned)});
}

Value Lowering::choose(Position at, ir::ExprId condition, const std::function<Value()>& then,
                       const std::function<Value()>& otherwise) {
  if (const auto known = emitter.known(condition)) return *known != 0 ? then() : otherwise();
  const auto first_own = static_cast<ir::BufferId>(emitter.program.buffers.size());
  ir::If branch{condition};
  std::vector<Path> paths{{&branch.then}, {&branch.otherwise}};
  const size_t mark = folding_.mark();
  emitter.into(branch.then, [&] { paths[0].value = then(); });
  const Folding::Notes in_then = folding_.place_at_start(mark, branch.then);
  emitter.into(branch.otherwise, [&] { paths[1].value = otherwise(); });
  const Folding::Notes in_otherwise = folding_.place_at_start(mark, branch.otherwise);
  const auto emit_branch = [&] {
    emitter.emit(std::move(branch));
    folding_.place_in_sides(in_then, in_otherwise, emitter.current_block().back());
  };
  if (branch.then.empty() && branch.otherwise.empty() && is_scalar(emitter, paths[0].value) &&
      is_scalar(emitter, paths[1].value)) {
    const Scalar a = as_scalar(emitter, paths[0].value);
    const Scalar b = as_scalar(emitter, paths[1].value);
    // A function that has left no statement still needs an If, to tell whether it was called.
    if (!in_reference_ && (!in_then.empty() || !in_otherwise.empty())) emit_branch();
    return Scalar{emitter.select(condition, a.expr, b.expr), common_scalar_type(a.type, b.type)};
  }
  auto result = meet(emitter, "choice", paths);
  if (!result) {
    fail(at, "one side is {} and the other is {}", describe(emitter, paths[0].value),
         describe(emitter, paths[1].value));
  }
  emit_branch();
  for (const Path& path : paths) note_candidate(emitter, *result, path.value, first_own);
  return *result;
}

}  // namespace flowverify::fv
