#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "frontend/pypto/chip/allocations.h"
#include "frontend/pypto/chip/order_program.h"
#include "frontend/pypto/chip/rules.h"
#include "frontend/pypto/lower/topological_order.h"

namespace flowverify::pypto::chip {
namespace {

ByteRange storage_of(const Allocation& allocation) { return *allocation.tensor().residence.workspace; }

// Counted from the start of the workspace.
ByteRange bytes_used(const Allocation& allocation, const Allocation::Use& use) {
  const int64_t start = storage_of(allocation).begin + allocation.offset;
  return {start + use.part.begin, start + use.part.end};
}

class WorkspaceChecker {
 public:
  WorkspaceChecker(const Function& root, const Callees& callees, const frontend::OrderJudge& judge,
                   Faults& faults)
      : root_(root),
        callees_(callees),
        workspace_(workspace_of(root, callees)),
        judge_(judge),
        faults_(faults) {}

  void check() {
    std::vector<const Allocation*> live;
    for (const Allocation& next : workspace_.allocations) {
      if (!check_storage(next)) continue;
      // One that another family has wholly replaced is dead for all that come later, too.
      std::erase_if(live, [&](const Allocation* old) {
        if (!storage_of(*old).meets(storage_of(next))) return false;
        check_reuse(*old, next);
        return old->family != next.family && storage_of(next).covers(storage_of(*old));
      });
      live.push_back(&next);
    }
  }

 private:
  // False if the allocation has no one place.
  bool check_storage(const Allocation& allocation) {
    const std::optional<ByteRange>& storage = allocation.tensor().residence.workspace;
    for (const Allocation::Use& use : allocation.uses) {
      const auto report = [&](const std::string& what) {
        faults_.add({.rule = "storage",
                     .message = fmt::format("{}, {}", describe(use), what),
                     .parties = {party_at(use)}});
        return false;
      };
      if (!storage) return report("which has no place in the workspace");
      if (use.tensor->residence.workspace != storage)
        return report(
            fmt::format("which is not where tensor {} of the same memory is", allocation.tensor().magic));
      if (storage->begin % kAlignment != 0)
        return report(fmt::format("at byte {} of the workspace, which is no multiple of {}", storage->begin,
                                  kAlignment));
      const ByteRange bytes = bytes_used(allocation, use);
      const int64_t whole = bytes_of(root_.raws[use.tensor->raw]).value_or(0);
      if (storage->begin < 0 || !storage->covers(bytes)) {
        return report(fmt::format("at bytes {}:{} of the workspace, outside its storage at {}:{}",
                                  bytes.begin, bytes.end, storage->begin, storage->end));
      }
      if (whole > storage->size())
        return report(fmt::format("which needs {} bytes of workspace and has {}", whole, storage->size()));
    }
    return true;
  }

  // Within a family only the bytes in use count, and a call may write over what it has itself read.
  void check_reuse(const Allocation& old, const Allocation& next) {
    const bool in_place = old.family == next.family;
    for (const Allocation::Use& write : next.uses) {
      if (!write.writes) continue;
      for (const Allocation::Use& use : old.uses) {
        if (in_place && !bytes_used(old, use).meets(bytes_used(next, write))) continue;
        const bool is_replaced = use.call == next.uses.front().call && use.operand == next.replaced_operand;
        if ((is_replaced && use.call == write.call) || precedes(use.call, write.call)) continue;
        const ByteRange a = in_place ? bytes_used(old, use) : storage_of(old);
        const ByteRange b = in_place ? bytes_used(next, write) : storage_of(next);
        return faults_.add(
            {.rule = "workspace",
             .message = fmt::format(
                 "{} over tensor {} in bytes {}:{} of the workspace, while that may still be live",
                 describe(write), use.tensor->magic, std::max(a.begin, b.begin), std::min(a.end, b.end)),
             .parties = {party_at(write), party_at(use)},
             .notes = {fmt::format("{}, and nothing makes it end before {} starts", describe(use),
                                   name_of(*workspace_.calls[write.call]))}});
      }
    }
  }

  // A call follows another only through a tensor or a token that the other makes.
  bool precedes(size_t a, size_t b) {
    if (!order_) {
      OrderProgram program;
      std::map<Magic, OrderProgram::After> makers;
      for (const Operation* call : workspace_.calls) {
        const Node node = node_of(*call);
        OrderProgram::After after;
        for (const Magic read : node.reads) {
          OrderProgram::After& all = makers[read];
          if (all.size() > 1) all = {program.work(all)};
          after.insert(after.end(), all.begin(), all.end());
        }
        statements_.push_back(program.work(std::move(after)));
        for (const Magic written : node.writes) makers[written].push_back(statements_.back());
      }
      order_ = std::move(program).judged_by(judge_);
    }
    return order_->precedes(statements_[a], statements_[b]);
  }

  std::string describe(const Allocation::Use& use) const {
    return fmt::format("{} {} tensor {}", name_of(*workspace_.calls[use.call]),
                       use.writes ? "writes" : "reads", use.tensor->magic);
  }

  // A call has no source line, so this is the operation in its leaf that uses the tensor.
  Party party_at(const Allocation::Use& use) const {
    const Operation& call = *workspace_.calls[use.call];
    const Function& leaf = *callees_.of(root_, call);
    const std::vector<Port>& ports = use.writes ? leaf.outcasts : leaf.incasts;
    const size_t position = use.operand - (use.writes ? call.inputs.size() : 0);
    for (const Operation& operation : leaf.operations) {
      const std::vector<Magic>& own = use.writes ? operation.outputs : operation.inputs;
      if (position < ports.size() && std::ranges::count(own, ports[position].tensor) > 0)
        return {&leaf, &operation};
    }
    return {&root_, &call};
  }

  const Function& root_;
  const Callees& callees_;
  const Workspace workspace_;
  const frontend::OrderJudge& judge_;
  Faults& faults_;
  std::vector<ir::StatementId> statements_;       // by call
  std::unique_ptr<frontend::ProvedOrder> order_;  // once it is needed
};

}  // namespace

void check_workspace(const Bodies& bodies, const frontend::OrderJudge& judge, Faults& faults) {
  const Callees callees(bodies);
  for (const auto& [name, functions] : bodies) {
    if (functions.back().graph_type == GraphType::kRoot)
      WorkspaceChecker(functions.back(), callees, judge, faults).check();
  }
}

}  // namespace flowverify::pypto::chip
