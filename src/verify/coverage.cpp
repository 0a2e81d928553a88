#include "verify/coverage.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "fabric/lockstep.h"
#include "interp/spins.h"
#include "ir/folded_points.h"
#include "verify/guards.h"

namespace flowverify::verify {
namespace {

using BranchKind = results::Coverage::Branch::Kind;
using PointKind = ir::FoldedPoint::Kind;

std::string protocol_names(ir::Protocol protocol) {
  std::string names;
  for (size_t bit = 0; bit < ir::kProtocolNames.size(); ++bit) {
    if ((protocol >> bit & 1U) != 0) names.append(names.empty() ? "" : ", ").append(ir::kProtocolNames[bit]);
  }
  return names;
}

// What an iteration of a spin may do, besides its read, and still change nothing.
constexpr ir::Protocol kIdleWork = ir::kFences | ir::kBarriers;
// Marks a way inside a spin that no idle iteration can go. It is no part of the protocol, and has no name.
constexpr ir::Protocol kRealWork = ir::kSyncs << 1U;

bool may_be_idle(const ir::Action& action) {
  return interp::only_orders(action) || std::holds_alternative<ir::Assign>(action) ||
         std::holds_alternative<ir::Atomic>(action) || std::holds_alternative<ir::If>(action) ||
         std::holds_alternative<ir::While>(action) || std::holds_alternative<ir::Call>(action) ||
         std::holds_alternative<ir::Jump>(action) || std::holds_alternative<ir::Fail>(action);
}

}  // namespace

void CoverageTally::Line::add(const Line& other) {
  runs += other.runs;
  does |= other.does;
  compiled = compiled || other.compiled;
  may_idle = may_idle || other.may_idle;
}

void CoverageTally::Branch::add(const Branch& other) {
  for (const auto way : {&Branch::taken, &Branch::skipped}) {
    (this->*way).times += (other.*way).times;
    (this->*way).holds |= (other.*way).holds;
    if ((this->*way).line == 0) (this->*way).line = (other.*way).line;
  }
  decided_by_run = decided_by_run || other.decided_by_run;
  may_idle = may_idle || other.may_idle;
}

// Goes through one program, and adds the counts of one run to the places that its statements came from.
class CoverageTally::Walk {
 public:
  Walk(CoverageTally& tally, const ir::Program& program, const interp::Outcome& outcome)
      : program_(program), visits_(outcome.visits), guards_(program), in_spin_(visits_.size()) {
    for (const std::string& name : program.files) files_.push_back(&tally.files_[name]);
    for (ir::StatementId id = 0; id < std::ssize(visits_); ++id) {
      if (visits_[id].spun) mark_spin(guards_.while_around(id));
    }
    for (const trace::Stop& stop : outcome.trace.stops) ++stuck_[stop.statement];
    for (const ir::FoldedLine& line : program.folded.lines) note_side(line);
  }

  void add_all() {
    for (ir::StatementId id = 0; id < std::ssize(visits_); ++id) {
      if (guards_.is_placed(id) && !guards_.only_fails(id)) add_statement(id);
    }
    add_folded(program_.folded);
    for (const auto& [copy, line] : copies_) files_[copy[0]]->lines[copy[1]].add(line);
  }

 private:
  bool does_real_work(const ir::Block& block) const {
    return !std::ranges::all_of(
        block, [&](ir::StatementId id) { return may_be_idle(program_.statements[id].action); });
  }

  void mark_spin(ir::StatementId id) {
    if (id == ir::kNone || in_spin_[id]) return;
    in_spin_[id] = true;
    const ir::Statement& statement = program_.statements[id];
    for (const ir::Block* block : ir::blocks_in(statement)) {
      if (!std::holds_alternative<ir::While>(statement.action) && does_real_work(*block)) continue;
      for (const ir::StatementId inner : *block) mark_spin(inner);
    }
  }

  // Keeps the first line of each side of a branch or loop that has no statements of its own.
  void note_side(const ir::FoldedLine& line) {
    const auto point = ir::FoldedPoint::numbered(line.with);
    if (!point || point->kind == PointKind::kAfter) return;
    const ir::Location& header = program_.statements[point->statement].where;
    if (line.where.caller == header.caller && line.where.line > header.line)
      folded_sides_.try_emplace(line.with, line.where.line);
  }

  int32_t first_line(ir::FoldedPoint way, const Guard::Side& side) const {
    const auto folded = folded_sides_.find(way.number());
    return folded == folded_sides_.end() ? side.line : folded->second;
  }

