// Transfers, signals, barriers and collectives.

#include <algorithm>
#include <array>

#include "frontend/fv/lower/built_in_call.h"
#include "frontend/fv/lower/scalars.h"
#include "frontend/fv/lower/sync_arguments.h"
#include "frontend/fv/lower/views.h"

namespace flowverify::fv {
namespace {

using BufferKind = ir::Buffer::Kind;

const Node& address(Call& call, std::string_view form) {
  const Node* node = call.next("");
  if (!node || node->kind != Node::Kind::kAt) fail(node ? node->at : call.node.at, "expected {}", form);
  return *node;
}

// Sizes of 1 do not count, and a size that only a run can tell may be 1.
bool may_match(const Dims& a, const Dims& b, int i = 0, int j = 0) {
  const auto skips = [](const Dims& sizes, int axis) {
    return axis < sizes.size() && (sizes[axis] == 1 || sizes[axis] == ir::kUnknownSize);
  };
  if (i == a.size() && j == b.size()) return true;
  if (i < a.size() && j < b.size() && (a[i] == b[j] || std::min(a[i], b[j]) == ir::kUnknownSize) &&
      may_match(a, b, i + 1, j + 1)) {
    return true;
  }
  return (skips(a, i) && may_match(a, b, i + 1, j)) || (skips(b, j) && may_match(a, b, i, j + 1));
}

void require_match(const Call& call, const Box& local, const Box& remote) {
  const Emitter& emitter = call.emitter;
  require_data(emitter, local);
  if (local.type == remote.type &&
      may_match(known_sizes(emitter, local.shape), known_sizes(emitter, remote.shape))) {
    return;
  }
  refuse("{} needs one {} on both sides, but has {} here and {} in the window '{}'", call.node.text,
         local.type == remote.type ? "shape" : "element type", describe(emitter, local.type, local.shape),
         describe(emitter, remote.type, remote.shape), emitter.buffer_of(remote).name);
}

Box put_source(Call& call, const Value& source, const Box& remote) {
  Emitter& emitter = call.emitter;
  const auto* box = source.as<Box>();
  if (!box || box->weak) {
    Box filled = temporary(emitter, remote.type, valid_sizes(emitter, remote.shape));
    store(emitter, filled, source);
    return filled;
  }
  if (is_scalar(emitter, source) && box->type != remote.type && is_integer(remote.type)) {
    return put_source(call, as_scalar(emitter, source), remote);
  }
  // The buffer of an async transfer can race, so it is only ever used in one shape.
  return call.async && !box->region.frame.empty() ? copy_of(emitter, source) : *box;
}

// The elements that an async put of `source` reads on a device, if they are not those of `source` itself.
std::optional<ir::Region> viewed_by_put(Call& call, const Value& source) {
  if (!call.async) return std::nullopt;
  if (const Node* given = call.lowering.is_explicit() ? call.keyword("view_of") : nullptr) {
    const Box elements = call.lowering.box(*given);
    require_data(call.emitter, elements);
    return elements.region;
  }
  const auto* box = source.as<Box>();
  if (!box || !box->viewed) return std::nullopt;
  if (box->viewed->elements) return box->viewed->elements->region;
  if (!box->region.frame.empty())
    refuse("an async put cannot read a slice of a reshaped tensor in place; slice first, and then reshape");
  call.emitter.emit(ir::Fail{FindingKind::kUnsupported,
                             "the elements that this async put reads in flight cannot be told; slice before "
                             "a bitcast or reshape, and choose a tensor with an 'if' around the put"});
  return std::nullopt;
}

bool put_adds(Call& call) {
  if (const Node* mode = call.keyword("mode")) {
    if (mode->text != "add" && mode->text != "set") fail(mode->at, "'mode' must be add or set");
    return mode->text == "add";
  }
  return !call.flag("set") && call.flag("add");
}

Value lower_put(Call& call) {
  constexpr std::string_view kForm = "put(source, window @ peer)";
  const Node* first = call.next("");
  if (!first || first->kind == Node::Kind::kAt) refuse("expected {}", kForm);
  const Value source = call.lowering.value(*first);
  const Node& to = address(call, kForm);
  const Box remote = box_of_kind(call, to.parts[0], BufferKind::kWindow);
  if (to.parts[1].is_name("all")) fail(to.parts[1].at, "a put goes to one rank; loop over the peers");
  const Box local = put_source(call, source, remote);
  require_match(call, local, remote);
  const ir::ExprId peer = call.lowering.integer(to.parts[1]);
  const auto kind = put_adds(call) ? ir::Transfer::Kind::kPutAdd : ir::Transfer::Kind::kPut;
  const ir::ExprId queue = queue_argument(call);
  if (queue != ir::kNone && !call.async)
    refuse("only an async put can be 'on' a queue; this one has landed before its agent goes on");
  return call.lowering.effect(call.node, ir::Transfer{kind, local.region, remote.region, peer, call.async,
                                                      viewed_by_put(call, source), queue});
}

Value lower_get(Call& call) {
  // The destination may also come first, as in a put.
  const bool reversed = call.positional().size() == 2 && call.positional()[1]->kind == Node::Kind::kAt;
  const Node* to = reversed ? call.next("") : nullptr;
  const Node& from = address(call, "get(window @ peer) or get(window @ peer, destination)");
  if (!reversed) to = call.next("");
  const Box remote = box_of_kind(call, from.parts[0], BufferKind::kWindow);
  const ir::ExprId peer = call.lowering.integer(from.parts[1]);
  const Box local =
      to ? call.lowering.target(*to)
         : result_box(call.emitter, remote.type, valid_sizes(call.emitter, remote.shape), call.destination);
  require_match(call, local, remote);
  ir::Transfer transfer{ir::Transfer::Kind::kGet, local.region, remote.region, peer, call.async};
  if (to) return call.lowering.effect(call.node, std::move(transfer));
  call.emitter.emit(std::move(transfer));
  return local;
}

Value lower_clear(Call& call) {
  return call.lowering.effect(call.node, ir::Clear{call.lowering.target(call.need("what")).region});
}

Value lower_signal(Call& call) {
  const Node& to = address(call, "signal(counter @ peer, add 1)");
  ir::Signal signal{.counters = box_of_kind(call, to.parts[0], BufferKind::kCounters).region};
  if (!to.parts[1].is_name("all")) signal.peer = call.lowering.integer(to.parts[1]);
  const Node* amount = call.keyword("set");
  signal.set = amount != nullptr;
  if (!amount) amount = call.keyword("add");
  signal.ordering = LastWords(call).ordering(false, true);
  if (!amount && !call.positional().empty()) {
    fail(call.positional()[0]->at, "expected 'add' or 'set' and a value, as in signal(c @ peer, add 1)");
  }
  signal.value = amount ? call.lowering.integer(*amount) : call.emitter.constant(1);
  signal.queue = queue_argument(call);
  return call.lowering.effect(call.node, std::move(signal));
}

int32_t group_argument(Call& call) {
  const Node* group = call.next("group");
  return group ? call.lowering.group(*group) : 0;
}

Value lower_barrier(Call& call) {
  call.lowering.require_outside_parallel("a barrier, where whole ranks meet,");
  return call.lowering.effect(call.node, ir::Barrier{group_argument(call)});
}

Value lower_sync(Call& call) {
  call.lowering.require_agents_allowed("sync");
  if (!call.lowering.in_parallel()) refuse("'sync' is outside any 'parallel'; ranks meet at a 'barrier'");
  return call.lowering.effect(call.node, ir::Sync{});
}

Value lower_interlock(Call& call) {
  if (!call.lowering.is_explicit()) refuse("'interlock' is for kernels marked 'explicit'; use 'after'");
  const Box tensor = box_of_kind(call, call.need("tensor"), BufferKind::kLocal);
  call.emitter.emit(ir::Interlock{tensor.region.buffer, call.flag("parallel"), call.flag("only_writes")});
  return {};
}

template <bool kTakes>
Value lower_handover(Call& call) {
  if (!call.lowering.is_explicit())
    refuse("'{}' is for kernels marked 'explicit'; use 'after'", call.node.text);
  const Box tensor = box_of_kind(call, call.need("tensor"), BufferKind::kLocal);
  return call.lowering.effect(call.node, ir::Handover{tensor.region, kTakes});
}

Value lower_fence(Call& call) {
  if (call.emitter.dataflow())
    refuse("a fence orders nothing in dataflow order; say what follows what with 'after'");
  return call.lowering.effect(call.node, ir::Fence{});
}

Value lower_join(Call& call) {
  std::vector<ir::TokenId> after = call.emitter.context.after;
  while (const Node* token = call.next("")) call.lowering.add_tokens(*token, after);
  std::swap(after, call.emitter.context.after);
  const Token token = call.lowering.effect(call.node, ir::Join{});
  call.emitter.context.after = std::move(after);
  return token;
}

ir::OperationId fold_argument(Call& call) {
  constexpr auto kFolds = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"sum", "add"}, {"add", "add"}, {"max", "maximum"}, {"min", "minimum"}, {"prod", "multiply"}});
  const Node* node = call.next("op");
  for (const auto& [word, operation] : kFolds) {
    if (!node || node->text == word) return ir::operation_named(operation).value();
  }
  fail(node->at, "a reduction is sum, max, min or prod");
}

