#pragma once

// Just enough of Python's syntax to tell what a line of a kernel assigns to, and which blocks are around it.
// Any text is accepted, since a source file only adorns messages.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/expr.h"

namespace flowverify::pypto {

struct PythonStatement {
  int32_t first_line = 0;
  int32_t indent = 0;
  int32_t parent = ir::kNone;  // the header of the block that it is in
  std::string code;            // on one line, without its comments and with its strings emptied

  std::string_view keyword() const;  // its first word

  // The names in `a, b = ...`, or in `for a, b in ...`. There are none if any target is not a plain name.
  std::vector<std::string> targets() const;

  bool is_pypto_loop() const;  // a `for` that PyPTO keeps as a loop

  // Whether it calls a function by a name with no dot before it, as it would call a helper of the author's.
  bool calls_a_helper() const;
};

class PythonSource {
 public:
  explicit PythonSource(std::string_view text);

  // The statement that this line is part of, or the last one before it. Null if there is none.
  const PythonStatement* statement_at(int32_t line) const;

  // The `for`, `if` and other headers around a line within its function, the innermost first.
  std::vector<const PythonStatement*> headers_around(int32_t line) const;

  // Whether a line is in a comprehension, or in a loop of its own function that Python unrolls.
  bool is_unrolled(int32_t line) const;

 private:
  void add(PythonStatement statement);

  std::vector<PythonStatement> statements_;
};

}  // namespace flowverify::pypto
