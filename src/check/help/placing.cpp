#include "check/help/placing.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/limits.h"
#include "check/help/source_lines.h"
#include "ir/visit.h"

namespace flowverify::check {
namespace {

constexpr size_t kMostPlacings = 4;

class Placer {
 public:
  explicit Placer(const Outline& outline) : outline_(outline), program_(outline.program()) {}

  std::vector<Edit> place(Edit edit) const {
    const bool needs_subject = edit.kind != Edit::Kind::kInsert;
    const bool needs_anchor =
        !needs_subject || edit.kind == Edit::Kind::kMove || edit.kind == Edit::Kind::kDepend;
    if ((needs_subject && !is_the_authors(edit.subject)) || (needs_anchor && !is_the_authors(edit.anchor)))
      return {};
    switch (edit.kind) {
      case Edit::Kind::kInsert: return insertions(edit);
      case Edit::Kind::kMove: return moves(edit);
      case Edit::Kind::kDepend: return can_depend(edit) ? std::vector{edit} : std::vector<Edit>();
      case Edit::Kind::kWaitAtLeast:
      case Edit::Kind::kAddToValue: return is_as_written(program_) ? std::vector{edit} : std::vector<Edit>();
      default: return {edit};
    }
  }

 private:
  const ir::Statement& at(ir::StatementId id) const { return program_.statements[id]; }
  bool is_sequential() const { return program_.order == ir::Order::kSequential; }

  // A trial may propose to change a statement that an earlier edit has added.
  bool is_the_authors(ir::StatementId id) const {
    return id >= 0 && id < std::ssize(program_.statements) && outline_[id].block != nullptr &&
           at(id).where.line > 0;
  }

  bool can_say(Edit::Inserted inserted) const {
    const ir::Language& language = program_.language;
    switch (inserted) {
      case Edit::Inserted::kFence: return language.has_quiet && is_sequential();
      case Edit::Inserted::kQuiet: return language.has_quiet;
      // A barrier that follows only what it lists is not the one that a trial would insert.
      case Edit::Inserted::kBarrier: return language.dependencies.empty();
      case Edit::Inserted::kSync: return language.has_sync && is_sequential();
      case Edit::Inserted::kMemoryFence: return is_sequential();
      case Edit::Inserted::kThreadBarrier: return !language.thread_barrier.empty();
    }
    return false;
  }

  bool is_spin(ir::StatementId id) const {
    const auto* loop = std::get_if<ir::While>(&at(id).action);
    return loop != nullptr && program_.exprs.constant_value(loop->condition) &&
           std::ranges::all_of(loop->body, [&](ir::StatementId inner) {
             const auto* branch = std::get_if<ir::If>(&at(inner).action);
             if (branch == nullptr)
               return is_any_of<ir::Atomic, ir::Load, ir::Assign, ir::Compute, ir::Declare, ir::Alias,
                                ir::Jump>(at(inner));
             const auto only_steers = [&](ir::StatementId step) {
               return is_any_of<ir::Jump, ir::Assign>(at(step));
             };
             return std::ranges::all_of(branch->then, only_steers) &&
                    std::ranges::all_of(branch->otherwise, only_steers);
           });
  }

  // The read of a spin stands for the whole loop, and a compiler's statement for all that its line became.
  ir::StatementId whole_of(ir::StatementId id) const {
    for (ir::StatementId parent = outline_[id].parent; parent != ir::kNone; parent = outline_[id].parent) {
      const bool is_one_line = is_one_place(at(parent).where, at(id).where);
      if (!is_spin(parent) && !(is_one_line && !is_as_written(program_) && !chooses_kernel(parent))) break;
      id = parent;
    }
    return id;
  }

  bool chooses_kernel(ir::StatementId id) const {
    const auto* branch = std::get_if<ir::If>(&at(id).action);
    return branch != nullptr && branch->chooses_kernel;
  }

