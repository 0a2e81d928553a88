#include "frontend/fv/front_end.h"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"
#include "frontend/fv/compile.h"

namespace flowverify::fv {
namespace {

struct CompiledFile {
  std::string path;
  Compiled compiled;
};

class CompiledStages final : public frontend::Stages {
 public:
  explicit CompiledStages(std::vector<CompiledFile> files) : files_(std::move(files)) {}

  std::optional<ir::Program> advance_to(size_t stage) override {
    return std::move(files_[stage].compiled.kernel);
  }

  std::vector<std::string> files_needed() const override {
    std::vector<std::string> paths;
    for (const CompiledFile& stage : files_) {
      for (const SourceFile& source : stage.compiled.files) paths.push_back(source.path);
    }
    return paths;
  }

  std::string read(const std::string& file) const override { return source_text(file).value_or(""); }

  std::optional<std::string> source_text(const std::string& file) const override {
    for (const CompiledFile& stage : files_) {
      for (const SourceFile& source : stage.compiled.files) {
        if (source.path == file) return source.text;
      }
    }
    return std::nullopt;
  }

 private:
  std::vector<CompiledFile> files_;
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

Options options_from(const frontend::Settings& settings, const ReadFile& read) {
  Options options{.ranks = settings.ranks, .groups = settings.groups, .read = read};
  for (const Parameter& parameter : settings.parameters) {
    std::erase_if(options.parameters, [&](const Parameter& old) { return old.name == parameter.name; });
    options.parameters.push_back(parameter);
  }
  return options;
}

// All stages run on the same inputs, so they must take the same arguments and be launched equally often.
void refuse_unlike_stage(const CompiledFile& first, const CompiledFile& later,
                         const frontend::Settings& settings) {
  const std::string wanted = signature_of(first.compiled.kernel);
  if (const std::string own = signature_of(later.compiled.kernel); own != wanted)
    refuse("{}: its kernel takes {}, but that of {} takes {}", later.path, own, first.path, wanted);
  const int launches = later.compiled.launches;
  if (settings.launches == 0 && launches > 1 && launches != first.compiled.launches) {
    refuse("{}: it has {} launches, but {} has {}; give the case one number with 'launches'", later.path,
           launches, first.path, first.compiled.launches);
  }
}

frontend::Argument declared_argument(const Compiled& compiled, size_t position) {
  const ir::Argument& declared = compiled.kernel.arguments[position];
  frontend::Argument argument{.name = declared.name,
                              .type = compiled.kernel.buffers[declared.buffer].type,
                              .shape = Dims(declared.shape),
                              .takes_input = declared.role != ir::Argument::Role::kOut,
                              .in_reference = compiled.reference && compiled.has_golden[position]};
  for (const InputHint& hint : compiled.inputs) {
    if (hint.argument != argument.name) continue;
    const bool normal = hint.distribution == InputHint::Distribution::kNormal;
    argument.distribution =
        Distribution{normal ? Distribution::Kind::kNormal : Distribution::Kind::kUniform, hint.a, hint.b};
  }
  // A tolerance that names the argument overrides one that is for all outputs.
  for (const std::string& key : {std::string(), argument.name}) {
    for (const ToleranceHint& hint : compiled.tolerances) {
      if (hint.argument == key) argument.bounds.override_with(hint.bounds);
    }
  }
  return argument;
}

class WrittenKernel final : public frontend::Kernel {
 public:
  WrittenKernel(frontend::Source source, ReadFile read)
      : source_(std::move(source)), read_(std::move(read)), text_(read_(source_.path)) {}

  // A later stage is named after its file, with a number if that name is taken.
  std::vector<std::string> stage_names() const override {
    std::vector<std::string> names{"source"};
    std::set<std::string> taken{names[0], frontend::kAllStages, frontend::kFirstStage};
    for (const std::string& path : source_.later_stages) {
      const std::string stem = std::filesystem::path(path).stem();
      std::string name = stem;
      for (int repeat = 2; !taken.insert(name).second; ++repeat) name = fmt::format("{}-{}", stem, repeat);
      names.push_back(name);
    }
    return names;
  }

  std::optional<std::string> unmet_requirement(const frontend::Settings& settings) const override {
    return fv::unmet_requirement(text_, source_.path, options_from(settings, read_));
  }

  std::vector<frontend::RangedParameter> ranged_parameters(
      const frontend::Settings& settings) const override {
    return fv::ranged_parameters(text_, source_.path, options_from(settings, read_));
  }

  bool is_meant_for_several_ranks() const override {
    return fv::is_meant_for_several_ranks(text_, source_.path, read_);
  }

  frontend::Lowered lower(const frontend::Settings& settings) const override {
    std::vector<CompiledFile> files = compile_stages(settings);
    Compiled& first = files[0].compiled;
    frontend::Lowered lowered{.parameters = first.parameters};
    for (size_t i = 0; i < first.kernel.arguments.size(); ++i)
      lowered.arguments.push_back(declared_argument(first, i));
    for (const CompiledFile& file : files) {
      for (const Parameter& parameter : file.compiled.parameters)
        lowered.parameter_names.insert(parameter.name);
    }
    if (first.says_launches) lowered.launches = first.launches;
    lowered.reference = std::move(first.reference);
    lowered.stages = std::make_unique<CompiledStages>(std::move(files));
    return lowered;
  }

 private:
  std::vector<CompiledFile> compile_stages(const frontend::Settings& settings) const {
    const Options options = options_from(settings, read_);
    std::vector<CompiledFile> files;
    files.push_back({source_.path, compile(text_, source_.path, options)});
    for (const std::string& path : source_.later_stages) {
      files.push_back({path, compile(read_(path), path, options)});
      refuse_unlike_stage(files.front(), files.back(), settings);
    }
    return files;
  }

  frontend::Source source_;
  ReadFile read_;
  std::string text_;  // of the first stage
};

std::unique_ptr<frontend::Kernel> open_program(const frontend::Source& source) {
  return std::make_unique<WrittenKernel>(
      source, [](const std::string& path) { return read_text(path, limits::kTextBytes); });
}

std::unique_ptr<frontend::Kernel> reopen_program(const frontend::Source& source,
                                                 const frontend::Stored& stored) {
  return std::make_unique<WrittenKernel>(source, stored.read);
}

bool is_file_of_functions(const std::string& path) {
  try {
    return is_only_for_import(read_text(path, limits::kTextBytes));
  } catch (const InputError&) {
    return false;  // It is then opened as a case, which reports why it cannot be read.
  }
}

}  // namespace

constinit const frontend::FrontEnd kFrontEnd{.case_key = "program",
                                             .noun = "a .fv program",
                                             .extension = ".fv",
                                             .open = open_program,
                                             .reopen = reopen_program,
                                             .is_only_a_part = is_file_of_functions};

}  // namespace flowverify::fv
