#pragma once

// The interface between the front ends and everything else. A front end turns one kind of input, such as
// `.fv` text or a compiler's recording, into programs of the IR. Code outside this folder never asks which
// front end it has: all that differs between them is data or a function declared here.
//
// A kernel is read in three steps, each dearer than the last, since a suite may list thousands of cases:
//
//   FrontEnd::open      gives a Kernel, which knows its stages and the numbers of ranks that it allows
//   Kernel::lower       gives its arguments, and what it says about inputs, goldens and launches
//   Stages::advance_to  gives the program of one stage
//
// All of them throw InputError for bad input.

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bounds.h"
#include "base/distribution.h"
#include "base/finding.h"
#include "frontend/order_judge.h"
#include "frontend/parameter.h"
#include "frontend/printing.h"
#include "ir/operation.h"
#include "ir/program.h"
#include "tensor/dims.h"

namespace flowverify::frontend {

// These two words choose stages on the command line, so they make poor names for one.
inline constexpr const char* kAllStages = "all";
inline constexpr const char* kFirstStage = "first";

struct FrontEnd;

// Where a case's kernel is.
struct Source {
  const FrontEnd* front_end = nullptr;
  std::string path;                        // of a file or a folder
  std::vector<std::string> later_stages;   // the files that the case lists under `stages`
  std::vector<std::string> later_kernels;  // of a chain: they are launched after `path`, in this order
};

// What a recording's data windows hold when they are made. A program says that itself.
enum class Windows : uint8_t {
  kUnwritten,
  kZeroed,
  // Zeros, and later launches find them as they were left. Results files that name no choice were run so.
  kZeroedOnce,
};

// What a case chooses for its kernel.
struct Settings {
  int ranks = 1;
  std::vector<Parameter> parameters;  // of two with one name, the later holds
  std::vector<ir::Group> groups;
  int launches = 0;  // 0 if the case leaves that to the kernel
  Windows windows = Windows::kUnwritten;
  bool probes = false;  // see Stages::probed_program
};

// The programs of a kernel, one for each stage.
class Stages {
 public:
  virtual ~Stages() = default;

  // Stages must be asked for in order, and any may be left out. One that was not recorded must be. It may
  // give nothing if the program is the same as the last one that it gave.
  virtual std::optional<ir::Program> advance_to(size_t stage) = 0;

  // The stage reached, with an ir::Probe for each result of each operation of the compiler's graph. Nothing
  // if the kernel comes from no such graph.
  virtual std::optional<ir::Program> probed_program() const { return std::nullopt; }

  // Whether the stage reached differs from the one asked for before it, although their programs are the same,
  // as it does if a pass has only chosen addresses.
  virtual bool changed_beyond_program() const { return false; }

  // What is wrong with the stage reached that no run of its program could show, such as two tensors at one
  // address. A finding of the kind `unsupported` says what could not be checked.
  virtual std::vector<Finding> inspect(const OrderJudge& /*judge*/) { return {}; }

  // The stage reached with its author's prints and saves, or nothing if it has none.
  virtual std::optional<Printing> printing() const { return std::nullopt; }

  // The files that a results file must store so that the stage reached can be replayed, and the contents of
  // one of them. FrontEnd::reopen gets them back under the same names.
  virtual std::vector<std::string> files_needed() const = 0;
  virtual std::string read(const std::string& file) const = 0;

  // The text of a file that Program::files names, if it is at hand. Reports quote lines from it.
  virtual std::optional<std::string> source_text(const std::string& file) const = 0;
};

struct Argument {
  std::string name;
  DType type = DType::kF32;
  Dims shape;                                // with ir::kUnknownSize where the ranks' shapes differ
  bool takes_input = true;                   // false for a pure output, which starts as zeros
  std::optional<Distribution> distribution;  // that the kernel suggests for a random input
  bool in_reference = false;                 // the reference computes its golden
  Bounds bounds;                             // the tolerance that the kernel asks for
  int32_t input_set = 0;                     // which set of Lowered::data has its input
  int32_t golden_set = 0;                    // and which may have its golden; kNone if none
};

// The names of an argument's tensors in a data file are its own name after one of these.
inline constexpr const char* kInputKey = "input/";
inline constexpr const char* kGoldenKey = "golden/";

// A kernel under one choice of settings.
struct Lowered {
  std::vector<Argument> arguments;  // in the order of Program::arguments
  std::unique_ptr<Stages> stages;

