#pragma once

// What several reports read out of a case in the same way.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/model.h"

namespace flowverify::report {

std::vector<std::string_view> split_lines(std::string_view text);

// The lines of a case's sources. It points into the case.
class Sources {
 public:
  explicit Sources(const results::Case& owner);
  std::optional<std::string_view> line(std::string_view file, int64_t number) const;

 private:
  std::map<std::string_view, std::vector<std::string_view>> files_;
};

// A line without its indentation, or nothing if it is not at hand.
std::string_view trimmed_line(const Sources& sources, std::string_view file, int64_t number);

// One cause, as its first stage found it. Later passes re-tile a kernel, so their wording of it may differ.
struct Cause {
  const results::Judged* first = nullptr;
  std::vector<int> stages;  // positions in the case, ascending
};
std::vector<Cause> causes_of(const results::Case& owner);

// "error", "warning" or "unchecked" for a finding that counts, and else "expected" or "waived".
std::string_view label_of(const results::Judged& judged);

// The stages that have each `why_unchecked`, as positions in the case.
std::map<std::string_view, std::vector<int>> stages_by_unchecked_reason(const results::Case& owner);

// For a case that is unchecked though none of its stages says why.
std::string why_case_is_unchecked(const results::Case& owner);

// "in stage tensor_graph and 39 later stages"
std::string describe_stages(const results::Case& owner, const std::vector<int>& stages);

std::string place_of(const Site& site);                     // "ring.fv:12"
std::string runner_of(const Site& site);                    // "rank 0, peer = 1"
std::string counted(int64_t count, std::string_view noun);  // "1 rank", "8 ranks"

// "40 stages, of which 19 changed nothing", or "2 of 40 stages checked"
std::string describe_stage_count(const results::Case& owner);

}  // namespace flowverify::report
