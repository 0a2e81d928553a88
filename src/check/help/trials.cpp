#include "check/help/trials.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>

#include "base/error.h"
#include "check/help/editing.h"
#include "check/help/placing.h"
#include "check/search.h"

namespace flowverify::check {
namespace {

// How many pairs of remedies are tried for one finding, once no single one has worked.
constexpr size_t kMostPairs = 6;

class Trials {
 public:
  Trials(const ir::Program& program, std::span<const Cause> causes, const Rerun& rerun, int64_t most_runs)
      : program_(program), outline_(program), rerun_(rerun), runs_left_(most_runs) {
    for (const Cause& cause : causes) {
      known_.insert(cause.key);
      known_races_.add(cause.races);
    }
  }

  std::optional<Remedy> remedy_for(const Cause& cause) {
    const std::vector<Remedy> singles = placed(cause);
    sought_ = {};
    sought_.add(cause.races);
    std::vector<std::pair<Remedy, Remedy>> pairs;
    for (const Remedy& remedy : singles) {
      const Outcome& outcome = outcome_of(remedy);
      if (removes(outcome, cause)) return remedy;
      // One pair of lines can race for two reasons, and mending one fault can bring out the next.
      const Cause* obstacle = obstacle_in(outcome, cause);
      if (obstacle == nullptr) continue;
      for (const Remedy& next : placed(*obstacle)) {
        if (pairs.size() < kMostPairs && (obstacle->key != cause.key || !is_among(singles, next)))
          pairs.emplace_back(remedy, next);
      }
    }
    for (auto& [both, second] : pairs) {
      const std::vector<Edit> first = both.edits;
      std::ranges::copy_if(second.edits, std::back_inserter(both.edits),
                           [&](const Edit& edit) { return std::ranges::count(first, edit) == 0; });
      if (removes(outcome_of(both), cause)) return removes(outcome_of(second), cause) ? second : both;
    }
    return std::nullopt;
  }

 private:
  struct Outcome {
    std::vector<Edit> edits;
    bool has_ended = false;    // every run that was made came to its end
    bool is_complete = false;  // those runs stand for all schedules
    Partial causes;            // of those runs, but for warnings
  };

  static bool is_among(std::span<const Remedy> remedies, const Remedy& remedy) {
    return std::ranges::count(remedies, remedy.edits, &Remedy::edits) > 0;
  }

  std::vector<Remedy> placed(const Cause& cause) const {
    std::vector<Remedy> remedies;
    for (const Remedy& proposed : cause.remedies) {
      for (Remedy& remedy : placings_of(outline_, proposed)) {
        if (!remedy.edits.empty() && !is_among(remedies, remedy)) remedies.push_back(std::move(remedy));
      }
    }
    return remedies;
  }

  // The cause itself if it remains, or else one that is new.
  const Cause* obstacle_in(const Outcome& outcome, const Cause& cause) const {
    if (!outcome.has_ended) return nullptr;
    auto found = std::ranges::find_if(outcome.causes, [&](const Cause& other) {
      return other.key == cause.key || sought_.may_share_one_with(other.races);
    });
    if (found == outcome.causes.end())
      found = std::ranges::find_if(outcome.causes, [&](const Cause& other) { return is_new(other); });
    return found == outcome.causes.end() ? nullptr : &*found;
  }

  // An edit can change which races are one cause, so those are told by their lines.
  bool is_new(const Cause& cause) const {
    return cause.races.pairs.empty() ? !known_.contains(cause.key) : !known_races_.has_all(cause.races);
  }

  bool removes(const Outcome& outcome, const Cause& cause) const {
    return outcome.is_complete && obstacle_in(outcome, cause) == nullptr;
  }

  // One edit often mends several findings, so it is tried only once.
  const Outcome& outcome_of(const Remedy& remedy) {
    const auto known = std::ranges::find(outcomes_, remedy.edits, &Outcome::edits);
    if (known != outcomes_.end()) return *known;
    static const Outcome untried;
    if (runs_left_ <= 0) return untried;
    Outcome& outcome = outcomes_.emplace_back(Outcome{.edits = remedy.edits});
    if (const std::optional<ir::Program> program = program_after(remedy)) run_schedules(*program, outcome);
    return outcome;
  }

  std::optional<ir::Program> program_after(const Remedy& remedy) const {
    try {
      return edited(program_, remedy.edits);
    } catch (const InputError&) {
      return std::nullopt;  // the edit takes an expression past a limit
    }
  }

  void run_schedules(const ir::Program& program, Outcome& outcome) {
    ScheduleSearch search(runs_left_);
    std::map<std::vector<int64_t>, size_t> positions;  // in the outcome's causes, by key
    for (std::optional<trace::Steering> steering = trace::Steering(); steering; steering = search.next()) {
      if (runs_left_-- <= 0) return;
      TrialResult result = rerun_(program, *steering, search.contended());
      outcome.has_ended = result.analysis.has_value();
      // A run that meets a limit has cost as much as many others.
      if (result.ending == trace::Ending::kCutShort) runs_left_ = 0;
      if (!outcome.has_ended) return;
      Analysis& analysis = *result.analysis;
      bool has_new_cause = false;
      for (Cause& cause : analysis.causes) {
        if (severity_of(cause.example.kind) == Severity::kWarning) continue;
        has_new_cause |= is_new(cause);
        const auto [position, is_first] = positions.try_emplace(cause.key, outcome.causes.size());
        if (is_first) {
          outcome.causes.push_back(std::move(cause));
        } else {
          outcome.causes[position->second].races.add(cause.races);
        }
      }
      if (has_new_cause) return;
      search.add(std::move(analysis.choices));
    }
    outcome.is_complete = search.why_incomplete().empty();
  }

  const ir::Program& program_;
  const Outline outline_;
  const Rerun& rerun_;
  int64_t runs_left_;
  std::set<std::vector<int64_t>> known_;  // the keys of the program's own causes
  RaceSet known_races_;
  RaceSet sought_;  // the races of the cause at hand
  std::deque<Outcome> outcomes_;
};

}  // namespace

void add_help(const ir::Program& program, std::span<const Cause> causes, std::span<Finding* const> findings,
              const Rerun& rerun, int64_t most_runs) {
  std::optional<Trials> trials;
  for (const Cause& cause : causes) {
    if (cause.remedies.empty()) continue;
    const auto finding = std::ranges::find_if(findings, [&](const Finding* one) {
      return one->kind == cause.example.kind && one->message == cause.example.message &&
             encode(one->sites) == encode(cause.example.sites);
    });
    if (finding == findings.end()) continue;
    if (!trials) trials.emplace(program, causes, rerun, most_runs);
    if (const std::optional<Remedy> remedy = trials->remedy_for(cause))
      (*finding)->notes.insert(closing_notes(**finding), help_text(program, *remedy));
  }
}

}  // namespace flowverify::check
