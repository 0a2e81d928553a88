#include <algorithm>
#include <utility>

#include "base/error.h"
#include "frontend/triton/prepare/steps.h"
#include "frontend/triton/read/mlir_cursor.h"

namespace flowverify::triton::preparing {
namespace {

const std::vector<int32_t>& successors_of(const Block& block) { return block.operations.back().successors; }

// Keeps the reachable blocks, in reverse post-order, with a branch's first successor first.
void order_blocks(Region& region) {
  std::vector<int32_t> order;
  std::vector<bool> is_seen(region.size());
  std::vector<std::pair<int32_t, size_t>> path = {
      {0, 0}};  // each block, and how many successors it has tried
  is_seen[0] = true;
  while (!path.empty()) {
    const std::vector<int32_t>& successors = successors_of(region[path.back().first]);
    if (path.back().second == successors.size()) {
      order.push_back(path.back().first);
      path.pop_back();
      continue;
    }
    const int32_t next = successors[successors.size() - ++path.back().second];
    if (!is_seen[next]) path.emplace_back(next, 0);
    is_seen[next] = true;
  }
  std::ranges::reverse(order);

  std::vector<int32_t> positions(region.size());
  Region ordered;
  for (const int32_t old : order) {
    positions[old] = static_cast<int32_t>(ordered.size());
    ordered.push_back(std::move(region[old]));
  }
  for (Block& block : ordered) {
    for (int32_t& successor : block.operations.back().successors) successor = positions[successor];
  }
  region = std::move(ordered);
}

// For each block but the first, the last block that every path to it passes. Branches backwards are left out,
// which is exact for loops that have one entry.
std::vector<int32_t> dominators_of(const Region& region) {
  std::vector<int32_t> dominators(region.size(), -1);
  for (int32_t from = 0; from < std::ssize(region); ++from) {
    for (const int32_t to : successors_of(region[from])) {
      if (to <= from) continue;
      int32_t common = from;
      for (int32_t other = dominators[to]; other >= 0 && other != common;) {
        int32_t& later = other > common ? other : common;
        later = dominators[later];
      }
      dominators[to] = common;
    }
  }
  return dominators;
}

class StructureCheck {
 public:
  StructureCheck(const mlir::Module& module, const std::string& file)
      : module_(module), file_(file), block_of_value_(module.types.size(), -1) {}

  void check_function(Operation& function) {
    require(function, function.regions.size() == 1, "must have one region");
    check_region(function, function.regions[0]);
  }

 private:
  using Values = std::span<const ValueId>;

  void require(const Operation& operation, bool holds, std::string_view cause) const {
    if (!holds) refuse_operation(file_, module_, operation, cause);
  }

  void require_types(const Operation& operation, Values given, Values taken) const {
    const auto fits = [&](ValueId a, ValueId b) { return module_.types[a] == module_.types[b]; };
    require(operation, std::ranges::equal(given, taken, fits),
            "passes on values whose number or types do not fit");
  }

  void require_condition(const Operation& operation) const {
    const mlir::Type flag{.kind = mlir::Type::Kind::kNumber, .element = DType::kBool};
    require(operation, !operation.operands.empty() && module_.types[operation.operands[0]] == flag,
            "needs a condition of type i1");
  }

  void check_region(const Operation& owner, Region& region) {
    if (region.empty()) return;
    for (const Block& block : region) require(owner, !block.operations.empty(), "has an empty block");
    order_blocks(region);
    const std::vector<int32_t> dominators = dominators_of(region);
    const auto first = static_cast<int32_t>(is_visible_.size());
    is_visible_.resize(first + region.size());
    for (int32_t position = 0; position < std::ssize(region); ++position) {
      const auto show = [&](bool is_visible) {
        for (int32_t each = position; each >= 0; each = dominators[each])
          is_visible_[first + each] = is_visible;
      };
      show(true);
      check_block(owner, region, position, first + position);
      show(false);
    }
  }

  void check_block(const Operation& owner, Region& region, int32_t position, int32_t number) {
    Block& block = region[position];
    for (const ValueId argument : block.arguments) block_of_value_[argument] = number;
    for (Operation& operation : block.operations) {
      for (const ValueId operand : operation.operands) {
        require(operation, block_of_value_[operand] >= 0 && is_visible_[block_of_value_[operand]],
                "uses a value that is not defined on every path to it");
      }
      for (Region& inner : operation.regions) check_region(operation, inner);
      check_control(operation);
      if (is_terminator(operation)) {
        require(operation, &operation == &block.operations.back(), "must end its block");
        require(operation, operation.results.empty() && operation.regions.empty(),
                "cannot have results or regions");
        check_terminator(owner, region, operation);
      }
      for (const ValueId result : operation.results) block_of_value_[result] = number;
    }
    const Operation& last = block.operations.back();
    if (owner.name == "tt.func")
      require(last, last.name == "tt.return" || !last.successors.empty(), "cannot end a block of a function");
  }