Box collective(Call& call, ir::Collective::Kind kind, const Value& source, const Destination* destination) {
  using enum ir::Collective::Kind;
  Emitter& emitter = call.emitter;
  if (!call.lowering.in_reference()) {
    refuse("{} is for the reference; a kernel uses put, get, signal and wait", call.node.text);
  }
  const Box input = as_box(emitter, source);
  const ir::OperationId fold = kind == kAllReduce || kind == kReduceScatter ? fold_argument(call) : ir::kNone;
  const int32_t group = group_argument(call);
  const ir::ExprId ranks = group_member(emitter, group, "ranks").as<Scalar>()->expr;

  Shape shape = valid_sizes(emitter, input.shape);
  const bool split = kind == kAllToAll || kind == kReduceScatter;
  if (split && (shape.empty() || (emitter.known(shape[0]) && emitter.known(ranks) && shape[0] != ranks))) {
    refuse("{} needs one slice for each of the {} ranks along the first axis, but this is {}", call.node.text,
           emitter.known(ranks).value_or(emitter.program.ranks), describe(emitter, input));
  }
  if (kind == kAllGather) shape.insert(shape.begin(), ranks);
  if (kind == kReduceScatter) shape.erase(shape.begin());
  Box output = result_box(emitter, input.type, shape, destination);
  output.weak = input.weak;
  emitter.emit(ir::Collective{kind, input.region, output.region, group, fold});
  return output;
}