  // How often control got stuck in the statement, or jumped out of it. The flags say whether a loop or a Call
  // on the way down to it takes the jumps.
  int64_t times_lost_in(ir::StatementId id, bool in_loop, bool in_call) const {
    const ir::Statement& statement = program_.statements[id];
    if (const auto* jump = std::get_if<ir::Jump>(&statement.action))
      return in_call || (in_loop && jump->kind != ir::Jump::Kind::kReturn) ? 0 : visits_[id].reached;
    const auto stuck = stuck_.find(id);
    int64_t lost = stuck == stuck_.end() ? 0 : stuck->second;
    in_loop = in_loop || !std::holds_alternative<ir::If>(statement.action);
    for (const ir::Block* block : ir::blocks_in(statement)) {
      for (const ir::StatementId inner : *block) lost += times_lost_in(inner, in_loop, in_call);
    }
    const auto* call = std::get_if<ir::Call>(&statement.action);
    if (call == nullptr || stuck_.empty()) return lost;
    for (const ir::StatementId inner : program_.bodies[call->body].block)
      lost += times_lost_in(inner, in_loop, true);
    return lost;
  }

  // `with` is as in an ir::FoldedLine.
  int64_t reached(int32_t with) {
    const auto point = ir::FoldedPoint::numbered(with);
    if (!point) return with == ir::kNone ? 1 : visits_[with].reached;
    const interp::Visits& visits = visits_[point->statement];
    if (point->kind != PointKind::kAfter)
      return point->kind == PointKind::kTaken ? visits.taken : visits.skipped;
    const auto [passed, is_new] = passed_.try_emplace(point->statement);
    if (is_new)
      passed->second = std::max<int64_t>(visits.reached - times_lost_in(point->statement, false, false), 0);
    return passed->second;
  }

  bool is_in_spin(int32_t with) const {
    const auto point = ir::FoldedPoint::numbered(with);
    if (!point) return with != ir::kNone && in_spin_[with];
    // What follows the loop of a spin is outside it.
    const bool follows_loop =
        point->kind == PointKind::kAfter && guards_.while_around(point->statement) == point->statement;
    return in_spin_[point->statement] && !follows_loop;
  }

  // A line has run as often as the busiest of its statements. The lines of the calls around it have run too.
  void add_line(ir::Location where, Line line) {
    for (;; where = program_.callers[where.caller]) {
      if (where.line > 0) {
        Line& copy = copies_[{where.file, where.line, where.caller, where.repeat}];
        const int64_t runs = std::max(copy.runs, line.runs);
        copy.add(line);
        copy.runs = runs;
      }
      if (where.caller == ir::kNone) return;
      line.runs = std::min<int64_t>(line.runs, 1);
    }
  }

  void add_branch(ir::Location where, BranchKind kind, const Branch& branch) {
    files_[where.file]->branches[{where.line, where.offset, kind}].add(branch);
  }

  void add_statement(ir::StatementId id) {
    const ir::Statement& statement = program_.statements[id];
    const interp::Visits& visits = visits_[id];
    const ir::Protocol does = protocol_of(statement.action);
    add_line(statement.where, {visits.reached, does, true, in_spin_[id]});

    const std::optional<Guard> guard = guards_.guard_at(id);
    if (!guard) return;
    Branch branch{
        {visits.taken, first_line({id, PointKind::kTaken}, guard->taken), guard->taken.holds},
        {visits.skipped, first_line({id, PointKind::kSkipped}, guard->skipped), guard->skipped.holds},
        !guard->is_constant,
        in_spin_[id]};
    if (guard->is_inverted) std::swap(branch.taken.times, branch.skipped.times);
    // A recording may not tell a branch's line. One that guards part of the protocol must be reported anyway.
    ir::Location where = statement.where;
    if (where.line == 0 && (branch.taken.holds | branch.skipped.holds) == 0) return;
    if (where.line == 0) where.offset = id;
    if (const auto* test = std::get_if<ir::If>(&statement.action); test != nullptr && in_spin_[id]) {
      if (does_real_work(test->then)) branch.taken.holds |= kRealWork;
      if (does_real_work(test->otherwise)) branch.skipped.holds |= kRealWork;
    }
    add_branch(where, guard->is_loop ? BranchKind::kLoop : BranchKind::kIf, branch);
  }

  void add_folded(const ir::Folded& folded) {
    for (const ir::FoldedLine& line : folded.lines) {
      if (line.with >= 0 && guards_.only_fails(line.with)) continue;
      add_line(line.where, {reached(line.with), 0, true, is_in_spin(line.with)});
    }
    for (const ir::LeftOutLine& line : folded.left_out) {
      if (line.where.line > 0) files_[line.where.file]->lines[line.where.line].add({.does = line.does});
    }
    for (const ir::FoldedBranch& branch : folded.branches) {
      const int64_t times = reached(branch.with);
      add_line(branch.where, {times, 0, true});
      add_branch(branch.where, BranchKind::kIf,
                 {{branch.condition ? times : 0, branch.then.line, branch.then.holds},
                  {branch.condition ? 0 : times, branch.otherwise.line, branch.otherwise.holds}});
    }
  }

