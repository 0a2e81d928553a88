#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/limits.h"
#include "cases/case.h"
#include "compare/kernel_tolerances.h"
#include "frontend/front_end.h"
#include "ir/program.h"

namespace flowverify::cases {

// What every rank must know about a case, apart from its programs: where its inputs and goldens come from,
// and which stages and launches to run. Rank 0 makes it and sends it to the others.
struct Plan {
  struct Argument {
    // Where its first values come from. kFile is `input_file`, and kData is the rank's file in `data`.
    enum class Start : uint8_t { kZeros, kRandom, kFile, kData };
    std::string name;
    DType type = DType::kF32;
    Dims shape;  // common to the ranks
    Start start = Start::kZeros;
    Distribution distribution;
    // Whether it may be drawn. A recorded input is drawn only when the trigger changes it.
    bool has_distribution = false;
    std::string input_file;
    // The golden comes from this file if there is one, or else from the data file, or else from the
    // reference.
    std::string golden_file;
    bool in_reference = false;
    Bounds bounds;
    int32_t input_set = 0;   // of the launch's sets of data files
    int32_t golden_set = 0;  // likewise, or kNone
    FLOWVERIFY_FIELDS(name, type, shape, start, distribution, has_distribution, input_file, golden_file,
                      in_reference, bounds, input_set, golden_set)
  };
  struct Stage {
    std::string name;
    size_t position = 0;  // among all the case's stages
    bool recorded = true;
    bool unmodelled = false;  // checking stops before it; see Kernel::why_unmodelled
    FLOWVERIFY_FIELDS(name, position, recorded, unmodelled)
  };
  // Which inputs later launches use again: none, those in files, or the random ones too.
  enum class Reuse : uint8_t { kNothing, kFiles, kFilesAndDraws };
  int launches = 1;
  Reuse reuse = Reuse::kNothing;
  bool tries_later_launches = false;  // nobody has said how often the kernel is launched
  uint64_t seed = 0;
  std::vector<InputEdit> trigger;  // with one, goldens in files no longer hold
  bool protocol_only = false;
  bool optional_goldens = false;
  std::vector<Argument> arguments;
  // The data files by launch, set and rank. If they are reused, there may be fewer launches here, which are
  // taken in turn. A launch has one set, unless the case is a chain.
  std::vector<std::vector<std::vector<std::string>>> data;
  std::optional<ir::Program> reference;
  std::vector<Stage> stages;       // those asked for
  std::vector<Stage> skipped;      // the others, and those that were not recorded or are not modelled
  std::vector<std::string> notes;  // for the report
  compare::Rule rule = compare::Rule::kEveryElement;
  int64_t schedules = limits::kDefaultSchedules;  // the most that are run of one stage
  bool sample = false;  // a stage may pass although some of its schedules were not run
  FLOWVERIFY_FIELDS(launches, reuse, tries_later_launches, seed, trigger, protocol_only, optional_goldens,
                    arguments, data, reference, stages, skipped, notes, rule, schedules, sample)

  compare::Tolerance tolerance_of(size_t argument) const {
    return compare::tolerance_for(arguments[argument].type, arguments[argument].bounds, rule);
  }
  compare::KernelTolerances tolerances() const;
};

struct OpenCase {
  Plan plan;
  std::unique_ptr<frontend::Stages> stages;
};

// Lowers the case's kernel and plans its run. Only rank 0 does this. The case must come from `select_cases`,
// which gives it its number of ranks. Throws InputError.
OpenCase open_case(const Case& spec, compare::Rule rule);

// Throws the InputError for asking for a stage that was not recorded.
[[noreturn]] void refuse_unrecorded_stage(const Case& spec, const std::string& stage);

// Fills in {rank} and {launch}.
std::string path_for(std::string pattern, int rank, int launch);

}  // namespace flowverify::cases