  // Whether other inputs could give it another value. `known` has the indices of loops around it, and the
  // scalars that have been looked at.
  bool reads_data(ir::ExprId id, std::set<int64_t>& known, int depth = 0) const {
    if (id == ir::kNone) return false;
    const ir::Expr& expr = program_.exprs[id];
    if (expr.kind == ir::ExprKind::kLoad || expr.kind == ir::ExprKind::kDim || depth > limits::kNesting)
      return true;
    if (expr.kind != ir::ExprKind::kScalar) {
      return std::ranges::any_of(std::array{expr.a, expr.b, expr.c},
                                 [&](ir::ExprId operand) { return reads_data(operand, known, depth + 1); });
    }
    const ir::ExprId definition = outline_.definition_of(expr.value);
    return known.insert(expr.value).second &&
           (definition == ir::kNone || reads_data(definition, known, depth + 1));
  }

  bool tests_data(ir::StatementId id) const {
    std::set<int64_t> known;
    for (const ir::StatementId around : outline_.path_to(id)) {
      if (const auto* loop = std::get_if<ir::For>(&at(around).action)) known.insert(loop->index);
      if (const auto* agents = std::get_if<ir::Parallel>(&at(around).action)) known.insert(agents->index);
    }
    bool reads = is_any_of<ir::While>(at(id));
    ir::for_each_expr(at(id).action, [&](ir::ExprId expr) { reads |= reads_data(expr, known); });
    return reads;
  }

  // The jumps that leave some code, as a bit for each kind.
  struct Exits {
    static constexpr unsigned kContinue = 1U << static_cast<unsigned>(ir::Jump::Kind::kContinue);
    static constexpr unsigned kReturn = 1U << static_cast<unsigned>(ir::Jump::Kind::kReturn);
    unsigned all = 0;
    unsigned steered = 0;  // those that data may decide on
  };

  Exits exits_inside(ir::StatementId id) const {
    Exits exits;
    for (const ir::Block* block : ir::blocks_in(at(id))) {
      for (const ir::StatementId inner : *block) {
        const Exits more = exits_of(inner);
        exits.all |= more.all;
        exits.steered |= more.steered;
      }
    }
    // One jump that data steers can skip any other.
    if (exits.all != 0 && (exits.steered != 0 || tests_data(id))) exits.steered = exits.all;
    return exits;
  }

  Exits exits_of(ir::StatementId id) const {
    if (const auto* jump = std::get_if<ir::Jump>(&at(id).action))
      return {.all = 1U << static_cast<unsigned>(jump->kind)};
    const Exits exits = exits_inside(id);
    if (is_any_of<ir::If>(at(id))) return exits;
    return {.all = exits.all & Exits::kReturn, .steered = exits.steered & Exits::kReturn};
  }

  bool may_leave_on_data(const ir::Block& block, size_t begin, size_t end) const {
    return std::ranges::any_of(std::span(block).subspan(begin, end - begin),
                               [&](ir::StatementId id) { return exits_of(id).steered != 0; });
  }

  // A trial has one input. Under a test of data, or past a jump that is under one, all could come to a
  // meeting in the trial and only some with another input.
  bool can_meet_at(ir::StatementId anchor, const Edit& meeting) const {
    bool is_in_agent = false;
    bool is_steered = false;
    for (const ir::StatementId id : outline_.path_to(anchor)) {
      const bool is_passed = id == anchor && meeting.side == Edit::Side::kAfter;
      is_steered |= may_leave_on_data(*outline_[id].block, 0, outline_[id].position + (is_passed ? 1 : 0));
      if (id == anchor) break;
      is_steered |= tests_data(id);
      // A jump further down in a loop can end it before the next meeting.
      if (is_any_of<ir::For>(at(id))) is_steered |= (exits_inside(id).steered & ~Exits::kContinue) != 0;
      if (is_any_of<ir::Parallel>(at(id))) {
        is_in_agent = true;
        is_steered = false;
      }
    }
    return !is_steered && is_in_agent == (meeting.inserted == Edit::Inserted::kSync);
  }

  // A line of a function is edited for all its calls.
  bool can_always_meet(const Edit& meeting) const {
    if (!is_as_written(program_)) return can_meet_at(meeting.anchor, meeting);
    return std::ranges::all_of(copies_of(outline_, meeting.anchor),
                               [&](ir::StatementId copy) { return can_meet_at(copy, meeting); });
  }