  const ir::Program& program_;
  const std::vector<interp::Visits>& visits_;
  const Guards guards_;
  std::vector<bool> in_spin_;                  // by statement
  std::vector<File*> files_;                   // in the order of Program::files
  std::map<ir::StatementId, int64_t> stuck_;   // how many agents a hang left at the statement
  std::map<ir::StatementId, int64_t> passed_;  // how often control went on past it, once that is worked out
  std::map<int32_t, int32_t> folded_sides_;    // the first line, by the number of the ir::FoldedPoint
  // Inlining and unrolling make copies of a line, whose counts add up. The key is the file, the line, the
  // caller and the repeat.
  std::map<std::array<int32_t, 4>, Line> copies_;
};

void CoverageTally::add(const ir::Program& program, const interp::Outcome& outcome) {
  Walk(*this, program, outcome).add_all();
}

bool CoverageTally::has_source_of(const ir::Program& program) const {
  return files_.contains(program.files.front());
}

// The tally in a form that can go to another rank.
struct CoverageTally::Rows {
  struct OfLine {
    int32_t file = 0;
    int32_t line = 0;
    Line counts;
    FLOWVERIFY_FIELDS(file, line, counts)
  };
  struct OfBranch {
    int32_t file = 0;
    int32_t line = 0;
    int32_t offset = 0;
    BranchKind kind = BranchKind::kIf;
    Branch counts;
    FLOWVERIFY_FIELDS(file, line, offset, kind, counts)
  };
  std::vector<std::string> files;
  std::vector<OfLine> lines;
  std::vector<OfBranch> branches;
  FLOWVERIFY_FIELDS(files, lines, branches)
};

CoverageTally::Rows CoverageTally::rows() const {
  Rows rows;
  for (const auto& [name, file] : files_) {
    const auto number = static_cast<int32_t>(rows.files.size());
    rows.files.push_back(name);
    for (const auto& [line, counts] : file.lines) rows.lines.push_back({number, line, counts});
    for (const auto& [place, counts] : file.branches)
      rows.branches.push_back({number, std::get<0>(place), std::get<1>(place), std::get<2>(place), counts});
  }
  return rows;
}

results::Coverage CoverageTally::merge(fabric::Fabric& fabric) const {
  CoverageTally sum;
  for (const Rows& of_rank : fabric::to_root(fabric, rows())) {
    for (const Rows::OfLine& row : of_rank.lines)
      sum.files_[of_rank.files[row.file]].lines[row.line].add(row.counts);
    for (const Rows::OfBranch& row : of_rank.branches)
      sum.files_[of_rank.files[row.file]].branches[{row.line, row.offset, row.kind}].add(row.counts);
  }
  return sum.coverage();
}

// The interpreter does not run the idle iterations of a spin, but it has accounted for them. So what only
// they would reach is not said to have been missed.
results::Coverage CoverageTally::coverage() const {
  results::Coverage coverage;
  const auto way_of = [](const Way& way) {
    return results::Coverage::Way{way.times, way.line, protocol_names(way.holds)};
  };
  for (const auto& [name, file] : files_) {
    for (const auto& [number, line] : file.lines) {
      if (line.runs == 0 && line.may_idle && (line.does & ~kIdleWork) == 0) continue;
      coverage.lines.push_back({name, number, line.runs, !line.compiled, protocol_names(line.does)});
    }
    for (const auto& [place, branch] : file.branches) {
      const auto& [line, offset, kind] = place;
      const ir::Protocol guarded = branch.taken.holds | branch.skipped.holds;
      const auto is_missed_work = [](const Way& way) {
        return way.times == 0 && (way.holds & kRealWork) != 0;
      };
      if (branch.may_idle && (guarded & ~(kIdleWork | ir::kAtomics | kRealWork)) == 0 &&
          !is_missed_work(branch.taken) && !is_missed_work(branch.skipped))
        continue;
      // A loop whose constant bounds let it run decides nothing.
      if (kind == BranchKind::kLoop && !branch.decided_by_run && branch.skipped.times == 0) continue;
      coverage.branches.push_back(
          {name, line, offset, kind, !branch.decided_by_run, way_of(branch.taken), way_of(branch.skipped)});
    }
  }
  return coverage;
}

}  // namespace flowverify::verify
