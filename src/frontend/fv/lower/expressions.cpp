#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <numbers>

#include "base/suggest.h"
#include "frontend/fv/lower/application.h"
#include "frontend/fv/lower/built_in_call.h"
#include "frontend/fv/lower/lowering.h"
#include "frontend/fv/lower/operators.h"
#include "frontend/fv/lower/scalars.h"

namespace flowverify::fv {
namespace {

struct NamedReal {
  std::string_view name;
  double value;
};

constexpr auto kNamedReals = std::to_array<NamedReal>({{"inf", std::numeric_limits<double>::infinity()},
                                                       {"nan", std::numeric_limits<double>::quiet_NaN()},
                                                       {"pi", std::numbers::pi}});

// The built-in functions that can be called without brackets.
constexpr auto kBareCalls =
    std::to_array<std::string_view>({"fence", "memory_fence", "quiet", "barrier", "sync"});

template <class T, class... Base>
T parse_literal(const Node& node, size_t skip, Base... base) {
  std::string digits(node.text.substr(skip));
  std::erase(digits, '_');
  T result{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), result, base...);
  if (error == std::errc::result_out_of_range) refuse("{} does not fit in 64 bits", node.text);
  if (error != std::errc() || end != digits.data() + digits.size()) refuse("'{}' is not a number", node.text);
  return result;
}

// One number for each rank of the job, as an expression of the rank.
ir::ExprId by_rank(Emitter& emitter, std::span<const int64_t> values, int64_t first = 0) {
  if (std::equal(values.begin() + 1, values.end(), values.begin())) return emitter.constant(values[0]);
  const int64_t half = std::ssize(values) / 2;
  const ir::ExprId in_first_half = emitter.binary(
      ir::ExprKind::kLess, emitter.make({.kind = ir::ExprKind::kRank}), emitter.constant(first + half));
  const ir::ExprId low = by_rank(emitter, values.first(half), first);
  return emitter.select(in_first_half, low, by_rank(emitter, values.subspan(half), first + half));
}

}  // namespace

Value group_member(Emitter& emitter, int32_t id, std::string_view member) {
  const ir::Group& group = emitter.program.groups[id];
  if (member == "rank") return Scalar{emitter.make({.kind = ir::ExprKind::kRank, .value = id})};
  if (member == "parts") return Scalar{emitter.constant(std::ssize(group.parts))};
  if (member != "ranks" && member != "size" && member != "part") {
    refuse("a group has .rank, .ranks, .part and .parts, but no .{}", member);
  }
  std::vector<int64_t> values(emitter.program.ranks);
  for (int64_t part = 0; part < std::ssize(group.parts); ++part) {
    for (const int32_t rank : group.parts[part])
      values[rank] = member == "part" ? part : std::ssize(group.parts[part]);
  }
  return Scalar{by_rank(emitter, values)};
}

Value Lowering::value(const Node& node, const Destination* destination) {
  return located(node.at, [&] {
    Value result = evaluate(node, destination);
    if (auto* scalar = std::get_if<Scalar>(&result);
        scalar && clause_calls_ && in_parallel() && emitter.loads_element(scalar->expr))
      scalar->expr = hold(emitter, "loaded", result).value.as<Scalar>()->expr;
    if (auto* box = std::get_if<Box>(&result); box && clause_calls_ && !box->region.frame.empty()) {
      const Box copy = copy_of(emitter, *box);
      box->region = copy.region;
      box->shape = copy.shape;
      box->whole = copy.whole;
    }
    return result;
  });
}

Value Lowering::evaluate(const Node& node, const Destination* destination) {
  switch (node.kind) {
    case Node::Kind::kInteger: {
      const bool hex = node.text.starts_with("0x") || node.text.starts_with("0X");
      return Scalar{emitter.constant(parse_literal<int64_t>(node, hex ? 2 : 0, hex ? 16 : 10))};
    }
    case Node::Kind::kReal: return Real{parse_literal<double>(node, 0)};
    case Node::Kind::kName: return named(node, destination);
    case Node::Kind::kToken: return explicit_token(node);
    case Node::Kind::kUnary: return unary_operator(emitter, node.text, value(node.parts[0]), destination);
    case Node::Kind::kBinary: return binary(node, destination);
    case Node::Kind::kConditional:
      return choose(
          node.at, truth(node.parts[0]), [&] { return value(node.parts[1]); },
          [&] { return value(node.parts[2]); });
    case Node::Kind::kCall: return call(node, false, destination);
    case Node::Kind::kAsync: {
      const Node& inner = node.parts[0];
      if (inner.kind != Node::Kind::kCall || (inner.text != "put" && inner.text != "get")) {
        refuse("only a put or a get can be async");
      }
      return call(inner, true, destination);
    }
    case Node::Kind::kSubscript: return subscripted(node);
    case Node::Kind::kMember: return member(node, destination);
    case Node::Kind::kList: {
      List list;
      // Only what comes before the last part that synchronises has to be read at once.
      const auto last = std::find_if(node.parts.rbegin(), node.parts.rend(),
                                     [&](const Node& part) { return synchronises(part); });
      for (const Node& part : node.parts)
        list.add(last != node.parts.rend() && &part < &*last ? read_now(value(part)) : value(part));
      return list;
    }
    case Node::Kind::kKeyword: refuse("'{} =' does not belong here", node.text);
    case Node::Kind::kAt: refuse("'@' does not belong here");
    case Node::Kind::kSlice: refuse("a slice does not belong here");
    default: refuse("'{}' does not belong here", node.text);
  }
}

