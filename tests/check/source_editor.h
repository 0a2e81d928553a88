#pragma once

// Does what a `help:` line says, as its reader would: to the text of a `.fv` kernel. It goes by the words
// alone, and uses nothing of the product. The kernel has one statement on each line.

#include <string>
#include <vector>

namespace flowverify::judge {

struct EditedSource {
  std::string text;
  std::vector<int> old_lines;     // for each line from 1, the number that it had, or 0 if it is new
  std::vector<std::string> done;  // a few words for each edit, such as "put fence" or "move"
};

// Throws std::invalid_argument if it does not understand the help.
EditedSource follow_help(const std::string& text, const std::string& help);

}  // namespace flowverify::judge
