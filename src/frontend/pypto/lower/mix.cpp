#include "frontend/pypto/lower/mix.h"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>

#include "frontend/pypto/lower/operations.h"
#include "frontend/pypto/lower/stage_writer.h"

namespace flowverify::pypto {
namespace {

constexpr size_t kMaxParts = 3;

// PyPTO names a part `<leaf>_leaf<n>_<magic>`, where the leaf's own name ends in `_leaf<n>`.
std::string_view mix_leaf_of(std::string_view name) {
  constexpr std::string_view kLeaf = "_leaf";
  const size_t last = name.rfind(kLeaf);
  if (last == std::string_view::npos) return {};
  const std::string_view leaf = name.substr(0, last);
  const size_t digits = leaf.find_last_not_of("0123456789") + 1;
  return digits < leaf.size() && leaf.substr(0, digits).ends_with(kLeaf) ? leaf : std::string_view();
}

// How many operations of each part are known to have run.
using Clock = std::array<size_t, kMaxParts>;

// Runs each part's list until it waits for a flag that is not set. Gives the clock at each operation reached.
std::vector<std::vector<Clock>> run_parts(const std::vector<const Function*>& parts) {
  std::vector<std::vector<Clock>> clocks(parts.size());
  std::map<SyncFlag, std::deque<Clock>> flags;
  for (bool moved = true; moved;) {
    moved = false;
    for (size_t part = 0; part < parts.size(); ++part) {
      for (std::vector<Clock>& run = clocks[part]; run.size() < parts[part]->operations.size();
           moved = true) {
        const Operation& operation = parts[part]->operations[run.size()];
        Clock clock = run.empty() ? Clock{} : run.back();
        ++clock[part];
        if (operation.opcode == "CV_SYNC_SRC") flags[operation.flag].push_back(clock);
        if (operation.opcode == "CV_SYNC_DST") {
          std::deque<Clock>& set = flags[operation.flag];
          if (set.empty()) break;
          for (size_t i = 0; i < kMaxParts; ++i) clock[i] = std::max(clock[i], set.front()[i]);
          set.pop_front();
        }
        run.push_back(clock);
      }
    }
  }
  return clocks;
}

// A view or an assemble within one raw tensor is no instruction.
bool touches_memory(const Function& function, const Operation& operation) {
  if (has_no_effect(operation) || operation.opcode == "RESHAPE") return false;
  if ((operation.opcode != "VIEW" && operation.opcode != "ASSEMBLE") || operation.inputs.empty() ||
      operation.outputs.empty()) {
    return true;
  }
  const LogicalTensor* input = function.tensor(operation.inputs[0]);
  const LogicalTensor* output = function.tensor(operation.outputs[0]);
  return input == nullptr || output == nullptr || input->raw != output->raw;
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

void check_mix_flags(const std::vector<const Function*>& parts) {
  if (parts.size() < 2) return;
  if (parts.size() > kMaxParts) misfit("a mix leaf has {} parts", parts.size());
  const std::vector<std::vector<Clock>> clocks = run_parts(parts);

  // For each tensor, how far each part must have run for it to be complete. Views only hand that on.
  std::unordered_map<Magic, Clock> needs;
  for (size_t part = 0; part < parts.size(); ++part) {
    const std::vector<Operation>& operations = parts[part]->operations;
    if (clocks[part].size() < operations.size()) {
      throw GraphFault(FindingKind::kDeadlock,
                       fmt::format("{} waits for flag {}, which the other parts of its leaf never set",
                                   parts[part]->name, operations[clocks[part].size()].flag.event));
    }
    for (size_t at = 0; at < operations.size(); ++at) {
      if (!touches_memory(*parts[part], operations[at])) continue;
      for (const Magic output : operations[at].outputs) needs[output][part] = at + 1;
    }
  }
  for (const bool checking : {false, true}) {
    for (size_t part = 0; part < parts.size(); ++part) {
      for (size_t at = 0; at < clocks[part].size(); ++at) {
        const Operation& operation = parts[part]->operations[at];
        const bool is_view = !touches_memory(*parts[part], operation);
        for (const Magic input : operation.inputs) {
          for (size_t other = 0; other < parts.size(); ++other) {
            const size_t needed = needs[input][other];
            if (is_view && !operation.outputs.empty()) {
              size_t& handed_on = needs[operation.outputs[0]][other];
              handed_on = std::max(handed_on, needed);
            } else if (checking && !is_view && other != part && clocks[part][at][other] < needed) {
              throw GraphFault(FindingKind::kRace,
                               fmt::format("{} in {} may read tensor {} while {} is still writing it; no "
                                           "CV_SYNC flag orders the two",
                                           operation.opcode, parts[part]->name, input, parts[other]->name));
            }
          }
        }
      }
    }
  }
}

}  // namespace flowverify::pypto
