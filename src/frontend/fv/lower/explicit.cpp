// The form that `print` writes, in which one statement is one ir::Statement. Variables belong to the whole
// kernel, sizes are left to the run, and nothing depends on anything but what `after` and `gives` say.

#include <algorithm>

#include "frontend/fv/lower/lowering.h"
#include "frontend/fv/lower/scalars.h"

namespace flowverify::fv {

ir::BufferId Lowering::explicit_buffer(std::string_view name, ir::Buffer buffer, size_t dimensions) {
  ir::BufferId id = ir::kNone;
  if (const Variable* variable = scopes_.find(name)) {
    const auto* old = variable->value.as<Box>();
    const ir::Buffer* same = old ? &emitter.buffer_of(*old) : nullptr;
    if (!same || same->kind != buffer.kind || same->type != buffer.type || same->group != buffer.group ||
        same->atomic_bytes != buffer.atomic_bytes) {
      refuse("'{}' is already {}", name, describe(emitter, variable->value));
    }
    id = old->region.buffer;
  } else {
    id = emitter.add_buffer(std::move(buffer), false);
  }
  scopes_.bind_for_function(name,
                            {whole_box(emitter, id, Shape(dimensions, ir::kNone)), Variable::Hold::kPinned});
  return id;
}

ir::ScalarId Lowering::explicit_scalar(const Node& name) {
  if (const Variable* variable = assignable(name)) {
    if (variable->hold != Variable::Hold::kOwned || !variable->value.as<Scalar>()) {
      fail(name.at, "'{}' is no scalar variable", name.text);
    }
    return static_cast<ir::ScalarId>(emitter.program.exprs[variable->value.as<Scalar>()->expr].value);
  }
  const ir::ScalarId id = emitter.new_scalar(name.text);
  const Scalar scalar{emitter.make({.kind = ir::ExprKind::kScalar, .value = id})};
  scopes_.bind_for_function(name.text, {scalar, Variable::Hold::kOwned});
  return id;
}

// `v = load(c)` is one statement, so a new variable takes over the scalar that the atomic sets.
void Lowering::explicit_assign(const Node& name, ir::ExprId expr) {
  if (scopes_.find(name.text) || !emitter.is_result(expr))
    return emitter.emit(ir::Assign{explicit_scalar(name), expr});
  emitter.name_result(expr, name.text);
  emitter.forget_result(expr);
  scopes_.bind_for_function(name.text, {Scalar{expr}, Variable::Hold::kOwned});
}

Token Lowering::explicit_token(const Node& node) {
  if (!is_explicit())
    fail(node.at, "'gives' and '$' are for kernels marked 'explicit'; write 't = put(...)'");
  if (node.kind != Node::Kind::kToken) fail(node.at, "expected a token such as $1");
  const auto [entry, added] = explicit_tokens_.try_emplace(node.text);
  if (added) entry->second = emitter.new_token();
  return {entry->second};
}

void Lowering::explicit_rebind(const Node& target, const Node& source) {
  std::vector<ir::TokenId> from;
  add_tokens(source, from);
  add_tokens(target, emitter.context.gives);
  emitter.context.after = std::move(from);
  emitter.emit(ir::Rebind{});
}

void Lowering::explicit_declare(const Clause& clause) {
  const Node& name = clause.parts[0];
  const Node& source = clause.parts[2];
  const TypeName declared = type(clause.parts[1]);
  const Shape sizes = declared.shape.value_or(Shape{});
  require_fits(emitter, declared.type, sizes);
  ir::Declare declare{.buffer = explicit_buffer(
                          name.text, {.name = std::string(name.text), .type = declared.type}, sizes.size())};
  if (std::find(sizes.begin(), sizes.end(), ir::kNone) == sizes.end()) declare.shape = sizes;
  if (declare.shape && source.kind == Node::Kind::kInteger && source.text == "0")
    declare.fill = ir::kZeroFill;
  emitter.emit(declare);
  if (source.given() && !declare.fill) assign(name, source);
}

void Lowering::explicit_alias(const Clause& clause) {
  if (!is_explicit()) refuse("'alias' is for kernels marked 'explicit'");
  const Box from = box(clause.parts[1]);
  ir::Buffer buffer = emitter.buffer_of(from);
  buffer.name = clause.parts[0].text;
  emitter.emit(ir::Alias{explicit_buffer(clause.parts[0].text, std::move(buffer), from.shape.size()),
                         from.region.buffer});
}

void Lowering::explicit_call(const Clause& clause) {
  if (!is_explicit()) refuse("'call' is for kernels marked 'explicit'; write '{}(...)'", clause.text);
  if (clause.has_body) {
    const Exits exits = std::exchange(activation_.exits, {});
    ir::Body body{.name = std::string(clause.text), .block = nested(clause.at, clause.body).block};
    activation_.exits = exits;
    const ExplicitBody defined{emitter.new_body(std::move(body)), in_parallel()};
    if (!explicit_bodies_.try_emplace(clause.text, defined).second) {
      refuse("the body '{}' is defined twice", clause.text);
    }
  }
  const auto found = explicit_bodies_.find(clause.text);
  if (found == explicit_bodies_.end()) refuse("the first call of '{}' must give its body", clause.text);
  // What a body may hold was checked at its first call, and depends on whether agents run it.
  if (found->second.in_parallel != in_parallel())
    refuse("the body '{}' cannot be called both inside and outside a 'parallel'", clause.text);
  emitter.emit(found->second.call);
}

}  // namespace flowverify::fv
