#pragma once

// The manifest's loops, branches and calls of bodies, to statements.

#include <map>
#include <string>

#include "frontend/pypto/lower/scalars.h"

namespace flowverify::pypto {

struct FirstLine {
  std::string file;
  int32_t number = 0;
};
using FirstLines = std::map<std::string, FirstLine, std::less<>>;

// The first line of each body, in the file that its first operation is in.
FirstLines first_lines(const Bodies& bodies);

// Adds the statements to the writer's current block. `lines` are those of the first stage.
void lower_control(Stage& stage, const Manifest& manifest, const Bodies& bodies, const FirstLines& lines,
                   const AuthorsWords& words);

}  // namespace flowverify::pypto