template <ir::Collective::Kind kKind>
Value lower_collective(Call& call) {
  return collective(call, kKind, call.value("x"), call.destination);
}

Value lower_broadcast(Call& call) {
  const Value source = call.value("x");
  const ir::ExprId root = call.lowering.integer(call.need("root"));
  return subscript(call.emitter, collective(call, ir::Collective::Kind::kAllGather, source, nullptr),
                   {{.begin = root}});
}

constexpr auto kCommunication = std::to_array<BuiltIn>({
    {"put", lower_put},
    {"get", lower_get},
    {"clear", lower_clear},
    {"signal", lower_signal},
    {"fence", lower_fence},
    {"quiet", [](Call& call) -> Value { return call.lowering.effect(call.node, ir::Quiet{}); }},
    {"barrier", lower_barrier},
    {"sync", lower_sync},
    {"join", lower_join},
    {"interlock", lower_interlock},
    {"hand_over", lower_handover<false>},
    {"take_over", lower_handover<true>},
    {"all_gather", lower_collective<ir::Collective::Kind::kAllGather>},
    {"all_to_all", lower_collective<ir::Collective::Kind::kAllToAll>},
    {"all_reduce", lower_collective<ir::Collective::Kind::kAllReduce>},
    {"reduce_scatter", lower_collective<ir::Collective::Kind::kReduceScatter>},
    {"broadcast", lower_broadcast},
});

}  // namespace

std::span<const BuiltIn> communication_built_ins() { return kCommunication; }

}  // namespace flowverify::fv
