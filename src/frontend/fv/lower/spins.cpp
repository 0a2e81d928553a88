// A spin that keeps what it read is usually written with the read twice:
//
//   v = load(c)
//   while v < n { v = load(c) }
//
// Taken as it stands, the first read could give several values, each of which leads to another run. So it is
// lowered as one loop that reads and then tests, which does the same and which the interpreter knows as a
// spin.

#include <algorithm>

#include "frontend/fv/lower/lowering.h"

namespace flowverify::fv {
namespace {

bool written_alike(const Node& a, const Node& b) {
  return a.kind == b.kind && a.text == b.text && std::ranges::equal(a.parts, b.parts, written_alike);
}

bool mentions(const Node& node, std::string_view name) {
  return node.is_name(name) ||
         std::ranges::any_of(node.parts, [&](const Node& part) { return mentions(part, name); });
}

bool has_dependencies(const Clause& clause) { return !clause.after.empty() || !clause.gives.empty(); }

bool assigns_one_name(const Clause& clause) {
  return clause.kind == Clause::Kind::kAssign && clause.parts[0].kind == Node::Kind::kName &&
         !has_dependencies(clause);
}

}  // namespace

bool Lowering::runs_atomic(const Node& node) const {
  if (node.kind == Node::Kind::kCall) {
    const auto own = functions_.find(node.text);
    if (own == functions_.end() ? is_atomic_name(node.text) : runs_atomic(own->second->body)) return true;
  }
  return std::ranges::any_of(node.parts, [&](const Node& part) { return runs_atomic(part); });
}

bool Lowering::runs_atomic(const Clauses& list) const {
  return std::ranges::any_of(list, [&](const Clause& one) {
    return std::ranges::any_of(one.parts, [&](const Node& part) { return runs_atomic(part); }) ||
           runs_atomic(one.body) || runs_atomic(one.otherwise);
  });
}

bool Lowering::is_first_read_of_spin(const Clause& read, const Clause& loop) {
  if (loop.kind != Clause::Kind::kWhile || loop.body.size() != 1 || has_dependencies(loop)) return false;
  if (is_explicit() || !assigns_one_name(read) || !assigns_one_name(loop.body[0])) return false;
  const std::string_view name = read.parts[0].text;
  const Variable* variable = scopes_.find(name);
  if (variable && !variable->value.as<Scalar>()) return false;
  return std::ranges::equal(read.parts, loop.body[0].parts, written_alike) &&
         !mentions(read.parts[1], name) && runs_atomic(read.parts[1]);
}

void Lowering::spin(const Clause& loop) {
  const Clause& read = loop.body[0];
  const Node& name = read.parts[0];
  const Variable* variable = assignable(name);
  const std::optional<DType> declared = variable ? variable->declared : std::nullopt;
  clause_calls_ = clause_calls_ || calls_function(read.parts[1]);

  // The variable is assigned after the loop, so that an iteration that fails changes nothing.
  Value seen;
  ir::While spinning{emitter.constant(1)};
  spinning.body = nested(loop.at, {}, [&] {
                    emitter.context.where.line = read.at.line;
                    seen = value(read.parts[1]);
                    if (declared) seen = convert(emitter, seen, *declared);
                    const auto* scalar = seen.as<Scalar>();
                    if (!scalar || emitter.reads_tensor(scalar->expr))
                      seen = hold(emitter, name.text, seen).value;
                    scopes_.bind(name.text, {seen});
                    emitter.context.where.line = loop.at.line;
                    emit_unless(truth(loop.parts[0]), ir::Jump{ir::Jump::Kind::kBreak});
                  }).block;
  emitter.emit(std::move(spinning));
  assign_value(name, seen);
}

}  // namespace flowverify::fv
