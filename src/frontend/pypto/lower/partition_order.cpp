#include "frontend/pypto/lower/partition_order.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/limits.h"
#include "frontend/pypto/read/dependencies.h"

namespace flowverify::pypto {
namespace {

using SourceSet = uint64_t;  // a bit for each of up to 64 sources
constexpr size_t kSourcesAtOnce = 64;
constexpr Magic kFirstWaitToken = std::numeric_limits<Magic>::min();  // far from the tokens of the dump

// What may have to wait for another rank: a wait, or an incast, which an earlier body's wait may hold up.
struct StallSource {
  std::optional<size_t> wait;  // among the operations
  Magic token = 0;             // what to read so as to follow it
};

std::vector<StallSource> stall_sources(const Function& function, const Dependencies& operations) {
  std::vector<StallSource> sources;
  for (size_t i = 0; i < function.operations.size(); ++i) {
    if (function.operations[i].opcode != "SHMEM_WAIT_UNTIL") continue;
    sources.push_back({i, kFirstWaitToken + std::ssize(sources)});
  }
  for (const Port& incast : function.incasts) {
    const auto vertex = operations.vertex_of(incast.tensor);
    if (vertex && operations.edges_into(*vertex).empty()) sources.push_back({.token = incast.tensor});
  }
  return sources;
}

// For each vertex, the sources that must have finished before it starts.
std::vector<SourceSet> sources_before(const Dependencies& graph, std::span<const StallSource> sources) {
  std::vector<SourceSet> own(graph.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    const StallSource& source = sources[i];
    own[source.wait ? graph.group_of(*source.wait) : graph.vertex_of(source.token).value_or(0)] |=
        SourceSet{1} << i;
  }
  std::vector<SourceSet> before(graph.size());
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
  const Dependencies subgraphs = Dependencies::of_subgraphs(function);
  if (subgraphs.order().size() != subgraphs.size()) return;  // the inspector reports the cycle
  const Dependencies operations = Dependencies::of_operations(function);
  const std::vector<StallSource> all = stall_sources(function, operations);
  const auto awaited = awaited_operations(function, operations);

  // Past this many the stage could not be lowered. Its hang still shows once the subgraphs are leaves.
  int64_t room = limits::kStatements;
  for (size_t first = 0; first < all.size(); first += kSourcesAtOnce) {
    const auto sources = std::span(all).subspan(first, std::min(kSourcesAtOnce, all.size() - first));
    const std::vector<SourceSet> as_leaves = sources_before(subgraphs, sources);
    std::vector<SourceSet> as_written = sources_before(operations, sources);
    for (const auto& [operation, vertex] : awaited) {
      SourceSet added = as_leaves[subgraphs.group_of(operation)] & ~as_written[vertex];
      as_written[vertex] |= added;
      for (; added != 0; added &= added - 1) {
        if (--room < 0) return;
        const StallSource& source = sources[std::countr_zero(added)];
        function.operations[operation].tokens_in.push_back(source.token);
        if (!source.wait) continue;
        std::vector<Magic>& tokens = function.operations[*source.wait].tokens_out;
        if (tokens.empty() || tokens.back() != source.token) tokens.push_back(source.token);
      }
    }
  }
}

}  // namespace flowverify::pypto
