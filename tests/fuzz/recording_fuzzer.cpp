// The input is a manifest and its stage files, with a newline between them. A stage file is named by the
// number of its line, from 0. The input must give either an InputError, or stages that are inspected, run and
// analysed to an end.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "check/analysis.h"
#include "frontend/pypto/recording.h"
#include "frontend/pypto/variants.h"
#include "interp/run.h"
#include "verify/prove_order.h"

namespace flowverify {
namespace {

constexpr int kMaxRanks = 4;
constexpr int64_t kMaxSteps = 2000;
constexpr int64_t kMaxElements = 1 << 16;

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines(1);
  for (const char letter : text) letter == '\n' ? void(lines.emplace_back()) : lines.back().push_back(letter);
  return lines;
}

// There are no data files, so an argument's name gives its type and shape: "x i32 8 64".
ir::TensorType type_in_name(std::string_view name) {
  ir::TensorType type;
  while (!name.empty()) {
    const std::string word(name.substr(0, name.find(' ')));
    name.remove_prefix(std::min(name.size(), word.size() + 1));
    type.type = dtype_named(word).value_or(type.type);
    const int64_t size = std::strtoll(word.c_str(), nullptr, 10);
    if (size > 0 && size <= kMaxElements / type.shape.product() && type.shape.size() < limits::kDimensions) {
      type.shape.push_back(size);
    }
  }
  return type;
}

// A large tensor is no fault, but it leaves the fuzzer no time for anything else.
bool is_small(const ir::Program& program) {
  return std::all_of(
      program.statements.begin(), program.statements.end(), [&](const ir::Statement& statement) {
        const auto* declare = std::get_if<ir::Declare>(&statement.action);
        double elements = 1;
        for (const ir::ExprId size : declare == nullptr ? std::vector<ir::ExprId>() : *declare->shape) {
          elements *=
              static_cast<double>(std::max<int64_t>(program.exprs.constant_value(size).value_or(64), 1));
        }
        return elements <= kMaxElements;
      });
}

void run_program(const ir::Program& program, const std::vector<ir::TensorType>& types) {
  std::vector<trace::Trace> traces(program.ranks);
  fabric::run_in_process(program.ranks, [&](fabric::Fabric& fabric) {
    interp::Arguments arguments;
    for (size_t i = 0; i < types.size(); ++i) {
      const int32_t same = program.arguments[i].same_as;
      arguments.push_back(same == ir::kNone ? zero_tensor(types[i].type, types[i].shape) : arguments[same]);
    }
    traces[fabric.rank()] =
        interp::run(program, std::span(&arguments, 1), fabric, {.max_steps = kMaxSteps}).trace;
  });
  check::analyse(program, traces);
}

void import_and_run(const std::vector<std::string>& lines) {
  const auto read = [&](const std::string& path) {
    if (path == pypto::kManifest) return lines[0];
    // The last line also serves as each source file, with its tabs for line breaks.
    if (!path.starts_with("sources/")) return lines[std::strtoull(path.c_str(), nullptr, 10) % lines.size()];
    std::string source = lines.back();
    std::ranges::replace(source, '\t', '\n');
    return source;
  };
  const pypto::Files files{"fuzzed", read};
  const pypto::Recording recording = pypto::read_recording(files);
  std::vector<ir::TensorType> types;
  for (const auto& argument : recording.arguments) {
    types.push_back(type_in_name(argument.name));
    // The reader of the data files refuses this.
    const ir::TensorType first = argument.same_as.empty() ? types.back() : type_in_name(argument.same_as);
    if (first.type != types.back().type || first.shape.product() != types.back().shape.product()) return;
  }
  const auto run_if_small = [&](const ir::Program& program) {
    if (program.unsupported.empty() && program.ranks <= kMaxRanks && is_small(program))
      run_program(program, types);
  };
  std::vector<size_t> recorded;
  for (size_t stage = 0; stage < recording.stages.size() && recorded.size() < lines.size(); ++stage) {
    if (recording.stages[stage].file) recorded.push_back(stage);
  }

  if (recording.variants.empty()) {
    pypto::Importer importer(files, types);
    for (const size_t stage : recorded) {
      importer.advance_to(stage);
      run_if_small(importer.program());
      importer.inspect(verify::prove_order);
      importer.dump_changed();
    }
    return;
  }
  const auto stages = pypto::stages_of_variants(files, recording, std::vector(recording.ranks, types), {});
  for (const size_t stage : recorded) {
    if (const auto program = stages->advance_to(stage)) run_if_small(*program);
    stages->inspect(verify::prove_order);
    stages->changed_beyond_program();
  }
}

}  // namespace
}  // namespace flowverify

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    flowverify::import_and_run(flowverify::lines_of({reinterpret_cast<const char*>(data), size}));
  } catch (const flowverify::InputError&) {
    return 0;
  }
  return 0;
}
