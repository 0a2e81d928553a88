// Everything is taken to be dead until an effect needs it, so values that only feed each other round a loop
// are removed too.

#include <utility>

#include "frontend/triton/prepare/steps.h"

namespace flowverify::triton::preparing {
namespace {

// The nodes of the graph are the values, then the kernel, and then the operations in the order of a walk.
class DeadCodeRemoval {
 public:
  explicit DeadCodeRemoval(Kernel& kernel)
      : kernel_(kernel), root_(static_cast<int32_t>(kernel.types.size())), first_need_(root_ + 1, -1) {}

  void run() {
    link_region(kernel_.body, root_, false);
    mark();
    next_node_ = root_ + 1;
    sweep(kernel_.body);
  }

 private:
  using Values = std::span<const ValueId>;
  struct Need {
    int32_t node;
    int32_t next;  // in needs_, or -1
  };

  static bool is_structured(const Operation& operation) {
    return operation.name == "scf.for" || operation.name == "scf.while" || operation.name == "scf.if";
  }

  void needs(int32_t user, int32_t used) {
    needs_.push_back({used, std::exchange(first_need_[user], static_cast<int32_t>(needs_.size()))});
  }
  void each_needs(Values users, Values used) {
    for (size_t i = 0; i < users.size(); ++i) needs(users[i], used[i]);
  }

  // The terminators of a structured operation need their operands only as `link_carried` says.
  void link_region(const Region& region, int32_t owner, bool owner_is_structured) {
    for (const Block& block : region) {
      for (const Operation& operation : block.operations) {
        const auto node = static_cast<int32_t>(first_need_.size());
        first_need_.push_back(-1);
        const bool is_last = &operation == &block.operations.back();
        const bool structured = is_structured(operation);
        needs(node, owner);
        if (is_last) needs(owner, node);
        if (has_own_effect(operation)) needs(root_, node);
        for (const ValueId result : operation.results) needs(result, node);
        if (structured) {
          link_carried(operation, node);
        } else if (!is_last || !owner_is_structured) {
          for (const ValueId operand : operation.operands) needs(node, operand);
        }
        for (const Region& inner : operation.regions) link_region(inner, node, structured);
      }
    }
  }

  void link_carried(const Operation& operation, int32_t node) {
    const auto passed = [&](size_t region) {
      return Values(block_of(operation, region).operations.back().operands);
    };
    const Values operands = operation.operands;
    const Values arguments = block_of(operation, 0).arguments;
    if (operation.name == "scf.for") {
      for (const ValueId bound : operands.first(3)) needs(node, bound);
      each_needs(operation.results, arguments.subspan(1));
      each_needs(arguments.subspan(1), operands.subspan(3));
      each_needs(arguments.subspan(1), passed(0));
    } else if (operation.name == "scf.while") {
      needs(node, passed(0)[0]);
      each_needs(arguments, operands);
      each_needs(arguments, passed(1));
      each_needs(block_of(operation, 1).arguments, operation.results);
      each_needs(operation.results, passed(0).subspan(1));
    } else {
      needs(node, operands[0]);
      if (operation.results.empty()) return;
      each_needs(operation.results, passed(0));
      each_needs(operation.results, passed(1));
    }
  }

  void mark() {
    is_live_.resize(first_need_.size());
    is_live_[root_] = true;
    for (std::vector<int32_t> work = {root_}; !work.empty();) {
      const int32_t user = work.back();
      work.pop_back();
      for (int32_t at = first_need_[user]; at >= 0; at = needs_[at].next) {
        if (!is_live_[needs_[at].node]) work.push_back(needs_[at].node);
        is_live_[needs_[at].node] = true;
      }
    }
  }

  // Keeps the first `fixed` of `values`, and of the others those whose like in `deciding` is live.
  void keep_live(std::vector<ValueId>& values, size_t fixed, Values deciding) const {
    size_t kept = fixed;
    for (size_t i = 0; i < deciding.size(); ++i) {
      if (is_live_[deciding[i]]) values[kept++] = values[fixed + i];
    }
    values.resize(kept);
  }

  void sweep_carried(Operation& operation) const {
    const auto passed = [&](size_t region) -> std::vector<ValueId>& {
      return block_of(operation, region).operations.back().operands;
    };
    const std::vector<ValueId> arguments = block_of(operation, 0).arguments;
    const std::vector<ValueId> results = operation.results;
    if (operation.name == "scf.for") {
      const Values carried = Values(arguments).subspan(1);
      keep_live(operation.operands, 3, carried);
      keep_live(block_of(operation, 0).arguments, 1, carried);
      keep_live(passed(0), 0, carried);
      keep_live(operation.results, 0, carried);
      return;
    }
    keep_live(operation.results, 0, results);
    if (operation.name == "scf.while") {
      keep_live(operation.operands, 0, arguments);
      keep_live(block_of(operation, 0).arguments, 0, arguments);
      keep_live(passed(1), 0, arguments);
      keep_live(passed(0), 1, results);
      keep_live(block_of(operation, 1).arguments, 0, results);
    } else if (!results.empty()) {
      keep_live(passed(0), 0, results);
      keep_live(passed(1), 0, results);
    }
  }

  void sweep(Region& region) {
    for (Block& block : region) {
      size_t kept = 0;
      for (Operation& operation : block.operations) {
        const bool is_live = is_live_[next_node_++];
        if (is_live && is_structured(operation)) sweep_carried(operation);
        for (Region& inner : operation.regions) sweep(inner);
        if (!is_live) continue;
        Operation& place = block.operations[kept++];
        if (&place != &operation) place = std::move(operation);
      }
      block.operations.resize(kept);
    }
  }

  Kernel& kernel_;
  int32_t root_;
  std::vector<int32_t> first_need_;  // by node, in needs_, or -1
  std::vector<Need> needs_;
  std::vector<bool> is_live_;  // by node
  int32_t next_node_ = 0;
};

}  // namespace

void remove_dead_code(Kernel& kernel) {
  DeadCodeRemoval(kernel).run();
  kernel.is_used.assign(kernel.types.size(), false);
  for_each_operation(kernel.body, [&](const Operation& operation) {
    for (const ValueId operand : operation.operands) kernel.is_used[operand] = true;
  });
}

}  // namespace flowverify::triton::preparing