  std::vector<Parameter> parameters;      // of the first stage, with the values in force
  std::set<std::string> parameter_names;  // that any stage declares

  // How often the kernel is launched on the same windows. If it does not say, it is verified for one launch,
  // and later launches are tried for a warning.
  std::optional<int> launches;

  std::vector<std::string> notes;  // sentences for the report

  std::optional<ir::Program> reference;  // computes goldens from the same arguments
  // Files of recorded inputs and goldens, if it has any, by launch, set and rank. A chain has a set for each
  // of its kernels. Further launches go through the same files again.
  std::vector<std::vector<std::vector<std::string>>> data;
};

// A source that has been opened. The defaults suit a kernel that runs on any number of ranks.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // There is at least one, and no two are the same.
  virtual std::vector<std::string> stage_names() const = 0;

  // False for a pass that ran, but whose result was not kept. The first stage is always recorded.
  virtual bool is_recorded(size_t /*stage*/) const { return true; }

  // What a recorded stage has that cannot be modelled, as a clause such as "ttg.local_alloc is not modelled".
  // Unless stages are asked for by name, checking stops before the first later stage that has any. It may
  // have to read the stage.
  virtual std::optional<std::string> why_unmodelled(size_t /*stage*/) const { return std::nullopt; }

  // The number of ranks that it was recorded on, which is then the only one that it can run on.
  virtual std::optional<int> recorded_ranks() const { return std::nullopt; }

  // The first of its requirements that these settings do not meet, such as "ranks % 2 == 0". It is asked for
  // many numbers of ranks, so it must be cheap.
  virtual std::optional<std::string> unmet_requirement(const Settings& /*settings*/) const {
    return std::nullopt;
  }

  // Under settings that meet its requirements. It must be as cheap as `unmet_requirement`.
  virtual std::vector<RangedParameter> ranged_parameters(const Settings& /*settings*/) const { return {}; }

  // Whether a run on one rank would leave its protocol untried, although its author did not ask for one rank.
  virtual bool is_meant_for_several_ranks() const { return false; }

  virtual Lowered lower(const Settings& settings) const = 0;
};

// What a results file has kept of a kernel.
struct Stored {
  std::set<std::string> files;                               // some of Stages::files_needed
  std::function<std::string(const std::string& file)> read;  // refuses a file that is not among them
  // The types of the stored inputs, by rank and argument, with ir::kUnknownSize where launches differ.
  std::vector<std::vector<ir::TensorType>> arguments;
};

// One row of the table of front ends.
struct FrontEnd {
  // The key by which a case file names such a kernel. Results files store it, so it can never change.
  std::string_view case_key;
  std::string_view noun;  // for messages, with its article: "a recording"

  // How a path is recognised. Exactly one is set: the kernel is a file with this extension, or a folder that
  // holds a file of this name.
  std::string_view extension;
  std::string_view manifest;

  // Whether it brings its own stages, parameters, groups and inputs, so that a case may give none of those.
  bool self_contained = false;

  // Whether a case may list several such kernels, which then run one after another as a chain.
  bool chains = false;

  std::unique_ptr<Kernel> (*open)(const Source& source) = nullptr;

  // Opens it from a results file, and reads nothing from the disk. Only its stages are used.
  std::unique_ptr<Kernel> (*reopen)(const Source& source, const Stored& stored) = nullptr;

  // Whether a file with its extension holds no kernel, but only a part that kernels import. It may be null.
  bool (*is_only_a_part)(const std::string& path) = nullptr;
};

std::span<const FrontEnd* const> front_ends();

// The front end whose files have this extension, or whose folders hold a file of this name. Null if none
// does.
const FrontEnd* front_end_for_extension(std::string_view extension);
const FrontEnd* front_end_for_manifest(std::string_view file_name);

// Whether the file is only a part that kernels import. A search for cases passes over such a file.
bool is_only_a_part(const std::string& path);

}  // namespace flowverify::frontend
