#include "frontend/pypto/lower/partition_order.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/limits.h"
#include "frontend/pypto/read/dependencies.h"

namespace flowverify::pypto {
namespace {

using WaitSet = uint64_t;  // a bit for each of up to 64 waits
constexpr size_t kWaitsAtOnce = 64;
constexpr Magic kFirstWaitToken = std::numeric_limits<Magic>::min();  // far from the tokens of the dump

// For each vertex, which of these waits must have finished before it starts.
std::vector<WaitSet> waits_before(const Dependencies& graph, std::span<const size_t> waits) {
  std::vector<WaitSet> own(graph.size());
  for (size_t i = 0; i < waits.size(); ++i) own[graph.group_of(waits[i])] |= WaitSet{1} << i;
  std::vector<WaitSet> before(graph.size());
  for (const size_t vertex : graph.order()) {
    for (const auto& edge : graph.edges_into(vertex)) before[vertex] |= before[edge.from] | own[edge.from];
  }
  return before;
}

// The operations that another rank may wait for, each with a vertex that shows what it follows already.
std::vector<std::pair<size_t, size_t>> awaited_operations(const Function& function,
                                                          const Dependencies& operations) {
  std::vector<std::pair<size_t, size_t>> awaited;
  for (size_t i = 0; i < function.operations.size(); ++i) {
    if (function.operations[i].opcode == "SHMEM_SIGNAL") awaited.emplace_back(i, i);
  }
  for (const Port& outcast : function.outcasts) {
    const auto vertex = operations.vertex_of(outcast.tensor);
    if (!vertex) continue;
    for (const auto& writer : operations.edges_into(*vertex)) awaited.emplace_back(writer.from, *vertex);
  }
  return awaited;
}

}  // namespace

void add_partition_order(Function& function) {
  if (function.graph_type != GraphType::kTile || function.subgraphs < 2) return;
  std::vector<size_t> all_waits;
  for (size_t i = 0; i < function.operations.size(); ++i) {
    if (function.operations[i].opcode == "SHMEM_WAIT_UNTIL") all_waits.push_back(i);
  }
  if (all_waits.empty()) return;
  const Dependencies subgraphs = Dependencies::of_subgraphs(function);
  if (subgraphs.order().size() != subgraphs.size()) return;  // inspection reports the cycle
  const Dependencies operations = Dependencies::of_operations(function);
  const auto awaited = awaited_operations(function, operations);

  // Past this many the stage could not be lowered. Its hang still shows once the subgraphs are leaves.
  int64_t room = limits::kStatements;
  for (size_t first = 0; first < all_waits.size(); first += kWaitsAtOnce) {
    const auto waits = std::span(all_waits).subspan(first, std::min(kWaitsAtOnce, all_waits.size() - first));
    const std::vector<WaitSet> as_leaves = waits_before(subgraphs, waits);
    std::vector<WaitSet> as_written = waits_before(operations, waits);
    for (const auto& [operation, vertex] : awaited) {
      WaitSet added = as_leaves[subgraphs.group_of(operation)] & ~as_written[vertex];
      as_written[vertex] |= added;
      for (; added != 0; added &= added - 1) {
        if (--room < 0) return;
        const size_t wait = waits[std::countr_zero(added)];
        const Magic token = kFirstWaitToken + static_cast<Magic>(wait);
        function.operations[operation].tokens_in.push_back(token);
        std::vector<Magic>& made = function.operations[wait].tokens_out;
        if (made.empty() || made.back() != token) made.push_back(token);
      }
    }
  }
}

}  // namespace flowverify::pypto