  std::vector<Edit> insertions(Edit edit) const {
    std::vector<Edit> edits;
    if (!can_say(edit.inserted)) return edits;
    const bool is_meeting =
        edit.inserted == Edit::Inserted::kBarrier || edit.inserted == Edit::Inserted::kSync;
    for (; is_the_authors(edit.anchor); edit.anchor = outline_[edit.anchor].parent) {
      edit.anchor = whole_of(edit.anchor);
      if (!is_the_authors(edit.anchor) || chooses_kernel(edit.anchor)) break;
      if (!is_meeting || can_always_meet(edit)) edits.push_back(edit);
      if (!is_meeting) break;
    }
    return edits;
  }

  // Moving such a statement changes only the order of things, and no value.
  bool only_synchronises(ir::StatementId id) const {
    if (const auto* wait = std::get_if<ir::Wait>(&at(id).action)) return wait->result == ir::kNone;
    if (const auto* atomic = std::get_if<ir::Atomic>(&at(id).action)) return !atomic->reads();
    if (!is_any_of<ir::If, ir::For>(at(id)))
      return is_any_of<ir::Signal, ir::Barrier, ir::Sync, ir::Fence, ir::Quiet, ir::MemoryFence>(at(id));
    return std::ranges::all_of(ir::blocks_in(at(id)), [&](const ir::Block* block) {
      return std::ranges::all_of(*block, [&](ir::StatementId inner) { return only_synchronises(inner); });
    });
  }

  // Replaces two statements by those around them that share a block. Returns false if one holds the other.
  bool lift_to_one_block(ir::StatementId& a, ir::StatementId& b) const {
    const std::vector<ir::StatementId> to_a = outline_.path_to(a);
    const std::vector<ir::StatementId> to_b = outline_.path_to(b);
    const auto [around_a, around_b] = std::ranges::mismatch(to_a, to_b);
    if (around_a == to_a.end() || around_b == to_b.end()) return false;
    a = *around_a;
    b = *around_b;
    return outline_[a].block == outline_[b].block;
  }

  std::vector<Edit> moves(Edit edit) const {
    if (!is_as_written(program_) || !is_sequential()) return {};
    const bool leaves_branch = outline_[edit.subject].parent == edit.anchor;
    if (leaves_branch && !is_any_of<ir::If>(at(edit.anchor))) return {};
    if (!leaves_branch && !lift_to_one_block(edit.subject, edit.anchor)) return {};
    const bool goes_down = outline_[edit.subject].position < outline_[edit.anchor].position;
    if (!leaves_branch && goes_down != (edit.side == Edit::Side::kAfter)) return {};
    // Below a jump that data steers, another input would skip it.
    if (!leaves_branch && goes_down &&
        may_leave_on_data(*outline_[edit.anchor].block, outline_[edit.subject].position,
                          outline_[edit.anchor].position + 1))
      return {};
    if (at(edit.subject).where.caller != at(edit.anchor).where.caller || !only_synchronises(edit.subject))
      return {};
    return {edit};
  }

  bool can_depend(const Edit& edit) const {
    if (is_sequential()) return false;
    const ir::Statement& later = at(edit.subject);
    const ir::Statement& earlier = at(edit.anchor);
    const auto has_token = [](const ir::Statement& statement) {
      return is_any_of<ir::Transfer, ir::Signal, ir::Wait, ir::Clear>(statement);
    };
    if (!is_as_written(program_)) {
      return has_token(later) && has_token(earlier) && earlier.where.file == later.where.file &&
             earlier.where.line < later.where.line;
    }
    ir::StatementId first = edit.anchor;
    ir::StatementId second = edit.subject;
    return later.where.caller == earlier.where.caller && lift_to_one_block(first, second) &&
           outline_[first].position < outline_[second].position &&
           (has_token(earlier) || first == edit.anchor);
  }

  const Outline& outline_;
  const ir::Program& program_;
};

}  // namespace

std::vector<Remedy> placings_of(const Outline& outline, const Remedy& proposed) {
  std::vector<Remedy> placings{{.reason = proposed.reason}};
  for (const Edit& edit : proposed.edits) {
    std::vector<Remedy> longer;
    for (const Edit& placed : Placer(outline).place(edit)) {
      for (Remedy remedy : placings) {
        if (std::ranges::count(remedy.edits, placed) == 0) remedy.edits.push_back(placed);
        if (longer.size() < kMostPlacings) longer.push_back(std::move(remedy));
      }
    }
    placings = std::move(longer);
  }
  return placings;
}

}  // namespace flowverify::check
