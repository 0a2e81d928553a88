// `parallel`, and the rules for what its agents share.
//
// Each agent has its own copy of the variables. So it can write to the elements of a tensor from outside, but
// if it gave a variable from outside another value or other storage, nothing else would see that.

#include <algorithm>

#include "frontend/fv/lower/lowering.h"
#include "frontend/fv/lower/scalars.h"

namespace flowverify::fv {

void Lowering::require_agents_allowed(std::string_view word) const {
  if (in_reference_) refuse("a reference has no agents, so it cannot use '{}'", word);
  if (emitter.dataflow()) {
    refuse(
        "'{}' is for sequential order; in dataflow order, all that 'after' does not order runs side by side",
        word);
  }
}

void Lowering::require_sequential(std::string_view what) const {
  if (in_reference_) refuse("a reference does not synchronise, so it cannot use {}", what);
  if (emitter.dataflow())
    refuse("{} is for sequential order; in dataflow order, use signal, wait and 'after'", what);
}

void Lowering::require_outside_parallel(std::string_view what) const {
  if (in_parallel()) refuse("{} cannot be inside the 'parallel' on line {}", what, parallel_line_);
}

void Lowering::parallel(const Clause& clause) {
  require_agents_allowed("parallel");
  const Node& name = clause.parts[0];
  ir::Parallel agents{.begin = clause.parts[1].given() ? integer(clause.parts[1]) : emitter.constant(0),
                      .end = integer(clause.parts[2])};
  agents.index = is_explicit() ? explicit_scalar(name) : emitter.new_scalar(name.text);
  store_assigned(clause.body, true);

  const int outer_line = std::exchange(parallel_line_, clause.at.line);
  const Exits outer_exits = std::exchange(activation_.exits, {.in_parallel = true});
  const size_t outer_scope = scopes_.set_first_private(scopes_.depth());
  const ir::BufferId outer_buffer =
      std::exchange(emitter.first_private_buffer, static_cast<ir::BufferId>(emitter.program.buffers.size()));
  Branch body = nested(clause.at, clause.body, [&] { bind_index(name, agents.index); });
  agents.body = std::move(body.block);
  emitter.first_private_buffer = outer_buffer;
  scopes_.set_first_private(outer_scope);
  activation_.exits = outer_exits;
  parallel_line_ = outer_line;
  emitter.emit(std::move(agents));
  folding_.place_in_sides(body.folded, {}, emitter.current_block().back());
}

void Lowering::require_agent_may_assign(const Node& name, const Variable& variable) const {
  if (is_explicit() || !scopes_.is_shared(name.text)) return;
  if (variable.hold == Variable::Hold::kPinned || has_dimensions(variable.value)) return;
  fail(name.at,
       "'{}' is set outside the 'parallel' on line {}, so its agents can only read it; use another name, or "
       "share an element of a tensor",
       name.text, parallel_line_);
}

bool Lowering::calls_function(const Node& node) const {
  return (node.kind == Node::Kind::kCall && functions_.contains(node.text)) ||
         std::ranges::any_of(node.parts, [&](const Node& part) { return calls_function(part); });
}

}  // namespace flowverify::fv