Value Lowering::named(const Node& node, const Destination* destination) {
  if (const Variable* variable = scopes_.find(node.text)) return variable->value;
  if (const auto element = dtype_named(node.text)) return TypeName{*element};
  if (node.text == "true" || node.text == "True") return Scalar{emitter.constant(1), DType::kBool};
  if (node.text == "false" || node.text == "False") return Scalar{emitter.constant(0), DType::kBool};
  if (node.text == "None") return Nothing{};
  if (std::ranges::find(kBareCalls, node.text) != kBareCalls.end()) return call(node, false, destination);
  for (const NamedReal& real : kNamedReals) {
    if (real.name == node.text) return Real{real.value};
  }
  unknown_name(node);
}

void Lowering::unknown_name(const Node& node) {
  if (const auto found = activation_.expired.find(node.text); found != activation_.expired.end()) {
    refuse("'{}' is set only in the block on line {}; set it before that, or alike on every branch",
           node.text, found->second.line);
  }
  std::vector<std::string_view> known = scopes_.names();
  known.insert(known.end(), kBareCalls.begin(), kBareCalls.end());
  for (const DType element : all_dtypes()) known.push_back(name_of(element));
  const std::string hint = did_you_mean(node.text, known);
  if (hint.empty() && (activation_.inlined || in_reference_)) {
    refuse("unknown name '{}'; {} sees only its arguments and the file's parameters", node.text,
           activation_.inlined ? "a function" : "the reference");
  }
  refuse("unknown name '{}'{}", node.text, hint);
}

// Whether the expression itself has a wait, a poll or an atomic, after which memory may hold other values.
bool Lowering::synchronises(const Node& node) const {
  if (emitter.dataflow()) return false;
  const bool is_built_in = node.kind == Node::Kind::kCall && !functions_.contains(node.text);
  if (is_built_in &&
      (is_atomic_name(node.text) || node.text == "wait" || node.text == "wait_any" || node.text == "poll"))
    return true;
  return std::ranges::any_of(node.parts, [&](const Node& part) { return synchronises(part); });
}

// An operand is usually read by the statement that uses it. In `w[0] + wait(c >= 1)` that would be after the
// wait, and would hide the race that the source has.
Value Lowering::read_now(const Value& operand) {
  const auto* scalar = operand.as<Scalar>();
  const auto* box = operand.as<Box>();
  if (is_scalar(emitter, operand) && (box || emitter.loads_element(scalar->expr)))
    return hold(emitter, "loaded", as_scalar(emitter, operand)).value;
  if (!box || box->source == Box::Source::kFresh ||
      emitter.buffer_of(*box).kind == ir::Buffer::Kind::kCounters)
    return operand;
  return copy_of(emitter, operand);
}

Value Lowering::binary(const Node& node, const Destination* destination) {
  const bool is_and = node.text == "and" || node.text == "&&";
  const bool is_logical = is_and || node.text == "or" || node.text == "||";
  const Value left = synchronises(node.parts[1]) ? read_now(value(node.parts[0])) : value(node.parts[0]);
  if (!is_logical || !is_scalar(emitter, left)) {
    const std::string_view symbol = !is_logical ? node.text : is_and ? "and" : "or";
    return binary_operator(emitter, symbol, left, value(node.parts[1]), destination);
  }
  const auto right = [&]() -> Value { return Scalar{truth(node.parts[1]), DType::kBool}; };
  const auto decided = [&]() -> Value { return Scalar{emitter.constant(is_and ? 0 : 1), DType::kBool}; };
  const ir::ExprId condition = as_truth(emitter, left);
  return is_and ? choose(node.at, condition, right, decided) : choose(node.at, condition, decided, right);
}

Value Lowering::member(const Node& node, const Destination* destination) {
  const Value object = value(node.parts[0]);
  if (const auto* name = object.as<GroupName>()) return group_member(emitter, name->id, node.text);
  const Box tensor = object.as<Box>() ? *object.as<Box>() : as_box(emitter, object);
  if (node.text == "T") return apply(emitter, application_of("transpose", {tensor}), destination);
  if (node.text == "dtype") return TypeName{tensor.type};
  if (node.text == "ndim") return Scalar{emitter.constant(std::ssize(tensor.shape))};
  List sizes;
  ir::ExprId count = emitter.constant(1);
  for (const ir::ExprId size : valid_sizes(emitter, tensor.shape)) {
    sizes.add(Scalar{size});
    count = emitter.binary(ir::ExprKind::kMul, count, size);
  }
  if (node.text == "shape") return sizes;
  if (node.text == "size") return Scalar{count};
  refuse("a tensor has .T, .shape, .size, .ndim and .dtype, but no .{}", node.text);
}

