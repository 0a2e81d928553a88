#pragma once

// `.fv` text to programs. docs/language.md describes the language.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bounds.h"
#include "base/finding.h"
#include "frontend/parameter.h"
#include "ir/program.h"

namespace flowverify::fv {

using frontend::Parameter;

// Gives the text of a file, or throws InputError.
using ReadFile = std::function<std::string(const std::string& path)>;

struct SourceFile {
  std::string path;
  std::string text;
};

struct Options {
  int ranks = 1;
  std::vector<Parameter> parameters;  // replace the file's values; those that it does not declare are ignored
  std::vector<ir::Group> groups;  // partitions of the ranks; they add to the file's groups or replace them
  ReadFile read;                  // for imports; if it is empty, they come from the disk
};

// From a comment `# expect: race`.
struct Expectation {
  FindingKind kind = FindingKind::kRace;
  int line = 0;  // some finding of this kind has a site here; 0 if the comment has its line to itself
};

// From `input x: uniform(a, b)`, which leaves out b, or `input x: normal(a, b)`, with mean a and deviation b.
struct InputHint {
  enum class Distribution : uint8_t { kUniform, kNormal };
  std::string argument;
  Distribution distribution = Distribution::kUniform;
  double a = 0;
  double b = 1;
};

// From `tolerance y: rtol = 1e-2, atol = 1e-3`.
struct ToleranceHint {
  std::string argument;  // empty for every output that has no hint of its own
  Bounds bounds;
};

struct Compiled {
  ir::Program kernel;                    // its group 0 is `world`, which has all ranks in one part
  std::optional<ir::Program> reference;  // with the same arguments and groups
  std::vector<bool> has_golden;          // for each argument, whether the reference writes it
  std::vector<Parameter> parameters;     // all that the file declares, with the values used
  std::vector<frontend::RangedParameter> ranges;
  int launches = 1;
  bool says_launches = false;
  std::vector<Expectation> expected;
  std::vector<InputHint> inputs;
  std::vector<ToleranceHint> tolerances;
  std::vector<SourceFile> files;  // the file itself, and then all that it imports
};

// These throw InputError as "file:line:column: cause", followed by the line and a caret.

// Refuses options that do not meet the file's `require` lines.
Compiled compile(std::string_view text, const std::string& file, const Options& options);

// The first `require` line that these options do not meet, such as "ranks % 2 == 0". Much cheaper than
// `compile`.
std::optional<std::string> unmet_requirement(std::string_view text, const std::string& file,
                                             const Options& options);

// Those that are declared as in `param N = 16 in 16..1024`. It is as cheap as `unmet_requirement`.
std::vector<frontend::RangedParameter> ranged_parameters(std::string_view text, const std::string& file,
                                                         const Options& options);

// Whether running on one rank leaves the file's protocol untried without its author having asked for that:
// it has a window, a counter or a barrier, and no `require ranks == 1`.
bool is_meant_for_several_ranks(std::string_view text, const std::string& file, const ReadFile& read = {});

// Whether the text is well formed, and has no kernel but only what other files can import. It never throws.
bool is_only_for_import(std::string_view text);

}  // namespace flowverify::fv
