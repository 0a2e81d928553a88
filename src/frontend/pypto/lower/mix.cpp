#include "frontend/pypto/lower/mix.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "frontend/pypto/lower/opcodes/table.h"
#include "frontend/pypto/lower/operations.h"

namespace flowverify::pypto {
namespace {

// PyPTO names a part `<leaf>_leaf<n>_<magic>`, where the leaf's own name ends in `_leaf<n>`.
std::string_view mix_leaf_of(std::string_view name) {
  constexpr std::string_view kLeaf = "_leaf";
  const size_t last = name.rfind(kLeaf);
  if (last == std::string_view::npos) return {};
  const std::string_view leaf = name.substr(0, last);
  const size_t digits = leaf.find_last_not_of("0123456789") + 1;
  return digits < leaf.size() && leaf.substr(0, digits).ends_with(kLeaf) ? leaf : std::string_view();
}

bool sets_flag(const Operation& operation) { return operation.opcode == "CV_SYNC_SRC"; }
bool waits_for_flag(const Operation& operation) { return operation.opcode == "CV_SYNC_DST"; }

std::optional<Magic> raw_of(const Function& function, Magic tensor) {
  const LogicalTensor* logical = function.tensor(tensor);
  return logical == nullptr ? std::nullopt : std::optional(function.raws[logical->raw].magic);
}

}  // namespace

std::vector<std::vector<const Operation*>> group_mix_calls(std::vector<LeafCall> calls) {
  std::stable_sort(calls.begin(), calls.end(),
                   [](const LeafCall& a, const LeafCall& b) { return a.call->magic < b.call->magic; });
  std::vector<std::vector<const Operation*>> groups;
  std::map<const Function*, size_t> times_called;
  std::map<std::pair<std::string_view, size_t>, size_t>
      group_of;  // by leaf, and how often it was called before
  for (const LeafCall& each : calls) {
    const std::string_view leaf =
        each.callee == nullptr ? std::string_view() : mix_leaf_of(each.callee->name);
    size_t group = groups.size();
    if (!leaf.empty()) group = group_of.try_emplace({leaf, times_called[each.callee]++}, group).first->second;
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(each.call);
  }
  return groups;
}

MixLeaf::MixLeaf(std::vector<Start> parts, Line line)
    : parts_(std::move(parts)), line_(line), writer_(parts_.front().part->frame.stage.writer) {
  find_shared_raws();
  for (const Start& start : parts_) {
    for (const Operation& operation : start.part->function.operations) {
      if (sets_flag(operation) || waits_for_flag(operation))
        flags_.try_emplace(operation.flag, flags_.size());
    }
  }
  if (flags_.empty()) return;
  if (writer_.program.groups.empty()) {
    std::vector<int32_t> ranks(writer_.program.ranks);
    std::iota(ranks.begin(), ranks.end(), 0);
    writer_.program.groups.push_back({"world", {std::move(ranks)}});
  }
  counters_ =
      writer_.buffer({.name = "cv_sync_flags", .kind = ir::Buffer::Kind::kCounters, .type = DType::kI32});
  writer_.steer(
      ir::Declare{counters_, Extents{writer_.algebra().constant(std::ssize(flags_))}, ir::kZeroFill});
  for (const Start& start : parts_) add_waits(start);
}

void MixLeaf::find_shared_raws() {
  std::map<Magic, std::set<const Part*>> users;
  std::set<Magic> written;
  for (const Start& start : parts_) {
    const Function& function = start.part->function;
    for (const Operation& operation : function.operations) {
      if (has_no_effect(operation)) continue;
      for (const auto* tensors : {&operation.inputs, &operation.outputs}) {
        for (const Magic tensor : *tensors) {
          const std::optional<Magic> raw = raw_of(function, tensor);
          if (!raw) continue;
          users[*raw].insert(start.part);
          if (tensors == &operation.outputs) written.insert(*raw);
        }
      }
    }
  }
  for (const Magic raw : written) {
    if (users[raw].size() > 1) shared_raws_.insert(raw);
  }
}

bool MixLeaf::uses_shared_raw(const Part& part, const Operation& operation) const {
  const auto is_shared = [&](Magic tensor) {
    const std::optional<Magic> raw = raw_of(part.function, tensor);
    return raw && shared_raws_.contains(*raw);
  };
  return std::ranges::any_of(operation.inputs, is_shared) ||
         std::ranges::any_of(operation.outputs, is_shared);
}

ir::Region MixLeaf::counter_of(const SyncFlag& flag) {
  return {.buffer = counters_, .axes = {{.offset = writer_.algebra().constant(flags_.at(flag))}}};
}

// Each wait takes one setting of its flag, in turn.
void MixLeaf::add_waits(const Start& start) {
  Tokens last;
  for (const Operation& operation : start.part->function.operations) {
    if (waits_for_flag(operation)) {
      writer_.set_cause(cause_of(*start.part, operation, line_));
      const ir::Wait wait{.counters = counter_of(operation.flag),
                          .value = writer_.algebra().constant(++waits_[operation.flag])};
      finished_[&operation] = last = {writer_.work(wait, last.empty() ? start.after : last)};
    }
    last_wait_[&operation] = last;
  }
}

// A move to or from shared memory must be a statement of its own part, at its own place among the flags. So
// its target gets a buffer first, which keeps the move from being put off until something reads the target.
Tokens MixLeaf::lower(Part& part, const Operation& operation, Tokens after) {
  append(after, last_wait_[&operation]);
  Frame& frame = part.frame;
  if (uses_shared_raw(part, operation)) {
    writer_.attempt([&] {
      for (const Magic output : operation.outputs)
        frame.stage.memory.give_buffer(*frame.home(frame.tensor(part, output)).storage);
    });
  }
  after = lower_operation(part, operation, std::move(after));
  for (const Magic output : operation.outputs) {
    const Tensor* tensor = frame.find(output);
    if (tensor != nullptr && tensor->home.storage != nullptr && tensor->home.storage->buffer == ir::kNone &&
        shared_raws_.contains(tensor->raw().magic))
      writer_.unsupported(
          "a part of a mix leaf passes on a result that has another element type than its tensor");
  }
  return finished_[&operation] = std::move(after);
}

Tokens MixLeaf::finish() {
  if (flags_.empty()) return {};
  Algebra& algebra = writer_.algebra();
  Tokens all;
  for (const Start& start : parts_) {
    Tokens so_far = start.after;
    for (const Operation& operation : start.part->function.operations) {
      append(so_far, finished_[&operation]);
      if (!sets_flag(operation)) continue;
      writer_.set_cause(cause_of(*start.part, operation, line_));
      const ir::Signal signal{.counters = counter_of(operation.flag),
                              .peer = algebra.exprs().make({.kind = ir::ExprKind::kRank}),
                              .value = algebra.constant(1)};
      so_far = {writer_.work(signal, std::move(so_far))};
    }
    append(all, so_far);
  }
  // A later launch uses the same counters.
  return {writer_.work(ir::Clear{{.buffer = counters_}}, std::move(all))};
}

}  // namespace flowverify::pypto
