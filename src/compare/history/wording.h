#pragma once

// The words for the steps and values of a history.

#include <span>
#include <string>

#include "compare/history/diagnosis.h"
#include "compare/history/terms.h"

namespace flowverify::compare {

class Wording {
 public:
  // Lines in the file of the step that wrote `subject` are given without the file.
  Wording(History& history, const SiteOf& site_of, History::Id subject);

  std::string line(const ir::Program& program,
                   ir::StatementId statement) const;   // "line 12", or "ring.py:12"
  std::string step(const interp::Actor& actor) const;  // "line 12 on rank 1 (peer = 2)"
  static std::string cell(const Link& link);           // "inbox[1, 3] on rank 2"
  static std::string number(const Link& link);
  static std::string operation(const Link& link);

  // "x[3] of ranks 0-2". `owner` is the history that the terms are in, which may be the reference's.
  std::string terms(History& owner, std::span<const Term> terms) const;
  std::string value(History& owner, History::Id node) const;

 private:
  std::string launch_of(const Link& input) const;

  History& history_;
  const SiteOf& site_of_;
  std::string file_;
  int32_t launch_ = ir::kNone;  // of the subject, if that is in an argument
};

// Adds the diagnosis to the finding's notes, and draws it if the finding has no diagram.
void tell(History& history, const Diagnosis& diagnosis, const SiteOf& site_of, Finding& finding);

}  // namespace flowverify::compare
