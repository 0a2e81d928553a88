// Assignments and declarations.

#include <algorithm>
#include <bit>
#include <cmath>

#include "frontend/fv/lower/application.h"
#include "frontend/fv/lower/lowering.h"
#include "frontend/fv/lower/operators.h"
#include "frontend/fv/lower/scalars.h"
#include "frontend/fv/lower/views.h"

namespace flowverify::fv {

bool Lowering::clauses(const Clauses& list) {
  for (size_t i = 0; i < list.size(); ++i) {
    const bool is_spin = i + 1 < list.size() && is_first_read_of_spin(list[i], list[i + 1]);
    if (is_spin) note_line(list[i], {list[i].at.file, list[i].at.line});
    if (is_spin) ++i;
    if (!clause(list[i], is_spin)) return false;
  }
  return true;
}

void Lowering::note_line(const Clause& clause, ir::Location where) {
  const size_t mark = folding_.mark();
  folding_.add_line(clause, where);
  folding_.place_at_end(mark, emitter.current_block());
}

bool Lowering::clause(const Clause& clause, bool is_spin) {
  Emitter::Context outer = std::exchange(emitter.context, activation_.context);
  emitter.context.where = {.file = clause.at.file, .line = clause.at.line, .caller = activation_.caller};
  emitter.context.serial = emitter.new_serial();
  emitter.context.where.offset = clause.at.offset;
  note_line(clause, emitter.context.where);
  const auto calls = [&](const Node& part) { return calls_function(part); };
  const bool outer_calls = std::exchange(clause_calls_, std::ranges::any_of(clause.parts, calls));
  const bool falls_through = located(clause.at, [&] {
    std::vector<ir::TokenId> after = emitter.context.after;
    for (const Node& node : clause.after) add_tokens(node, after);
    emitter.context.after = std::move(after);
    for (const Node& node : clause.gives) emitter.context.gives.push_back(explicit_token(node).id);
    if (is_spin) spin(clause);
    return is_spin || dispatch(clause);
  });
  emitter.context = std::move(outer);
  clause_calls_ = outer_calls;
  return falls_through;
}

bool Lowering::dispatch(const Clause& clause) {
  switch (clause.kind) {
    case Clause::Kind::kEvaluate: {
      const Node& node = clause.parts[0];
      discarded_ = node.kind == Node::Kind::kAsync ? node.parts.data() : &node;
      const bool acts = discarded_->kind == Node::Kind::kCall &&
                        (discarded_->text == "get" || functions_.contains(discarded_->text));
      const Value result = value(node);
      if (!acts && !result.as<Token>() && !result.as<Nothing>()) {
        refuse("this gives {}, which is not assigned to anything", describe(emitter, result));
      }
      break;
    }
    case Clause::Kind::kAssign: assign(clause.parts[0], clause.parts[1]); break;
    case Clause::Kind::kUpdate: update(clause); break;
    case Clause::Kind::kDeclare: is_explicit() ? explicit_declare(clause) : declare(clause); break;
    case Clause::Kind::kWindow:
    case Clause::Kind::kCounter: declare_shared(clause); break;
    case Clause::Kind::kAlias: explicit_alias(clause); break;
    case Clause::Kind::kCall: explicit_call(clause); break;
    case Clause::Kind::kAssert: assertion(clause); break;
    case Clause::Kind::kIf: return branch(clause);
    case Clause::Kind::kFor: counted_loop(clause); break;
    case Clause::Kind::kParallel: parallel(clause); break;
    case Clause::Kind::kWhile: while_loop(clause); break;
    case Clause::Kind::kBreak:
    case Clause::Kind::kContinue:
    case Clause::Kind::kReturn: jump(clause); return false;
  }
  return true;
}

void Lowering::add_tokens(const Node& node, std::vector<ir::TokenId>& tokens) {
  if (node.kind == Node::Kind::kList) {
    for (const Node& part : node.parts) add_tokens(part, tokens);
    return;
  }
  const Value result = value(node);
  const auto* tensor = result.as<Box>();
  if (const auto* token = result.as<Token>()) {
    tokens.push_back(token->id);
  } else if (tensor && emitter.is_local(*tensor) && !is_explicit()) {
    tokens.push_back(emitter.token_of(tensor->region.buffer));
  } else if (!may_stand_for_token(emitter, result)) {
    fail(node.at, "expected a token or a local tensor, but this is {}", describe(emitter, result));
  }
}

Token Lowering::effect(const Node& call, ir::Action action) {
  const Token token{emitter.dataflow() && &call != discarded_ ? emitter.new_token() : ir::kNone};
  emitter.rebind(token.id, {});
  emitter.context.gives.push_back(token.id);
  emitter.emit(std::move(action));
  emitter.context.gives.pop_back();
  return token;
}

void Lowering::require_writable(const Box& box) {
  if (is_explicit()) return;
  if (box.reshaped) refuse("a reshaped tensor cannot be written to");
  // Arguments are the first buffers.
  const auto& arguments = emitter.program.arguments;
  if (box.region.buffer >= std::ssize(arguments)) return;
  const ir::Argument& argument = arguments[box.region.buffer];
  if (argument.role == ir::Argument::Role::kIn) {
    refuse("'{}' is an input; declare it 'inout' to change it", argument.name);
  }
  written_[box.region.buffer] = true;
}

Box Lowering::target(const Node& node) {
  const Node* root = &node;
  for (; root->kind == Node::Kind::kSubscript; root = root->parts.data()) {
    for (const Node& part : root->parts) {
      if (part.is_name("None") || part.is_name("newaxis"))
        fail(part.at, "a destination cannot have a new axis");
    }
  }
  if (root->kind != Node::Kind::kName && !(is_explicit() && root->text == "view")) {
    fail(node.at, "a destination is a tensor's name, or a slice of one");
  }
  const ir::BufferId named = box(*root).region.buffer;
  Box result = box(node);
  if (result.region.buffer != named) {
    fail(node.at,
         "a tensor of indices can pick a destination only as the last subscript in 'y[indices] = v'; use a "
         "loop, index_put or index_add");
  }
  located(node.at, [&] { require_writable(result); });
  return result;
}

Lowering::Target Lowering::assignment_target(const Node& node) {
  if (!node.has_plain_index()) return {target(node)};
  const Box whole = target(node.parts[0]);
  const Value position = value(node.parts[1]);
  if (position.as<List>() || has_dimensions(position)) return {whole, position};
  const Index row{.begin = located(node.parts[1].at, [&] { return as_scalar(emitter, position).expr; })};
  return {located(node.at, [&] { return subscript(emitter, whole, {row}); })};
}

void Lowering::write(const Target& to, const Value& source) {
  if (!to.rows) return store(emitter, to.box, source);
  const Destination destination{to.box, true};
  store(emitter, to.box,
        apply(emitter, application_of("index_put", {to.box, source, *to.rows}), &destination));
}

Variable* Lowering::assignable(const Node& name) {
  Variable* variable = scopes_.find(name.text);
  if (variable && variable->hold == Variable::Hold::kFixed)
    fail(name.at, "'{}' cannot be assigned", name.text);
  return variable;
}

void Lowering::assign(const Node& target, const Node& source) {
  const bool several = target.kind == Node::Kind::kList && !target.parts.empty();
  if ((several ? target.parts[0] : target).kind == Node::Kind::kToken) return explicit_rebind(target, source);
  if (several) return assign_value(target, value(source));
  const Variable* variable = target.kind == Node::Kind::kName ? assignable(target) : nullptr;
  if (target.kind != Node::Kind::kName || (variable && variable->hold == Variable::Hold::kPinned)) {
    const Target to = assignment_target(target);
    require_data(emitter, to.box);
    const Destination destination{to.box, true};
    return write(to, value(source, to.rows ? nullptr : &destination));
  }
  std::optional<Destination> storage;
  if (variable && variable->hold == Variable::Hold::kOwned && variable->value.as<Box>() &&
      !emitter.dataflow()) {
    storage = {*variable->value.as<Box>()};
  }
  assign_value(target, value(source, storage ? &*storage : nullptr));
}

void Lowering::assign_value(const Node& target, Value result) {
  if (target.kind == Node::Kind::kList) {
    const auto* list = result.as<List>();
    if (!list || list->items.size() != target.parts.size()) {
      refuse("cannot assign {} to {} names", describe(emitter, result), target.parts.size());
    }
    // All are read before any is written, so that `a, b = b, a` swaps.
    Value copies = hold(emitter, "", result).value;
    set_source(copies, Box::Source::kFresh);
    for (size_t i = 0; i < target.parts.size(); ++i)
      assign_value(target.parts[i], copies.as<List>()->items[i]);
    return;
  }

  Variable* variable = target.kind == Node::Kind::kName ? assignable(target) : nullptr;
  if (target.kind != Node::Kind::kName || (variable && variable->hold == Variable::Hold::kPinned)) {
    return write(assignment_target(target), result);
  }
  if (variable) require_agent_may_assign(target, *variable);
  if (variable) forget_views(variable->value);
  if (is_explicit()) return explicit_assign(target, as_scalar(emitter, result).expr);
  const auto declared = variable ? variable->declared : std::nullopt;
  if (declared) result = convert(emitter, result, *declared);
  if (variable && !scopes_.is_innermost(target.text))
    return overwrite(emitter, target.text, *variable, result);

  // A tensor keeps its storage while it keeps its type, which matters to async transfers.
  const Box* old = variable && variable->hold == Variable::Hold::kOwned ? variable->value.as<Box>() : nullptr;
  const Box* next = result.as<Box>();
  if (old && next && !emitter.dataflow() && old->type == next->type && old->shape == next->shape) {
    store(emitter, *old, result);
    std::get<Box>(variable->value).weak = next->weak;
    return;
  }
  Variable held = hold(emitter, target.text, result);
  held.declared = declared;
  scopes_.bind(target.text, std::move(held));
}

void Lowering::update(const Clause& clause) {
  const Node& place = clause.parts[0];
  const Value old = place.kind == Node::Kind::kName ? value(place) : target(place);
  const Variable* variable = place.kind == Node::Kind::kName ? assignable(place) : nullptr;
  if (place.kind == Node::Kind::kName && !variable) fail(place.at, "'{}' is no variable", place.text);
  if (variable) require_agent_may_assign(place, *variable);
  const Value operand = value(clause.parts[1]);
  if (old.as<Token>() && operand.as<Token>() && clause.text == "+") {
    return emitter.rebind(old.as<Token>()->id, {old.as<Token>()->id, operand.as<Token>()->id});
  }
  if (old.as<Token>() && may_stand_for_token(emitter, operand) && clause.text == "+") return;
  const auto* tensor = old.as<Box>();
  if (variable && variable->hold != Variable::Hold::kPinned && (!tensor || tensor->shape.empty())) {
    return assign_value(place, binary_operator(emitter, clause.text, old, operand));
  }
  require_writable(*tensor);
  const Destination destination{*tensor, true};
  store(emitter, *tensor, binary_operator(emitter, clause.text, old, operand, &destination));
}

void Lowering::declare(const Clause& clause) {
  const Node& name = clause.parts[0];
  const Node& source = clause.parts[2];
  if (assignable(name)) fail(name.at, "'{}' is already defined", name.text);
  const TypeName declared = type(clause.parts[1]);
  Value first;
  if (declared.shape || !source.given()) {
    const Destination storage{temporary(emitter, declared.type, sized(declared)), true};
    if (source.given()) store(emitter, storage.box, value(source, &storage));
    first = storage.box;
  } else {
    first = convert(emitter, value(source), declared.type);
  }
  Variable held = hold(emitter, name.text, first);
  held.declared = declared.type;
  scopes_.bind(name.text, std::move(held));
}

// A float is rounded like any other number. A constant that would become another value is refused.
ir::Fill Lowering::first_value(const Node& node, DType type) {
  const double given = number(node, "a window's first value");
  if (given == 0 && !std::signbit(given)) return ir::kZeroFill;
  uint64_t bits = 0;
  auto* element = reinterpret_cast<std::byte*>(&bits);
  const Value constant = value(node);
  const auto* whole = constant.as<Scalar>();
  if (whole && !is_float(type)) {
    store_int(element, type, *emitter.known(whole->expr));  // a double could not hold every i64
  } else {
    store_double(element, type, given);
  }
  const double held = load_double(element, type);
  const bool rounds = is_float(type) && std::isfinite(given) && std::isfinite(held) && held != 0 &&
                      (std::abs(given) <= largest_value(type) || bits_of(type) > 4);
  if (!rounds && held != given && !(std::isnan(held) && std::isnan(given)))
    fail(node.at, "{} cannot hold {}", name_of(type), given);
  return bits;
}

int32_t Lowering::atomic_unit(const Node& node, DType type) {
  constexpr int64_t kLargestUnit = 128;
  return located(node.at, [&] {
    require_sequential("'atomic'");
    const int64_t bytes = as_constant(emitter, value(node), "the size of an atomic unit");
    const auto element = static_cast<int64_t>(size_of(type));
    if (bytes < element || bytes > kLargestUnit || !std::has_single_bit(static_cast<uint64_t>(bytes))) {
      refuse("an atomic unit of {} has a power of two from {} to {} bytes, not {}", name_of(type), element,
             kLargestUnit, bytes);
    }
    return static_cast<int32_t>(bytes);
  });
}

void Lowering::declare_shared(const Clause& clause) {
  if (in_reference_) refuse("a reference has no windows or counters; it uses collectives such as all_gather");
  const bool counters = clause.kind == Clause::Kind::kCounter;
  require_outside_parallel(counters ? "the declaration of a counter" : "the declaration of a window");
  const bool indexed = clause.parts[0].kind == Node::Kind::kSubscript;
  const Node& name = indexed ? clause.parts[0].parts[0] : clause.parts[0];
  if (name.kind != Node::Kind::kName) fail(name.at, "expected 'counter name' or 'counter name[size]'");
  if (assignable(name) && !is_explicit()) fail(name.at, "'{}' is already defined", name.text);

  const TypeName declared = counters ? TypeName{DType::kI64} : type(clause.parts[1]);
  Shape sizes = sized(declared);
  for (size_t i = 1; i < clause.parts[0].parts.size(); ++i)
    sizes.push_back(integer(clause.parts[0].parts[i]));
  for (const ir::ExprId size : sizes) as_constant(emitter, Scalar{size}, "a size that all ranks share");
  require_fits(emitter, declared.type, sizes);
  const ir::Fill fill =
      counters || !clause.parts[2].given() ? std::nullopt : first_value(clause.parts[2], declared.type);

  ir::Buffer buffer{std::string(name.text),
                    counters ? ir::Buffer::Kind::kCounters : ir::Buffer::Kind::kWindow, declared.type,
                    group(clause.parts.back())};
  if (!counters && clause.parts[3].given()) buffer.atomic_bytes = atomic_unit(clause.parts[3], declared.type);
  ir::BufferId id = ir::kNone;
  if (is_explicit()) {
    id = explicit_buffer(name.text, std::move(buffer), sizes.size());
  } else {
    id = emitter.add_buffer(std::move(buffer), false);
    scopes_.bind(name.text, {whole_box(emitter, id, sizes), Variable::Hold::kPinned});
  }
  emitter.emit(ir::Declare{id, sizes, fill});
}

}  // namespace flowverify::fv
