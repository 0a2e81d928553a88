#include "frontend/pypto/front_end.h"

#include <utility>

#include "base/error.h"
#include "frontend/pypto/recording.h"
#include "ir/common_shape.h"
#include "tensor/tensor_file.h"

namespace flowverify::pypto {
namespace {

class RecordedStages final : public frontend::Stages {
 public:
  RecordedStages(Files files, std::vector<ir::TensorType> arguments)
      : files_(std::move(files)), importer_(files_, std::move(arguments)) {}

  std::optional<ir::Program> advance_to(size_t stage) override {
    const bool changed = importer_.advance_to(stage);
    if (std::exchange(started_, true) && !changed) return std::nullopt;
    return importer_.program();
  }

  std::vector<Finding> inspect(const frontend::OrderJudge& judge) override {
    return importer_.inspect(judge);
  }

  std::vector<std::string> files_needed() const override { return importer_.files_needed(); }
  std::string read(const std::string& file) const override { return files_.read(file); }

  std::optional<std::string> source_text(const std::string& file) const override {
    return pypto::source_text(files_.folder, file);
  }

 private:
  Files files_;
  Importer importer_;
  bool started_ = false;
};

// The manifest gives no types or shapes, so they come from the ranks' recorded inputs, which must agree.
std::vector<ir::TensorType> types_of_inputs(const Recording& recording,
                                            const std::vector<std::string>& data) {
  std::vector<ir::TensorType> types;
  for (const std::string& path : data) {
    const TensorFile file = TensorFile::open(path);
    for (size_t i = 0; i < recording.arguments.size(); ++i) {
      const StoredTensor& stored = file.at(frontend::kInputKey + recording.arguments[i].name);
      if (!stored.type) refuse("{}: '{}' has the unknown type {}", path, stored.name, stored.type_name);
      if (i == types.size()) types.push_back({*stored.type, stored.shape});
      ir::TensorType& common = types[i];
      if (common.type != *stored.type || stored.shape.size() != common.shape.size()) {
        refuse("{}: '{}' is {}{}, but on rank 0 it is {} with {} dimensions", path, stored.name,
               name_of(*stored.type), to_string(stored.shape), name_of(common.type), common.shape.size());
      }
      ir::widen_to_fit(stored.shape, common.shape);
    }
  }
  return types;
}

class RecordedKernel final : public frontend::Kernel {
 public:
  // Without `stored_types`, the recording's data files give the types of its arguments.
  explicit RecordedKernel(Files files, std::optional<std::vector<ir::TensorType>> stored_types = std::nullopt)
      : files_(std::move(files)),
        recording_(read_recording(files_)),
        stored_types_(std::move(stored_types)) {}

  std::vector<std::string> stage_names() const override {
    std::vector<std::string> names;
    names.reserve(recording_.stages.size());
    for (const Recording::Stage& stage : recording_.stages) names.push_back(stage.name);
    return names;
  }

  std::optional<int> recorded_ranks() const override { return recording_.ranks; }

  frontend::Lowered lower(const frontend::Settings& /*settings*/) const override {
    frontend::Lowered lowered{.launches = 1};
    if (!stored_types_) {
      for (const std::string& file : recording_.data)
        lowered.data.push_back(path_inside(files_.folder, file));
    }
    const std::vector<ir::TensorType> types =
        stored_types_ ? *stored_types_ : types_of_inputs(recording_, lowered.data);
    // This refuses stored types that are not one for each argument.
    lowered.stages = std::make_unique<RecordedStages>(files_, types);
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
  std::optional<std::vector<ir::TensorType>> stored_types_;
};

std::unique_ptr<frontend::Kernel> open_recording(const frontend::Source& source) {
  return std::make_unique<RecordedKernel>(files_in(source.path));
}

std::unique_ptr<frontend::Kernel> reopen_recording(const frontend::Source& source,
                                                   const frontend::Stored& stored) {
  // A stage file is not stored if later ones replace all of its bodies, so it reads as one that changes none.
  const auto read = [stored](const std::string& file) -> std::string {
    return stored.files.contains(file) || file == kManifest ? stored.read(file) : "{}";
  };
  return std::make_unique<RecordedKernel>(Files{source.path, read}, stored.arguments);
}

}  // namespace

constinit const frontend::FrontEnd kFrontEnd{.case_key = "recording",
                                             .noun = "a recording",
                                             .manifest = kManifest,
                                             .self_contained = true,
                                             .open = open_recording,
                                             .reopen = reopen_recording};

}  // namespace flowverify::pypto
