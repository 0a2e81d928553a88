#include "frontend/pypto/inspect/field_checks.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "frontend/pypto/inspect/codegen.h"
#include "frontend/pypto/inspect/connections.h"
#include "frontend/pypto/inspect/element_types.h"
#include "frontend/pypto/inspect/memories.h"
#include "frontend/pypto/inspect/padding.h"
#include "frontend/pypto/inspect/partition.h"

namespace flowverify::pypto {
namespace {

// Only chip 2201 keeps its cube and vector cores apart. An older recording does not name its chip, but on
// 2201 PyPTO goes from L1CopyInReuseMerge to IntraSubgraphAdapter, and from InsertSync to LastUseMark, with
// no pass between. Of a recording that lacks those stages, nothing is assumed.
bool keeps_cores_apart(const Recording& recording) {
  if (recording.chip) return recording.chip->architecture == 2201;
  const auto has = [&](std::string_view name) {
    return std::ranges::count(recording.stages, name, &Recording::Stage::name) > 0;
  };
  return has("L1CopyInReuseMerge") && !has("ReduceCopyMerge") && has("IntraSubgraphAdapter") &&
         has("InsertSync") && !has("MixSubgraphSplit") && has("LastUseMark");
}

bool is_for_kirin(const Recording& recording) {
  return recording.chip && (recording.chip->architecture == 3003 || recording.chip->architecture == 3113);
}

void add_loop_indices(const std::vector<Step>& steps, SymbolNames& names) {
  for (const Step& step : steps) {
    if (const auto* loop = std::get_if<Step::Loop>(&step.action)) {
      names.insert(loop->index);
      add_loop_indices(loop->body, names);
    } else if (const auto* branch = std::get_if<Step::Branch>(&step.action)) {
      add_loop_indices(branch->then, names);
      add_loop_indices(branch->otherwise, names);
    }
  }
}

void move_to_end(std::vector<Finding> more, std::vector<Finding>& findings) {
  std::ranges::move(more, std::back_inserter(findings));
}

}  // namespace

FieldChecks::FieldChecks(const Manifest& manifest, std::span<const ir::TensorType> arguments)
    : release_(manifest.recording.release),
      cores_cooperate_(!keeps_cores_apart(manifest.recording)),
      is_for_kirin_(is_for_kirin(manifest.recording)) {
  add_loop_indices(manifest.control, symbols_);
  const Recording& recording = manifest.recording;
  for (size_t i = 0; i < arguments.size(); ++i) {
    // The graph pads an NZ argument, so its sizes there are not those of its data.
    if (!recording.arguments[i].nz) shapes_.emplace(recording.arguments[i].name, arguments[i].shape);
  }
}

std::vector<Finding> FieldChecks::of_stage(const Bodies& bodies, const Progress& progress) {
  std::vector<Finding> findings;
  if (!std::exchange(has_seen_first_stage_, true)) {
    for (const auto& [name, functions] : bodies) {
      for (const Function& function : functions)
        symbols_.insert(function.terms.symbols().begin(), function.terms.symbols().end());
    }
  }
  const Callees callees(bodies);
  for (const auto& [name, functions] : bodies) {
    for (const Function& function : functions) move_to_end(of_function(function, progress), findings);
    move_to_end(of_body(functions, callees, progress), findings);
  }
  move_to_end(unknown_fields_.changes_in(bodies), findings);
  if (is_for_kirin_ && progress.has_run("SubgraphToFunction")) {
    findings.push_back(
        {FindingKind::kUnsupported,
         "subfunc_param, in_param_loc and out_param_loc, which the code generator for this chip reads"});
  }
  return findings;
}

std::vector<Finding> FieldChecks::of_function(const Function& function, const Progress& progress) const {
  std::vector<Finding> findings;
  move_to_end(check_memories(function, progress, cores_cooperate_), findings);
  move_to_end(check_partition(function, progress, cores_cooperate_), findings);
  move_to_end(check_connections(function), findings);
  move_to_end(check_symbols(function, symbols_, progress), findings);
  move_to_end(check_element_types(function), findings);
  move_to_end(check_padding(function, progress), findings);
  move_to_end(check_codegen_attributes(function, progress, release_), findings);
  return findings;
}

std::vector<Finding> FieldChecks::of_body(const std::vector<Function>& body, const Callees& callees,
                                          const Progress& progress) const {
  return check_copies(body, callees, shapes_, progress, release_);
}

}  // namespace flowverify::pypto
