#pragma once

// All of recording.json.

#include <string>
#include <variant>
#include <vector>

#include "frontend/pypto/read/terms.h"
#include "frontend/pypto/recording.h"

namespace flowverify::pypto {

struct Step {
  struct Loop {
    std::string index;
    TermId begin = 0;
    TermId end = 0;
    TermId step = 0;
    bool barrier = false;
    std::vector<Step> body;
  };
  struct Branch {
    TermId condition = 0;
    std::vector<Step> then;
    std::vector<Step> otherwise;
  };
  struct Call {
    std::string body;
  };
  std::variant<Loop, Branch, Call> action;
};

// Whether the loop is known to have just one iteration.
bool runs_once(const Terms& terms, const Step::Loop& loop);

struct Manifest {
  Recording recording;
  std::vector<Step> control;
  std::vector<std::string> bodies;  // that `control` calls, each once, in the order of their first calls
  Terms terms;
};

// Of a recording with variants, this gives one of them as if it were the whole: the kernel, the arguments,
// the control and the stages are that variant's.
Manifest read_manifest(const Files& files, size_t variant);

}  // namespace flowverify::pypto
