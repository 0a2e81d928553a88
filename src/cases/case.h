#pragma once

// What a user asks to have verified, before any program is read.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/bounds.h"
#include "base/distribution.h"
#include "base/finding.h"
#include "base/limits.h"
#include "cases/input_edit.h"
#include "frontend/front_end.h"
#include "ir/program.h"

namespace flowverify::cases {

inline constexpr int64_t kMostExploredRuns = 10'000'000;  // that a case may ask for

// An entry of a case's [inputs] table. `a` and `b` are the two numbers of its distribution.
struct InputSpec {
  using Quantity = std::variant<double, std::string>;  // a number, a parameter's name or "ranks"
  std::string file;                                    // if empty, the input is random
  Distribution::Kind distribution = Distribution::Kind::kUniform;
  Quantity a;
  Quantity b;
  bool has_high = false;
};

// Lets a known finding pass.
struct Waiver {
  FindingKind kind = FindingKind::kRace;
  std::string cases;  // a pattern for their names; empty for all
  std::string file;   // how the file of one of its sites must end; empty for any
  int line = 0;       // and that site's line; 0 for any
  std::string reason;
  std::string place;  // where it is written, which tells it from all others
};

// Paths are relative to the working folder. Those of tensor files may hold {rank} and {launch}.
struct Case {
  std::string name;
  std::string origin;    // the command-line argument that led to it
  std::string selector;  // its name among the cases of `origin`, if there are several
  std::string file;      // that defines it, for messages
  std::string error;     // why it cannot be run, if that is known already
  bool unread = false;   // `file` could not be read, and this stands for all its cases
  int sweep = 0;         // the same for the cases of one sweep of `origin`, and 0 if it is in none
  std::string skipped;   // the unmet requirement for which its sweep leaves it out, if any

  frontend::Source source;
  std::vector<std::string> stage_names;   // of all its stages, once it has been selected
  std::vector<std::string> asked_stages;  // besides the first, or kFirstStage alone; none for all

  int ranks = 0;                  // 0 for as many as were started
  bool takes_any_ranks = false;   // neither it nor its kernel fixes their number
  int ranks_offered = 0;          // how many it could have had, if its kernel allows only fewer
  std::string why_fewer;          // the note that then tells the user
  bool protocol_untried = false;  // it communicates, but is left with only one rank
  int launches = 0;               // 0 for as many as the program says
  frontend::Windows windows = frontend::Windows::kUnwritten;
  uint64_t seed = 0;
  std::vector<frontend::Parameter> parameters;
  std::vector<ir::Group> groups;

  std::string data;
  std::map<std::string, InputSpec> inputs;
  std::map<std::string, std::string> goldens;
  std::map<std::string, Bounds> tolerances;  // by argument, and under "" for the rest

  bool protocol_only = false;
  bool optional_goldens = false;
  int64_t schedules = limits::kDefaultSchedules;  // the most that are run of one stage
  bool sample = false;             // a stage may pass although some of its schedules were not run
  std::optional<int64_t> explore;  // the most runs of the search for a trigger, if not the default
  std::vector<InputEdit> trigger;  // what is done to its drawn inputs
  std::vector<FindingKind> expected;
  std::vector<Waiver> waivers;
  std::vector<Waiver> waivers_of_others;  // those whose `cases` pattern does not match its name

  frontend::Settings settings() const { return {ranks, parameters, groups, launches, windows}; }
};

}  // namespace flowverify::cases
