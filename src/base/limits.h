#pragma once

#include <cstdint>

// Input past these is refused. docs/limits.md lists them for users.
namespace flowverify::limits {

inline constexpr int kDimensions = 8;
inline constexpr int kNesting = 200;                        // of blocks, and of expressions
inline constexpr int64_t kTextBytes = int64_t{16} << 20;    // a TOML file, or a .fv file with its imports
inline constexpr int64_t kJsonBytes = int64_t{1} << 30;     // one file of a recording
inline constexpr int64_t kTensorBytes = int64_t{16} << 30;  // one tensor or window
inline constexpr int64_t kStatements = 4'000'000;           // of one program, with its calls inlined
inline constexpr int64_t kDefaultSteps = 20'000'000;        // of one rank in one stage; see interp::Options
inline constexpr int kRanks = 65'536;
inline constexpr int kLiveAgents = 65'536;        // of one rank, that have started and not ended
inline constexpr int kLaunches = 1'000;           // of one case
inline constexpr int kCases = 10'000;             // of one file, after its sweeps
inline constexpr int kImportDepth = 32;           // of .fv files that import each other
inline constexpr int kImports = 1'000;            // the files that one .fv program imports, directly or not
inline constexpr int64_t kDefaultSchedules = 64;  // that are run of one stage whose reads have choices
inline constexpr int64_t kSchedules = 1'000'000;  // the most that a case may ask for

}  // namespace flowverify::limits