  static bool is_terminator(const Operation& operation) {
    constexpr std::string_view kNames[] = {"cf.br", "cf.cond_br", "scf.condition", "scf.yield", "tt.return"};
    return !operation.successors.empty() || std::ranges::find(kNames, operation.name) != std::end(kNames);
  }

  void check_terminator(const Operation& owner, const Region& region, const Operation& operation) const {
    const std::vector<int32_t>& successors = operation.successors;
    require(operation, std::ranges::count(successors, 0) == 0, "branches to the first block of its region");
    if (operation.name == "tt.return") {
      require(operation, owner.name == "tt.func" && successors.empty(), "must end a function");
    } else if (operation.name == "cf.br") {
      require(operation, successors.size() == 1, "must have one successor");
      require_types(operation, operation.operands, region[successors[0]].arguments);
    } else if (operation.name == "cf.cond_br") {
      require(operation, successors.size() == 2, "must have two successors");
      require_condition(operation);
      std::vector<ValueId> taken = region[successors[0]].arguments;
      const std::vector<ValueId>& otherwise = region[successors[1]].arguments;
      const std::vector<int64_t> sizes = {1, std::ssize(taken), std::ssize(otherwise)};
      const mlir::Attribute* given = operation.attribute("operandSegmentSizes");
      require(operation, given == nullptr || given->numbers == sizes,
              "has operandSegmentSizes that do not fit");
      taken.insert(taken.end(), otherwise.begin(), otherwise.end());
      require_types(operation, Values(operation.operands).subspan(1), taken);
    }
  }

  // The terminator of a region that must have one block.
  const Operation& end_of(const Operation& operation, size_t region, std::string_view name) const {
    const Region& blocks = operation.regions[region];
    if (blocks.size() != 1 || blocks[0].operations.back().name != name)
      refuse_operation(file_, module_, operation,
                       fmt::format("needs a region of one block that ends with {}", name));
    return blocks[0].operations.back();
  }

  void check_control(const Operation& operation) const {
    require(operation, !operation.name.empty() && !operation.name.starts_with("flowverify."),
            "has a reserved name");
    if (operation.name == "scf.for") check_for(operation);
    if (operation.name == "scf.while") check_while(operation);
    if (operation.name == "scf.if") check_if(operation);
  }

  void check_for(const Operation& loop) const {
    require(loop, loop.regions.size() == 1 && loop.operands.size() >= 3,
            "needs two bounds, a step and one region");
    require_types(loop, end_of(loop, 0, "scf.yield").operands, loop.results);
    require_types(loop, Values(loop.operands).subspan(3), loop.results);
    // The step has the type of the index, which is the first argument.
    require_types(loop, Values(loop.operands).subspan(2), block_of(loop, 0).arguments);
    require_types(loop, Values(loop.operands).subspan(0, 2), Values(loop.operands).subspan(1, 2));
  }

  void check_while(const Operation& loop) const {
    require(loop, loop.regions.size() == 2, "must have two regions");
    const Operation& condition = end_of(loop, 0, "scf.condition");
    require_condition(condition);
    require_types(loop, end_of(loop, 1, "scf.yield").operands, loop.operands);
    require_types(loop, loop.operands, block_of(loop, 0).arguments);
    require_types(loop, Values(condition.operands).subspan(1), loop.results);
    require_types(loop, loop.results, block_of(loop, 1).arguments);
  }

  void check_if(const Operation& branch) const {
    require(branch, branch.regions.size() == 2 && branch.operands.size() == 1,
            "needs a condition and two regions");
    require_condition(branch);
    for (size_t side = 0; side < 2; ++side) {
      if (side == 1 && branch.regions[1].empty() && branch.results.empty()) continue;
      require_types(branch, end_of(branch, side, "scf.yield").operands, branch.results);
      require_types(branch, {}, block_of(branch, side).arguments);
    }
  }

  const mlir::Module& module_;
  const std::string& file_;
  std::vector<int32_t> block_of_value_;  // blocks are numbered through the module. It is -1 until defined
  std::vector<bool> is_visible_;         // by block: whether its values can be used here
};

}  // namespace

void refuse_operation(const std::string& file, const mlir::Module& module, const Operation& operation,
                      std::string_view cause) {
  std::string where;
  if (operation.place != mlir::kNoPlace) {
    const mlir::Place& place = module.places[operation.place];
    where = fmt::format(" from {}:{}", place.file, place.line);
  }
  refuse("{}: the operation \"{}\"{} {}", file, mlir::excerpt(operation.name), where, cause);
}

void check_structure(mlir::Module& module, const std::string& file) {
  StructureCheck check(module, file);
  for (Operation& function : module.functions) check.check_function(function);
}

}  // namespace flowverify::triton::preparing
