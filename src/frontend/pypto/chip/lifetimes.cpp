#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "frontend/pypto/chip/conflicts.h"
#include "frontend/pypto/chip/rules.h"

namespace flowverify::pypto::chip {
namespace {

// A tile that some instruction has marked as never read again.
struct DeadTile {
  const Tile* tile = nullptr;
  size_t marked_by = 0;
};

bool is_marked(const Operation& operation, size_t position) {
  return position < operation.issue.last_use.size() && operation.issue.last_use[position] != 0;
}

Fault read_after_last_use(const Leaf& leaf, const Chip& chip, const DeadTile& dead, size_t reader) {
  Fault fault{.rule = "last use",
              .message = fmt::format("{} marks tensor {} in {} as dead, but {} reads it later",
                                     name_of(leaf.steps[dead.marked_by]), dead.tile->tensor->magic,
                                     describe_bytes(*dead.tile), name_of(leaf.steps[reader])),
              .parties = {party_of(leaf, dead.marked_by), party_of(leaf, reader)}};
  if (!chip.obeys_last_use) {
    fault.kind = FindingKind::kWrongHint;
    fault.notes = {fmt::format("chip {} ignores these marks, but the others do not", chip.architecture)};
  }
  return fault;
}

}  // namespace

void check_issue_order(const Leaf& leaf, Faults& faults) {
  for (size_t index = 0; index < leaf.steps.size(); ++index) {
    const Step& step = leaf.steps[index];
    const auto check = [&](size_t maker, const std::string& what) {
      if (maker <= index || leaf.steps[maker].function != step.function) return;
      faults.add({.kind = FindingKind::kRace,
                  .rule = "issue order",
                  .message = fmt::format("{} is issued before {}, which makes {}", name_of(step),
                                         name_of(leaf.steps[maker]), what),
                  .parties = {party_of(leaf, index), party_of(leaf, maker)}});
    };
    for (const Input& input : step.inputs) {
      for (const Maker& maker : input.makers) {
        if (maker.step > index)
          check(maker.step,
                input.is_token ? "a token that it waits for" : "its input in " + describe_bytes(input.tile));
      }
    }
    for (const size_t maker : step.token_makers) check(maker, "a token that it waits for");
  }
}

void check_nothing_live_is_overwritten(const Leaf& leaf, Faults& faults) {
  for_each_conflict(leaf, [&](const Use& write, const Use& read) {
    // The run of the program follows the tensors that the call passes.
    if (read.writes() || read.tile->space.kind == Space::Kind::kShared) return;
    const std::vector<Maker>& makers = read.input->makers;
    if (std::ranges::count(makers, write.step, &Maker::step) > 0) return;
    const auto lost = std::ranges::find_if(makers, [&](const Maker& maker) {
      return maker.step < write.step && maker.written && overlap(*maker.written, *write.tile);
    });
    if (lost == makers.end()) return;
    faults.add({.rule = "overwritten",
                .message = fmt::format("{} writes tensor {} over tensor {} in {}, which {} has yet to read",
                                       name_of(leaf.steps[write.step]), write.tile->tensor->magic,
                                       read.tile->tensor->magic, describe_bytes(*write.tile, *read.tile),
                                       name_of(leaf.steps[read.step])),
                .parties = {party_of(leaf, write.step), party_of(leaf, read.step)},
                .notes = {fmt::format("{} made tensor {}", name_of(leaf.steps[lost->step]),
                                      read.tile->tensor->magic)}});
  });
}

void check_last_uses(const Leaf& leaf, const Chip& chip, Faults& faults) {
  std::map<size_t, std::vector<DeadTile>> dead;  // by the step that made the tile
  for (size_t index = 0; index < leaf.steps.size(); ++index) {
    const Step& step = leaf.steps[index];
    const Operation& operation = *step.operation;
    for (const Input& input : step.inputs) {
      for (const Maker& maker : input.makers) {
        for (const DeadTile& tile : dead[maker.step]) {
          if (!input.is_token && tile.marked_by != index && overlap(*tile.tile, input.tile))
            faults.add(read_after_last_use(leaf, chip, tile, index));
        }
        if (is_marked(operation, operation.outputs.size() + input.position))
          dead[maker.step].push_back({&input.tile, index});
      }
    }
    for (size_t position = 0; position < step.outputs.size(); ++position) {
      if (is_marked(operation, position)) dead[index].push_back({&step.outputs[position], index});
    }
  }
}

}  // namespace flowverify::pypto::chip
