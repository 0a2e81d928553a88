#include "frontend/pypto/variants.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "frontend/pypto/lower/shared_windows.h"
#include "frontend/pypto/lower/slots.h"
#include "frontend/pypto/lower/window_pool.h"

namespace flowverify::pypto {
namespace {

using Role = ir::Argument::Role;

// The types of a variant's own arguments, as its own ranks have them.
Types types_of_variant(const Recording::Variant& variant, std::span<const Types> by_rank) {
  std::vector<Types> own;
  own.reserve(variant.ranks.size());
  for (const int32_t rank : variant.ranks) {
    Types& types = own.emplace_back();
    for (const size_t argument : variant.arguments) types.push_back(by_rank[rank][argument]);
  }
  return common_types(own);
}

// This rank's number, which is its position in a group that has all the ranks in their order.
ExprId rank_in_world(StageWriter& writer) {
  std::vector<ir::Group>& groups = writer.program.groups;
  ir::Group world{"world", {std::vector<int32_t>(writer.program.ranks)}};
  std::iota(world.parts[0].begin(), world.parts[0].end(), 0);
  const int64_t group = std::ranges::find(groups, world.parts, &ir::Group::parts) - groups.begin();
  if (group == std::ssize(groups)) groups.push_back(std::move(world));
  return writer.algebra().exprs().make({.kind = ir::ExprKind::kRank, .value = group});
}

// It halves the list, so that the expression stays shallow for any number of ranks.
ExprId is_one_of(ir::Exprs& exprs, ExprId rank, std::span<const int32_t> ranks) {
  if (ranks.size() == 1) return exprs.binary(ir::ExprKind::kEqual, rank, exprs.constant(ranks[0]));
  const ExprId in_first_half = is_one_of(exprs, rank, ranks.first(ranks.size() / 2));
  return exprs.binary(ir::ExprKind::kOr, in_first_half,
                      is_one_of(exprs, rank, ranks.subspan(ranks.size() / 2)));
}

class VariantStages final : public frontend::Stages {
 public:
  VariantStages(Files files, Recording recording, std::span<const Types> types, frontend::Settings settings)
      : files_(std::move(files)),
        recording_(std::move(recording)),
        types_(common_types(types)),
        settings_(std::move(settings)) {
    std::vector<std::string> prefixes;
    for (const Recording::Variant& variant : recording_.variants) {
      prefixes.push_back(prefix_for_kernel(variant.kernel, prefixes));
      importers_.emplace_back(files_, types_of_variant(variant, types), prefixes.back(), importers_.size());
    }
  }

  std::optional<ir::Program> advance_to(size_t stage) override {
    bool changed = false;
    for (Importer& importer : importers_) changed |= importer.advance_to(stage);
    return changed ? std::optional(program(false)) : std::nullopt;
  }

  std::optional<ir::Program> probed_program() const override { return program(true); }

  bool changed_beyond_program() const override {
    return std::ranges::any_of(importers_, &Importer::dump_changed);
  }

  std::vector<Finding> inspect(const frontend::OrderJudge& judge) override {
    std::vector<Finding> findings;
    for (Importer& importer : importers_)
      std::ranges::move(importer.inspect(judge), std::back_inserter(findings));
    return findings;
  }

  std::optional<frontend::Printing> printing() const override {
    if (std::ranges::none_of(importers_, &Importer::prints)) return std::nullopt;
    frontend::Printing printing;
    printing.program = program(false, &printing);
    return printing;
  }

  std::vector<std::string> files_needed() const override {
    std::set<std::string> files;
    for (const Importer& importer : importers_) {
      for (std::string& file : importer.files_needed()) files.insert(std::move(file));
    }
    return {files.begin(), files.end()};
  }

  std::string read(const std::string& file) const override { return files_.read(file); }

  std::optional<std::string> source_text(const std::string& file) const override {
    return pypto::source_text(files_.folder, file);
  }

 private:
  ir::Program program(bool with_probes, frontend::Printing* printing = nullptr) const {
    StageWriter writer({.ranks = recording_.ranks, .order = ir::Order::kDataflow});
    writer.adds_probes = with_probes;
    for (size_t i = 0; i < types_.size(); ++i) declare_argument(writer, recording_.arguments[i], types_[i]);
    std::vector<std::string> patterns;
    patterns.reserve(importers_.size());
    for (const Importer& importer : importers_) patterns.push_back(importer.binding_pattern());
    SharedWindows shared(writer, recording_, patterns);
    WindowPool windows(writer, settings_, &shared);
    windows.begin_kernel(recording_.release, /*is_last_of_chain=*/true);

    for (size_t variant = 0; variant < importers_.size(); ++variant) {
      shared.begin_variant(variant);
      add_variant(variant, writer, windows, printing);
    }
    if (settings_.launches > 1 && windows.is_pooled()) windows.add_ending();
    settle_roles(writer.program);
    writer.program.name = recording_.kernel;
    return std::move(writer.program);
  }

  // It notes which arguments the variant leaves alone, and so takes each for an input until then.
  void add_variant(size_t variant, StageWriter& writer, WindowPool& windows,
                   frontend::Printing* printing) const {
    const std::vector<int32_t>& ranks = recording_.variants[variant].ranks;
    for (ir::Argument& argument : writer.program.arguments) argument.role = Role::kIn;
    ir::If branch{.then = writer.collect([&] { importers_[variant].lower(writer, windows, printing); }),
                  .chooses_kernel = true};
    branch.condition = is_one_of(writer.algebra().exprs(), rank_in_world(writer), ranks);
    writer.set_cause(std::make_shared<Cause>());
    writer.steer(std::move(branch));
    for (ir::Argument& argument : writer.program.arguments) {
      if (argument.role == Role::kIn)
        argument.only_read_on.insert(argument.only_read_on.end(), ranks.begin(), ranks.end());
    }
  }

  void settle_roles(ir::Program& program) const {
    for (size_t i = 0; i < program.arguments.size(); ++i) {
      ir::Argument& argument = program.arguments[i];
      const bool is_written = std::ssize(argument.only_read_on) < program.ranks;
      if (!is_written) argument.only_read_on.clear();
      argument.role = is_written ? Role::kInOut : Role::kIn;
      if (recording_.arguments[i].unwritten) argument.role = Role::kOut;
    }
  }

  Files files_;
  Recording recording_;
  Types types_;  // that all ranks have in common
  frontend::Settings settings_;
  std::vector<Importer> importers_;  // by variant
};

}  // namespace

std::unique_ptr<frontend::Stages> stages_of_variants(const Files& files, const Recording& recording,
                                                     std::span<const Types> types,
                                                     const frontend::Settings& settings) {
  const auto fits = [&](const Types& of_rank) { return of_rank.size() == recording.arguments.size(); };
  if (std::ssize(types) != recording.ranks || !std::ranges::all_of(types, fits))
    refuse("{}: its arguments are not those of its data", shown_path(files, kManifest));
  return std::make_unique<VariantStages>(files, recording, types, settings);
}

}  // namespace flowverify::pypto