Index Lowering::index(const Node& node) {
  if (node.kind == Node::Kind::kEllipsis) return {.kind = Index::Kind::kEllipsis};
  if (node.is_name("None") || node.is_name("newaxis")) return {.kind = Index::Kind::kNewAxis};
  // Only a constant with a written minus sign counts from the end, so that `w[rank - 1]` is caught on rank 0.
  const auto from_end = [&](const Node& bound, ir::ExprId expr) {
    return bound.is_negated() && emitter.known(expr).value_or(0) < 0 && !is_explicit();
  };
  if (node.kind != Node::Kind::kSlice) {
    const ir::ExprId position = integer(node);
    return {.begin = position, .begin_from_end = from_end(node, position)};
  }
  const auto bound = [&](int part) {
    return node.parts[part].given() ? integer(node.parts[part]) : ir::kNone;
  };
  Index range{Index::Kind::kRange, bound(0), bound(1), bound(2)};
  range.begin_from_end = from_end(node.parts[0], range.begin);
  range.end_from_end = from_end(node.parts[1], range.end);
  return range;
}

Value Lowering::subscripted(const Node& node) {
  // Unlike `value`, this leaves a reshaped tensor in place, so that only the slice is read.
  const Value object = located(node.parts[0].at, [&] { return evaluate(node.parts[0], nullptr); });
  const auto parts = std::span(node.parts).subspan(1);
  if (const auto* name = object.as<TypeName>(); name && !name->shape) {
    Shape sizes;
    for (const Node& part : parts)
      sizes.push_back(part.kind == Node::Kind::kUnknown ? ir::kNone : integer(part));
    return TypeName{name->type, sizes};
  }
  if (!object.as<Box>() && !object.as<List>()) refuse("{} cannot be indexed", describe(emitter, object));

  std::vector<Index> indices;
  if (node.has_plain_index()) {
    const Value position = value(parts[0]);
    if (position.as<List>() || has_dimensions(position)) {
      Application take = application_of("take", {object, position});
      take.attributes[0] = 0;
      return apply(emitter, std::move(take));
    }
    indices.push_back({.begin = located(parts[0].at, [&] { return as_scalar(emitter, position).expr; })});
  } else {
    for (const Node& part : parts) indices.push_back(index(part));
  }

  const auto* list = object.as<List>();
  if (list && indices.size() == 1 && indices[0].kind == Index::Kind::kOne &&
      emitter.known(indices[0].begin)) {
    const int64_t size = std::ssize(list->items);
    const int64_t position = *emitter.known(indices[0].begin) + (indices[0].begin_from_end ? size : 0);
    if (position < 0 || position >= size) refuse("a list of {} has no item {}", size, position);
    return list->items[position];
  }
  return subscript(emitter, list ? as_box(emitter, object) : *object.as<Box>(), std::move(indices));
}

Value Lowering::call(const Node& node, bool async, const Destination* destination) {
  if (const auto own = functions_.find(node.text); own != functions_.end() && !async) {
    return inline_call(node, *own->second);
  }
  Call call(*this, node, destination, async);
  const Variable* variable = scopes_.find(node.text);
  const TypeName* alias = variable ? variable->value.as<TypeName>() : nullptr;
  std::optional<Value> result;
  if (const auto element = alias ? alias->type : dtype_named(node.text)) {
    result = call_conversion(call, *element);
  } else {
    result = call_built_in(call);
  }
  if (result) {
    call.finish();
    return std::move(*result);
  }
  std::vector<std::string_view> known = built_in_names();
  for (const auto& entry : functions_) known.push_back(entry.first);
  refuse("unknown function '{}'{}", node.text, did_you_mean(node.text, known));
}

ir::ExprId Lowering::integer(const Node& node) {
  return located(node.at, [&] { return as_scalar(emitter, value(node)).expr; });
}

ir::ExprId Lowering::truth(const Node& node) {
  return located(node.at, [&] { return as_truth(emitter, value(node)); });
}

double Lowering::number(const Node& node, std::string_view what) {
  const Value result = value(node);
  const auto known = constant_number(emitter, result);
  if (!known) fail(node.at, "{} must be a constant, but this is {}", what, describe(emitter, result));
  return *known;
}

Shape Lowering::shape(const Node& node) {
  return located(node.at, [&] { return as_shape(emitter, value(node)); });
}

TypeName Lowering::type(const Node& node) {
  const Value result = value(node);
  if (!result.as<TypeName>()) {
    fail(node.at, "expected a type such as f32[8, 64], but this is {}", describe(emitter, result));
  }
  return *result.as<TypeName>();
}

int32_t Lowering::group(const Node& node) {
  if (!node.given()) return 0;
  const Value result = value(node);
  if (!result.as<GroupName>()) fail(node.at, "expected a group, but this is {}", describe(emitter, result));
  return result.as<GroupName>()->id;
}

Box Lowering::box(const Node& node) {
  const Value result = value(node);
  if (!result.as<Box>()) {
    fail(node.at, "expected a tensor, window or counter, but this is {}", describe(emitter, result));
  }
  return *result.as<Box>();
}

}  // namespace flowverify::fv
