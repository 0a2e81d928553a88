#include "cases/stages.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "cases/selection.h"

namespace flowverify::cases {
namespace {

class WrittenStages final : public Stages {
 public:
  explicit WrittenStages(std::vector<CompiledFile> files) : files_(std::move(files)) {}

  std::optional<ir::Program> advance_to(size_t stage) override {
    return std::move(files_[stage].compiled.kernel);
  }

  std::vector<std::string> files_needed() const override {
    std::vector<std::string> paths;
    paths.reserve(files_.size());
    for (const CompiledFile& file : files_) paths.push_back(file.path);
    return paths;
  }

  std::string read(const std::string& file) const override { return source_text(file).value_or(""); }

  std::optional<std::string> source_text(const std::string& file) const override {
    for (const CompiledFile& compiled : files_) {
      if (compiled.path == file) return compiled.text;
    }
    return std::nullopt;
  }

 private:
  std::vector<CompiledFile> files_;
};

class RecordedStages final : public Stages {
 public:
  RecordedStages(pypto::Files files, std::vector<ir::TensorType> arguments)
      : files_(std::move(files)), importer_(files_, std::move(arguments)) {}

  std::optional<ir::Program> advance_to(size_t stage) override {
    const bool changed = importer_.advance_to(stage);
    if (std::exchange(started_, true) && !changed) return std::nullopt;
    return importer_.program();
  }

  std::vector<std::string> files_needed() const override { return importer_.files_needed(); }
  std::string read(const std::string& file) const override { return files_.read(file); }

  std::optional<std::string> source_text(const std::string& file) const override {
    return pypto::source_text(files_.folder, file);
  }

 private:
  pypto::Files files_;
  pypto::Importer importer_;
  bool started_ = false;
};

std::string signature_of(const ir::Program& program) {
  constexpr std::array<std::string_view, 3> kRoles{"in", "out", "inout"};
  std::vector<std::string> parts;
  parts.reserve(program.arguments.size());
  for (const ir::Argument& argument : program.arguments) {
    parts.push_back(fmt::format("{} {}: {}[{}]", kRoles.at(static_cast<size_t>(argument.role)), argument.name,
                                name_of(program.buffers[argument.buffer].type),
                                fmt::join(argument.shape, ", ")));
  }
  return fmt::format("({})", fmt::join(parts, ", "));
}

}  // namespace

std::vector<std::string> stage_names(const Case& written) {
  std::vector<std::string> names{"source"};
  std::set<std::string> taken{names[0], kAllStages, kFirstStage};
  for (const std::string& path : written.stages) {
    const std::string stem = std::filesystem::path(path).stem();
    std::string name = stem;
    for (int repeat = 2; !taken.insert(name).second; ++repeat) name = fmt::format("{}-{}", stem, repeat);
    names.push_back(name);
  }
  return names;
}

std::vector<std::string> stage_names(const pypto::Recording& recording) {
  std::vector<std::string> names;
  names.reserve(recording.stages.size());
  for (const auto& stage : recording.stages) names.push_back(stage.name);
  return names;
}

std::string read_program_file(const std::string& path) { return read_text(path, limits::kTextBytes); }

fv::Options compile_options(const Case& written) {
  fv::Options options{.ranks = written.ranks, .groups = written.groups};
  for (const fv::Parameter& parameter : written.parameters) {
    std::erase_if(options.parameters, [&](const fv::Parameter& old) { return old.name == parameter.name; });
    options.parameters.push_back(parameter);
  }
  return options;
}

std::vector<CompiledFile> compile_stages(const Case& written, const ReadFile& read) {
  const fv::Options options = compile_options(written);
  std::vector<CompiledFile> files;
  const auto add = [&](const std::string& path) {
    std::string text = read(path);
    fv::Compiled compiled = fv::compile(text, path, options);
    files.push_back({path, std::move(text), std::move(compiled)});
  };
  add(written.program);
  const std::string wanted = signature_of(files[0].compiled.kernel);
  for (const std::string& path : written.stages) {
    add(path);
    if (const std::string own = signature_of(files.back().compiled.kernel); own != wanted) {
      refuse("{}: its kernel takes {}, but that of {} takes {}", path, own, written.program, wanted);
    }
    const int launches = files.back().compiled.launches;
    if (written.launches == 0 && launches > 1 && launches != files[0].compiled.launches) {
      refuse("{}: it has {} launches, but {} has {}; give the case one number with 'launches'", path,
             launches, written.program, files[0].compiled.launches);
    }
  }
  return files;
}

std::set<std::string> parameters_declared(const std::vector<CompiledFile>& files) {
  std::set<std::string> names;
  for (const CompiledFile& file : files) {
    for (const fv::Parameter& parameter : file.compiled.parameters) names.insert(parameter.name);
  }
  return names;
}

std::unique_ptr<Stages> written_stages(std::vector<CompiledFile> files) {
  return std::make_unique<WrittenStages>(std::move(files));
}

std::unique_ptr<Stages> recorded_stages(pypto::Files files, std::vector<ir::TensorType> arguments) {
  return std::make_unique<RecordedStages>(std::move(files), std::move(arguments));
}

}  // namespace flowverify::cases
