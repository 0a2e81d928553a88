#include "frontend/pypto/front_end.h"

#include <utility>

#include "frontend/pypto/chain.h"
#include "frontend/pypto/read/data_files.h"
#include "frontend/pypto/recording.h"
#include "frontend/pypto/variants.h"

namespace flowverify::pypto {
namespace {

class RecordedStages final : public frontend::Stages {
 public:
  RecordedStages(Files files, std::vector<ir::TensorType> arguments, frontend::Settings settings)
      : files_(std::move(files)), importer_(files_, std::move(arguments)), settings_(std::move(settings)) {}

  std::optional<ir::Program> advance_to(size_t stage) override {
    const bool changed = importer_.advance_to(stage);
    if (std::exchange(started_, true) && !changed) return std::nullopt;
    return importer_.program(settings_);
  }

  std::optional<ir::Program> probed_program() const override {
    frontend::Settings settings = settings_;
    settings.probes = true;
    return importer_.program(settings);
  }

  bool changed_beyond_program() const override { return importer_.dump_changed(); }

  std::vector<Finding> inspect(const frontend::OrderJudge& judge) override {
    return importer_.inspect(judge);
  }

  std::optional<frontend::Printing> printing() const override {
    return Importer::printing_of({&importer_, 1}, settings_);
  }

  std::vector<std::string> files_needed() const override { return importer_.files_needed(); }
  std::string read(const std::string& file) const override { return files_.read(file); }

  std::optional<std::string> source_text(const std::string& file) const override {
    return pypto::source_text(files_.folder, file);
  }

 private:
  Files files_;
  Importer importer_;
  frontend::Settings settings_;
  bool started_ = false;
};

class RecordedKernel final : public frontend::Kernel {
 public:
  // Without `stored_types`, the recording's data files give the types of its arguments.
  explicit RecordedKernel(Files files, std::optional<std::vector<Types>> stored_types = std::nullopt)
      : files_(std::move(files)),
        recording_(read_recording(files_)),
        stored_types_(std::move(stored_types)) {}

  std::vector<std::string> stage_names() const override {
    std::vector<std::string> names;
    names.reserve(recording_.stages.size());
    for (const Recording::Stage& stage : recording_.stages) names.push_back(stage.name);
    return names;
  }

  bool is_recorded(size_t stage) const override { return recording_.stages[stage].file.has_value(); }
  std::optional<int> recorded_ranks() const override { return recording_.ranks; }

  frontend::Lowered lower(const frontend::Settings& asked) const override {
    frontend::Lowered lowered{.launches = static_cast<int>(recording_.data.size())};
    frontend::Settings settings = asked;
    if (settings.launches == 0) settings.launches = *lowered.launches;
    const DataPaths data =
        stored_types_ ? DataPaths() : data_paths(files_, recording_.data, settings.launches);
    for (const std::vector<std::string>& launch : data) lowered.data.push_back({launch});
    const std::vector<Types> by_rank = stored_types_ ? *stored_types_ : types_of_inputs(recording_, data);
    const Types types = common_types(by_rank);
    // These refuse stored types that are not one for each argument.
    lowered.stages = recording_.variants.empty() ? std::make_unique<RecordedStages>(files_, types, settings)
                                                 : stages_of_variants(files_, recording_, by_rank, settings);
    for (size_t i = 0; i < types.size(); ++i) {
      lowered.arguments.push_back({.name = recording_.arguments[i].name,
                                   .type = types[i].type,
                                   .shape = types[i].shape,
                                   .bounds = bounds_given(recording_, i, types[i].type)});
    }
    return lowered;
  }

 private:
  Files files_;
  Recording recording_;
  std::optional<std::vector<Types>> stored_types_;  // by rank
};

std::unique_ptr<frontend::Kernel> open_recording(const frontend::Source& source) {
  if (!source.later_kernels.empty()) return open_chain(source);
  return std::make_unique<RecordedKernel>(files_in(source.path));
}

std::unique_ptr<frontend::Kernel> reopen_recording(const frontend::Source& source,
                                                   const frontend::Stored& stored) {
  if (!source.later_kernels.empty()) return reopen_chain(source, stored);
  return std::make_unique<RecordedKernel>(stored_recording(source.path, stored), stored.arguments);
}

}  // namespace

constinit const frontend::FrontEnd kFrontEnd{.case_key = "recording",
                                             .noun = "a recording",
                                             .manifest = kManifest,
                                             .self_contained = true,
                                             .chains = true,
                                             .open = open_recording,
                                             .reopen = reopen_recording};

}  // namespace flowverify::pypto
