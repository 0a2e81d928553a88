#include <algorithm>
#include <future>
#include <iterator>
#include <set>

#include "base/error.h"
#include "frontend/pypto/chip/chips.h"
#include "frontend/pypto/inspect/inspector.h"
#include "frontend/pypto/inspect/kept_arithmetic.h"
#include "frontend/pypto/lower/control.h"
#include "frontend/pypto/lower/opcodes/cube.h"
#include "frontend/pypto/lower/partition_order.h"
#include "frontend/pypto/lower/prints.h"
#include "frontend/pypto/lower/shared_windows.h"
#include "frontend/pypto/names/authors_words.h"
#include "frontend/pypto/read/manifest.h"
#include "frontend/pypto/read/passed_extents.h"
#include "frontend/pypto/read/passed_offsets.h"
#include "frontend/pypto/read/stage_file.h"
#include "frontend/pypto/recording.h"

namespace flowverify::pypto {
namespace {

std::set<int64_t> incast_slots_of(const Bodies& bodies) {
  std::set<int64_t> slots;
  for (const auto& [name, functions] : bodies) {
    for (const Port& incast : functions.back().incasts)
      slots.insert(incast.slots.begin(), incast.slots.end());
  }
  return slots;
}

// The passes after which an unchanged graph would be lowered to another program.
std::pair<bool, bool> passes_that_lowering_heeds(const Progress& progress) {
  return {progress.has_run("AutoCast"), progress.has_run(kPassThatWiresProducts)};
}

PendingCasts pending_casts_of(const Recording& recording, const Progress& progress) {
  if (progress.has_run("AutoCast")) return PendingCasts::kNone;
  const std::optional<chip::Chip> chip = chip::chip_of(recording);
  return chip ? casts_for_chip(chip->architecture, recording.release) : PendingCasts::kNone;
}

// Adds a recording's groups to a program, and gives their numbers there. A group that splits the ranks as one
// of an earlier kernel does is taken to be that one.
std::vector<int32_t> add_groups(const Recording& recording, ir::Program& program) {
  std::vector<int32_t> numbers;
  for (const ir::Group& group : recording.groups) {
    int32_t number = 0;
    const auto is_same = [&] {
      return program.groups[number].parts == group.parts && std::ranges::count(numbers, number) == 0;
    };
    while (number < std::ssize(program.groups) && !is_same()) ++number;
    if (number == std::ssize(program.groups))
      program.groups.push_back({fmt::format("group{}", number), group.parts});
    numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

std::string prefix_for_kernel(std::string kernel, std::span<const std::string> taken) {
  std::ranges::replace(kernel, '/', '_');
  std::string prefix = kernel + "/";
  for (int number = 2; std::ranges::count(taken, prefix) > 0; ++number)
    prefix = fmt::format("{}-{}/", kernel, number);
  return prefix;
}

struct Importer::State {
  Files files;
  std::vector<ir::TensorType> arguments;
  std::string prefix;
  Manifest manifest;
  int32_t first_rank = 0;  // that runs it
  MissingStages missing;
  size_t stages_read = 0;  // those that were not recorded count too
  Progress progress;
  Progress progress_of_bodies;  // at the last stage that was recorded
  KeptArithmetic arithmetic;
  FieldChecks fields;
  Bodies bodies;
  std::map<std::string, std::set<size_t>> stages_needed;  // by body
  SlotRoles roles;
  FirstLines lines;
  std::string binding_pattern;
  AuthorsWords words;
  Fingerprints fingerprints;
  Fingerprints earlier_fingerprints;  // of the stage that was asked for before
  std::set<std::string> strays;       // bodies that the first stage lacks, and so nothing calls
  std::future<StageFile> next_file;   // last, so that it is waited for before the rest goes

  StageFile take_next_file();
  bool read_next_stage();
  void lower_stage(StageWriter& writer, WindowPool& windows, frontend::Printing* printing) const;
};

// Parsing a stage takes about as long as lowering one, so a thread parses the next meanwhile.
StageFile Importer::State::take_next_file() {
  const auto parse = [this](size_t stage) {
    const std::string file = manifest.recording.stages.at(stage).file.value_or("");
    return parse_stage(files.read(file), shown_path(files, file));
  };
  StageFile taken = next_file.valid() ? next_file.get() : parse(stages_read);
  // Many callers want only the first stage.
  const std::vector<Recording::Stage>& stages = manifest.recording.stages;
  size_t next = stages_read + 1;
  while (next < stages.size() && !stages[next].file) ++next;
  if (stages_read > 0 && next < stages.size()) next_file = std::async(std::launch::async, parse, next);
  return taken;
}

bool Importer::State::read_next_stage() {
  const Recording::Stage& stage = manifest.recording.stages.at(stages_read);
  progress.reach(stage.name);
  if (!stage.file) {
    ++stages_read;
    return false;
  }
  const std::string& file = *stage.file;
  const Progress before = std::exchange(progress_of_bodies, progress);
  auto [changed, new_fingerprints] = take_next_file();
  for (const auto& [name, fingerprint] : new_fingerprints) fingerprints[name] = fingerprint;
  for (auto& [name, functions] : changed) {
    if (stages_read > 0 && !bodies.contains(name)) strays.insert(name);
    std::set<size_t>& needed = stages_needed[name];
    point_extents_at_arguments(functions);
    const bool views_inherit = point_views_at_arguments(bodies[name], functions);
    const bool copies_inherit =
        missing.target_offsets.empty() && inherit_target_offsets(bodies[name], functions);
    if (!copies_inherit && !views_inherit) needed.clear();
    needed.insert(stages_read);
    add_partition_order(functions.back());
    std::swap(bodies[name], functions);
  }
  words.read_later_stage(stages_read, /*earlier=*/changed, bodies, missing);
  if (stages_read++ > 0)
    return !changed.empty() || passes_that_lowering_heeds(before) != passes_that_lowering_heeds(progress);

  for (const std::string& name : manifest.bodies) {
    if (!bodies.contains(name)) refuse("{}: the body '{}' is missing", shown_path(files, file), name);
  }
  roles = infer_slot_roles(manifest, arguments, bodies);
  if (const auto misfit = argument_misfit(manifest, arguments, bodies))
    refuse("{}: {}", shown_path(files, manifest.recording.data.front()[first_rank]), *misfit);
  lines = first_lines(bodies);
  binding_pattern = binding_pattern_of(manifest, bodies);
  words.read_first_stage(files, manifest, bodies);
  return true;
}

void Importer::State::lower_stage(StageWriter& writer, WindowPool& windows,
                                  frontend::Printing* printing) const {
  const Recording& recording = manifest.recording;
  ir::Program& program = writer.program;
  program.name += (program.name.empty() ? "" : "+") + recording.kernel;
  writer.set_prefixes(prefix, recording.variants.empty() ? prefix : "");
  writer.use_words(words);
  Handovers handovers(writer);
  Memory memory(writer, handovers);
  Slots slots(writer, memory, handovers, recording, arguments, roles);
  Stage stage{writer, memory, slots, handovers, windows, add_groups(recording, program)};
  stage.release = recording.release;
  stage.progress = progress;
  stage.missing = missing;
  stage.pending_casts = pending_casts_of(recording, progress);
  stage.incast_slots = incast_slots_of(bodies);
  stage.printing = printing;

  const ir::Block control = writer.collect([&] { lower_control(stage, manifest, bodies, lines, words); });
  windows.add_prologue();
  slots.add_prologue();
  writer.splice(control);
  slots.add_epilogue();
  for (const std::string& name : strays)
    program.unsupported.push_back(
        {fmt::format("the body {} is new since the first stage, and nothing calls it", name)});
  for (const auto& [name, functions] : bodies) {
    for (const Function& leaf : functions) {
      if (!leaf.has_ambiguous_extents) continue;
      program.unsupported.push_back(
          {fmt::format("the calls of {} pass several sets of valid extents, and this stage does not show "
                       "which one an operation takes",
                       leaf.name)});
    }
  }
  if (missing.view_arguments.empty() || !progress.has_run("InferParamIndex")) return;
  if (const Function* leaf = shared_leaf_with_constant_view(bodies)) {
    program.unsupported.push_back({fmt::format(
        "each call of {} may put a view of global memory in another place, which this stage does "
        "not show; record the stage {} too",
        leaf->name, missing.view_arguments)});
  }
}

Importer::Importer(Files files, std::vector<ir::TensorType> arguments, std::string prefix, size_t variant)
    : state_(std::make_unique<State>()) {
  state_->prefix = std::move(prefix);
  state_->manifest = read_manifest(files, variant);
  if (const auto& variants = state_->manifest.recording.variants; !variants.empty())
    state_->first_rank = variants[variant].ranks.front();
  state_->missing = missing_stages_of(state_->manifest.recording);
  state_->files = std::move(files);
  state_->arguments = std::move(arguments);
  if (state_->arguments.size() != state_->manifest.recording.arguments.size()) {
    refuse("{}: its arguments are not those of its data", shown_path(state_->files, kManifest));
  }
  state_->fields = FieldChecks(state_->manifest, state_->arguments);
}

Importer::Importer(Importer&&) noexcept = default;
Importer::~Importer() = default;

bool Importer::advance_to(size_t stage) {
  if (const Recording::Stage& wanted = state_->manifest.recording.stages.at(stage); !wanted.file)
    refuse("{}: the stage {} was not recorded", shown_path(state_->files, kManifest), wanted.name);
  state_->earlier_fingerprints = state_->fingerprints;
  bool changed = false;
  while (state_->stages_read <= stage) changed |= state_->read_next_stage();
  return changed;
}

bool Importer::dump_changed() const {
  return differ(state_->earlier_fingerprints, state_->fingerprints, state_->progress.has_run("OoOSchedule"));
}

ir::Program Importer::program_of(std::span<const Importer> chain, const frontend::Settings& settings,
                                 frontend::Printing* printing) {
  StageWriter writer(
      {.ranks = chain.front().state_->manifest.recording.ranks, .order = ir::Order::kDataflow});
  writer.adds_probes = settings.probes;
  WindowPool windows(writer, settings);
  for (const Importer& kernel : chain) {
    const bool is_last = &kernel == &chain.back();
    windows.begin_kernel(kernel.state_->manifest.recording.release, is_last);
    kernel.lower(writer, windows, printing);
    if (!is_last || (settings.launches > 1 && windows.is_pooled())) windows.add_ending();
  }
  if (writer.program.files.empty()) writer.program.files.emplace_back(kManifest);
  return std::move(writer.program);
}

void Importer::lower(StageWriter& writer, WindowPool& windows, frontend::Printing* printing) const {
  try {
    state_->lower_stage(writer, windows, printing);
  } catch (const InputError& error) {
    const Recording::Stage& stage = state_->manifest.recording.stages.at(state_->stages_read - 1);
    refuse("{}: {}", shown_path(state_->files, stage.file.value_or("")), error.what());
  }
}

const std::string& Importer::binding_pattern() const { return state_->binding_pattern; }

std::optional<frontend::Printing> Importer::printing_of(std::span<const Importer> chain,
                                                        const frontend::Settings& settings) {
  if (std::ranges::none_of(chain, &Importer::prints)) return std::nullopt;
  frontend::Printing printing;
  printing.program = program_of(chain, settings, &printing);
  return printing;
}

bool Importer::prints() const { return has_prints(state_->bodies); }

bool Importer::writes(size_t argument) const { return state_->roles.written.contains(argument); }

std::vector<Finding> Importer::inspect(const frontend::OrderJudge& judge) {
  std::vector<Finding> findings =
      inspect_stage(state_->manifest.recording, state_->bodies, state_->progress, state_->fields, judge);
  std::ranges::move(state_->arithmetic.check(state_->bodies), std::back_inserter(findings));
  for (Finding& finding : findings) {
    for (Site& site : finding.sites) site.rank = state_->first_rank;
  }
  return findings;
}

std::vector<std::string> Importer::files_needed() const {
  std::set<size_t> stages = {0};  // it tells the roles of slots
  for (const auto& [body, needed] : state_->stages_needed) stages.insert(needed.begin(), needed.end());
  stages.insert(state_->words.stages_needed().begin(), state_->words.stages_needed().end());
  std::vector<std::string> files = {kManifest};
  for (const size_t stage : stages) {
    if (const auto& file = state_->manifest.recording.stages[stage].file) files.push_back(*file);
  }
  files.insert(files.end(), state_->words.sources_needed().begin(), state_->words.sources_needed().end());
  return files;
}

}  // namespace flowverify::pypto
