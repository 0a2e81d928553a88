#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "cases/case.h"
#include "compare/kernel_tolerances.h"
#include "frontend/front_end.h"
#include "ir/program.h"

namespace flowverify::cases {

// What every rank must know of a case, apart from its programs.
struct Plan {
  struct Argument {
    enum class Start : uint8_t { kZeros, kRandom, kFile, kData };
    std::string name;
    DType type = DType::kF32;
    Dims shape;  // common to the ranks
    Start start = Start::kZeros;
    Distribution distribution;
    std::string input_file;
    // The golden is the first there is of this file, its key in the data file, and the reference's result.
    std::string golden_file;
    bool in_reference = false;
    Bounds bounds;
    FLOWVERIFY_FIELDS(name, type, shape, start, distribution, input_file, golden_file, in_reference, bounds)
  };
  struct Stage {
    std::string name;
    size_t position = 0;  // among all the case's stages
    FLOWVERIFY_FIELDS(name, position)
  };
  // What a later launch takes from the first.
  enum class Reuse : uint8_t { kNothing, kFiles, kFilesAndDraws };
  int launches = 1;
  Reuse reuse = Reuse::kNothing;
  bool tries_later_launches = false;  // nobody has said how often the kernel is launched
  uint64_t seed = 0;
  bool protocol_only = false;
  std::vector<Argument> arguments;
  std::vector<std::string> data;  // by launch, unless it is reused, and then rank; or none
  std::optional<ir::Program> reference;
  std::vector<Stage> stages;  // those asked for
  compare::Rule rule = compare::Rule::kEveryElement;
  int analysts = 1;  // how many ranks share the analysis
  FLOWVERIFY_FIELDS(launches, reuse, tries_later_launches, seed, protocol_only, arguments, data, reference,
                    stages, rule, analysts)

  compare::Tolerance tolerance_of(size_t argument) const {
    return compare::tolerance_for(arguments[argument].type, arguments[argument].bounds, rule);
  }
  compare::KernelTolerances tolerances() const;
};

struct OpenCase {
  Plan plan;
  std::unique_ptr<frontend::Stages> stages;
};

// Reads what one rank reads for all. The case must have its number of ranks. Throws InputError.
OpenCase open_case(const Case& spec, compare::Rule rule);

// Fills in {rank} and {launch}.
std::string path_for(std::string pattern, int rank, int launch);

}  // namespace flowverify::cases
