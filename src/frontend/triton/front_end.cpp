#include "frontend/triton/front_end.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/sorted.h"
#include "frontend/triton/kernel_files.h"
#include "frontend/triton/lower/host_program.h"

namespace flowverify::triton {
namespace {

// What a Kernel and its Stages share, since either may outlive the other.
struct OpenRecording {
  explicit OpenRecording(const frontend::Files& folder)
      : files(folder), manifest(read_manifest(folder)), kernels(folder) {}

  const frontend::Files files;
  const Manifest manifest;
  KernelFiles kernels;
};

class TritonStages final : public frontend::Stages {
 public:
  TritonStages(std::shared_ptr<OpenRecording> recording, std::vector<frontend::Types> types, int launches)
      : recording_(std::move(recording)), types_(std::move(types)), launches_(launches) {}

  std::optional<ir::Program> advance_to(size_t stage) override {
    const Manifest& manifest = recording_->manifest;
    if (!manifest.is_recorded(stage))
      refuse("{}: the stage {} was not recorded", manifest.file, manifest.stages[stage]);
    const std::optional<size_t> last = std::exchange(stage_, stage);
    const auto is_unchanged = [&](const Manifest::Kernel& kernel) {
      return kernel.files[stage] == kernel.files[*last];
    };
    has_new_text_ = !last || !std::ranges::all_of(manifest.kernels, is_unchanged);
    if (!has_new_text_) return std::nullopt;
    return lower_recording({manifest, recording_->kernels.at_stage(manifest, stage), types_}, launches_);
  }

  bool changed_beyond_program() const override { return has_new_text_; }

  std::vector<std::string> files_needed() const override {
    std::vector<std::string> files{kManifestFile};
    for (const Manifest::Kernel& kernel : recording_->manifest.kernels)
      files.insert(files.end(), {kernel.files.front(), kernel.files[stage_.value_or(0)]});
    sort_without_repeats(files);
    return files;
  }

  std::string read(const std::string& file) const override { return recording_->files.read(file); }

  std::optional<std::string> source_text(const std::string& file) const override {
    for (const auto& [location, source] : recording_->manifest.sources) {
      if (source.name == file && source.copy)
        return frontend::copied_source(recording_->files.folder, *source.copy);
    }
    return std::nullopt;
  }

 private:
  std::shared_ptr<OpenRecording> recording_;
  std::vector<frontend::Types> types_;  // by rank
  int launches_;
  std::optional<size_t> stage_;
  bool has_new_text_ = false;  // since the stage that was asked for before
};

class TritonKernel final : public frontend::Kernel {
 public:
  // Without `stored_types`, the recording's data files give the types of its arguments.
  explicit TritonKernel(const frontend::Files& files,
                        std::optional<std::vector<frontend::Types>> stored_types = std::nullopt)
      : recording_(std::make_shared<OpenRecording>(files)), stored_types_(std::move(stored_types)) {}

  std::vector<std::string> stage_names() const override { return manifest().stages; }
  bool is_recorded(size_t stage) const override { return manifest().is_recorded(stage); }
  std::optional<int> recorded_ranks() const override { return manifest().ranks; }

  std::optional<std::string> why_unmodelled(size_t stage) const override {
    const std::vector<StageKernel> kernels = recording_->kernels.at_stage(manifest(), stage);
    for (size_t i = 0; i < kernels.size(); ++i) {
      const std::string& name = manifest().kernels[i].name;
      if (kernels[i].has_other_parameters) return fmt::format("the pass changes the parameters of {}", name);
      if (const std::optional<std::string>& operation = kernels[i].file->unmodelled)
        return fmt::format("{} in {} is not modelled", *operation, name);
    }
    return std::nullopt;
  }

  frontend::Lowered lower(const frontend::Settings& settings) const override {
    const int recorded = static_cast<int>(manifest().data.size());
    // Each call of a host function has steps of its own, so no recorded launch can stand for a later one.
    if (settings.launches > recorded) {
      refuse("{}: {} launches were asked for, but it holds only {}; record it again with launches={}",
             recording_->files.folder, settings.launches, recorded, settings.launches);
    }
    const int launches = settings.launches > 0 ? settings.launches : recorded;
    frontend::Lowered lowered{.launches = launches, .notes = manifest().notes};
    const frontend::DataPaths data = stored_types_
                                         ? frontend::DataPaths()
                                         : frontend::data_paths(recording_->files, manifest().data, launches);
    for (const std::vector<std::string>& launch : data) lowered.data.push_back({launch});
    std::vector<frontend::Types> by_rank = types_by_rank(data);
    const frontend::Types types = frontend::common_types(by_rank);
    for (size_t i = 0; i < types.size(); ++i) {
      const Manifest::Argument& argument = manifest().arguments[i];
      // Where the shapes of an output differ, only its recorded zeros say which each has.
      const bool varies = std::ranges::count(types[i].shape, ir::kUnknownSize) > 0;
      lowered.arguments.push_back({.name = argument.name,
                                   .type = types[i].type,
                                   .shape = types[i].shape,
                                   .takes_input = !argument.is_output || varies,
                                   .bounds = argument.tolerance});
    }
    lowered.stages = std::make_unique<TritonStages>(recording_, std::move(by_rank), launches);
    return lowered;
  }

 private:
  const Manifest& manifest() const { return recording_->manifest; }

  std::vector<frontend::Types> types_by_rank(const frontend::DataPaths& data) const {
    std::vector<std::string> names;
    names.reserve(manifest().arguments.size());
    for (const Manifest::Argument& argument : manifest().arguments) names.push_back(argument.name);
    if (!stored_types_) return frontend::types_of_inputs(names, data);
    const auto is_whole = [&](const frontend::Types& types) { return types.size() == names.size(); };
    if (std::ssize(*stored_types_) != manifest().ranks || !std::ranges::all_of(*stored_types_, is_whole))
      refuse("{}: its arguments are not those of its data", manifest().file);
    return *stored_types_;
  }

  std::shared_ptr<OpenRecording> recording_;
  std::optional<std::vector<frontend::Types>> stored_types_;  // by rank
};

std::unique_ptr<frontend::Kernel> open_triton_recording(const frontend::Source& source) {
  return std::make_unique<TritonKernel>(frontend::files_in(source.path));
}

std::unique_ptr<frontend::Kernel> reopen_triton_recording(const frontend::Source& source,
                                                          const frontend::Stored& stored) {
  return std::make_unique<TritonKernel>(frontend::stored_files(source.path, stored), stored.arguments);
}

}  // namespace

constinit const frontend::FrontEnd kFrontEnd{.case_key = "triton",
                                             .noun = "a Triton recording",
                                             .manifest = kManifestFile,
                                             .self_contained = true,
                                             .open = open_triton_recording,
                                             .reopen = reopen_triton_recording};

}  // namespace flowverify::triton
