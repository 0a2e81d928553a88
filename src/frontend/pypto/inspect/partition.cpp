#include "frontend/pypto/inspect/partition.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "frontend/pypto/inspect/field_faults.h"
#include "frontend/pypto/inspect/memories.h"
#include "frontend/pypto/lower/operations.h"
#include "frontend/pypto/read/dependencies.h"

namespace flowverify::pypto {
namespace {

// A subgraph or a leaf, by its first operation of each kind.
struct SubgraphWork {
  const Operation* cube = nullptr;
  const Operation* vector = nullptr;
  const Operation* wait = nullptr;
  const Operation* other = nullptr;        // any instruction but a wait
  const Operation* marked_cube = nullptr;  // by IS_CUBE
};

class PartitionCheck {
 public:
  PartitionCheck(const Function& function, const Progress& progress, bool cores_cooperate)
      : function_(function),
        is_leaf_(function.graph_type == GraphType::kLeaf),
        boundaries_are_global_(progress.has_run("IntraSubgraphAdapter")),
        cores_cooperate_(cores_cooperate) {}

  std::vector<Finding> run() && {
    std::map<int64_t, SubgraphWork> subgraphs;
    for (const Operation& operation : function_.operations) {
      if (has_no_effect(operation)) continue;
      note_work(operation, subgraphs[is_leaf_ ? 0 : operation.subgraph]);
      if (is_leaf_) continue;
      check_number(operation);
      for (const LogicalTensor* tensor : operands_of(function_, operation))
        check_boundary(operation, *tensor);
    }
    for (const auto& [number, work] : subgraphs) check_work(work);
    if (subgraphs.size() > 1) check_for_cycle();
    return std::move(faults_).take();
  }

 private:
  template <class... Arguments>
  void report(const Operation& operation, fmt::format_string<Arguments...> message,
              Arguments&&... arguments) {
    faults_.add(FindingKind::kPlacement, function_, operation, message,
                std::forward<Arguments>(arguments)...);
  }

  std::string group_of(const Operation& operation) const {
    return is_leaf_ ? "its leaf" : fmt::format("subgraph {}", operation.subgraph);
  }

  void check_number(const Operation& operation) {
    if (operation.subgraph >= 0 && operation.subgraph < function_.subgraphs) return;
    report(operation, "its subgraphid is {}, but the function has {} subgraphs, so no leaf would run it",
           operation.subgraph, function_.subgraphs);
  }

  // IntraSubgraphAdapter sends a tensor between subgraphs through global memory, if a copy can get it there.
  void check_boundary(const Operation& operation, const LogicalTensor& tensor) {
    using enum MemoryKind;
    const MemoryKind memory = tensor.memory;
    const bool can_be_sent = memory == kUnifiedBuffer || memory == kL1 || memory == kAccumulator;
    if (memory == kGlobal || (can_be_sent && !boundaries_are_global_)) return;
    const Operation& first = *first_users_.try_emplace(tensor.magic, &operation).first->second;
    if (first.subgraph == operation.subgraph) return;
    report(operation,
           "it is in subgraph {}, but shares tensor {} in {} with {} in subgraph {}; only global memory "
           "outlasts a leaf",
           operation.subgraph, tensor.magic, chip::name_of(memory), chip::name_of(first), first.subgraph);
  }

  void note_work(const Operation& operation, SubgraphWork& work) {
    const auto keep_first = [&](const Operation*& first) { first = first == nullptr ? &operation : first; };
    const auto* mark = operation.value_of<int64_t>("IS_CUBE");
    if (mark != nullptr && *mark != 0) keep_first(work.marked_cube);
    const bool is_instruction = !is_view_or_assemble(operation);
    if (is_instruction) keep_first(operation.opcode == "SHMEM_WAIT_UNTIL" ? work.wait : work.other);

    bool on_vector = false;
    bool on_cube = false;
    for (const LogicalTensor* tensor : operands_of(function_, operation)) {
      if (tensor->memory == MemoryKind::kGlobal || tensor->memory == MemoryKind::kNotChosen) continue;
      (tensor->memory == MemoryKind::kUnifiedBuffer ? on_vector : on_cube) = true;
    }
    if (on_vector == on_cube || operation.opcode == "RESHAPE") return;
    if (is_instruction) keep_first(on_cube ? work.cube : work.vector);
    if (mark != nullptr && (*mark != 0) != on_cube) {
      report(operation, "its IS_CUBE is {}, but it runs on a {} core", *mark != 0,
             on_cube ? "cube" : "vector");
    }
  }

  void check_work(const SubgraphWork& work) {
    if (work.cube != nullptr && work.vector != nullptr && !cores_cooperate_) {
      report(*work.vector,
             "it needs a vector core, but {} also holds {}, and this chip runs a leaf on one core",
             group_of(*work.vector), chip::name_of(*work.cube));
    }
    if (work.wait != nullptr && work.other != nullptr) {
      report(*work.wait, "a wait runs on the control CPU, which runs nothing else, but {} also holds {}",
             group_of(*work.wait), chip::name_of(*work.other));
    }
    // A leaf is compiled for the cube core if any of its operations has the mark.
    if (work.cube != nullptr && work.marked_cube == nullptr) {
      report(*work.cube, "it needs a cube core, but no operation of {} has IS_CUBE", group_of(*work.cube));
    }
    if (is_leaf_ && work.cube == nullptr && work.vector != nullptr && work.marked_cube != nullptr) {
      report(*work.marked_cube, "its IS_CUBE sends its leaf to a cube core, but {} needs a vector core",
             chip::name_of(*work.vector));
    }
  }

  void check_for_cycle() {
    constexpr size_t kMostShown = 8;
    const std::vector<const Operation*> readers = Dependencies::of_subgraphs(function_).cycle();
    if (readers.empty()) return;
    chip::Fault fault{.kind = FindingKind::kDeadlock,
                      .rule = "cycle",
                      .message = fmt::format("{} subgraphs wait for each other, so none of them can start",
                                             readers.size())};
    for (size_t i = 0; i < std::min(readers.size(), kMostShown); ++i) {
      const Operation& reader = *readers[i];
      fault.parties.push_back({&function_, &reader});
      fault.notes.push_back(fmt::format("{} in subgraph {} reads a result of subgraph {}",
                                        chip::name_of(reader), reader.subgraph,
                                        readers[(i + 1) % readers.size()]->subgraph));
    }
    faults_.add(std::move(fault));
  }

  const Function& function_;
  bool is_leaf_;
  bool boundaries_are_global_;
  bool cores_cooperate_;
  std::unordered_map<Magic, const Operation*> first_users_;  // by tensor
  FieldFaults faults_;
};

}  // namespace

std::vector<Finding> check_partition(const Function& function, const Progress& progress,
                                     bool cores_cooperate) {
  if (!progress.has_run("GraphPartition") || function.graph_type == GraphType::kRoot) return {};
  return PartitionCheck(function, progress, cores_cooperate).run();
}

}  // namespace flowverify::pypto
