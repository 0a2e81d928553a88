#pragma once

// From paths to cases. docs/cases.md describes the TOML files.

#include <string>
#include <string_view>
#include <vector>

#include "cases/case.h"

namespace flowverify::cases {

inline constexpr const char* kSuiteFile = "flowverify.toml";

// What the command line sets for every case, so that a file's list of values for it makes no sweep.
struct Overrides {
  std::vector<frontend::Parameter> parameters;
  bool seed = false;
};

// The cases of a TOML file, of a folder that holds kSuiteFile, or of a kernel that some front end reads.
// What cannot be read gives a case with an `error`.
std::vector<Case> read_cases(const std::string& path, const Overrides& overrides = {});

// What `read_cases` takes, for messages: "a .fv file, a .toml file or a recording's folder".
std::string kinds_of_case_path();

// A file of [[waiver]] tables. Throws InputError.
std::vector<Waiver> read_waivers(const std::string& path);

// Results files store the part of a case that decides its programs, as TOML. These write it and read it.
std::string programs_as_toml(const Case& spec);
Case programs_from_toml(std::string_view text);

// Where several cases have one name, adds -2, -3 and so on to all but the first.
void make_names_distinct(std::vector<Case>& cases);

}  // namespace flowverify::cases
