#pragma once

#include <string>

namespace flowverify::cli {

struct DefaultCase {
  std::string path;
  std::string announcement;  // the line that tells the user
};

// What runs when no case is named: ./flowverify.toml, or else the shipped suite. The shipped suite always
// passes, so it would be a false pass for a user who meant cases of their own. Any sign of those is an
// InputError.
DefaultCase choose_default_case(const std::string& command);

}  // namespace flowverify::cli
