#include "check/help/editing.h"

#include <algorithm>
#include <map>
#include <set>

#include "check/help/source_lines.h"
#include "ir/visit.h"

namespace flowverify::check {
namespace {

ir::Action action_for(Edit::Inserted inserted) {
  switch (inserted) {
    case Edit::Inserted::kFence: return ir::Fence{};
    case Edit::Inserted::kQuiet: return ir::Quiet{};
    case Edit::Inserted::kBarrier: return ir::Barrier{};
    case Edit::Inserted::kSync: return ir::Sync{};
    case Edit::Inserted::kMemoryFence: return ir::MemoryFence{};
    case Edit::Inserted::kThreadBarrier: break;
  }
  return ir::ThreadBarrier{};
}

// The variables that some statements read or set.
class Variables {
 public:
  explicit Variables(const ir::Program& program) : program_(program) {}

  void add_read_by(ir::StatementId id) {
    const ir::Statement& statement = program_.statements[id];
    ir::visit_operands(
        statement.action, [&](const ir::Region& region, ir::RegionRole) { buffers_.insert(region.buffer); },
        [&](ir::ExprId expr) { add_read_in(expr); });
    for (const ir::Block* block : ir::blocks_in(statement)) {
      for (const ir::StatementId inner : *block) add_read_by(inner);
    }
  }

  bool is_any_set_by(ir::StatementId id) const {
    const ir::Statement& statement = program_.statements[id];
    bool sets = false;
    std::visit(
        [&](const auto& action) {
          if constexpr (requires { action.scalar; }) sets |= scalars_.contains(action.scalar);
          if constexpr (requires { action.result; }) sets |= scalars_.contains(action.result);
          if constexpr (requires { action.buffer; }) sets |= buffers_.contains(action.buffer);
        },
        statement.action);
    ir::for_each_region(statement.action, [&](const ir::Region& region, ir::RegionRole role) {
      sets |= ir::is_local_write(role) && buffers_.contains(region.buffer) &&
              program_.buffers[region.buffer].kind != ir::Buffer::Kind::kCounters;
    });
    return sets || std::ranges::any_of(blocks_run_by(program_, statement), [&](const ir::Block* block) {
             return std::ranges::any_of(*block, [&](ir::StatementId inner) { return is_any_set_by(inner); });
           });
  }

 private:
  void add_read_in(ir::ExprId id) {
    if (id == ir::kNone) return;
    const ir::Expr& expr = program_.exprs[id];
    if (expr.kind == ir::ExprKind::kScalar) scalars_.insert(expr.value);
    if (expr.kind == ir::ExprKind::kLoad || expr.kind == ir::ExprKind::kDim) buffers_.insert(expr.value);
    for (const ir::ExprId operand : {expr.a, expr.b, expr.c}) add_read_in(operand);
  }

  const ir::Program& program_;
  std::set<int64_t> scalars_;
  std::set<int64_t> buffers_;
};

// Makes one edit. The blocks change only at the end, so that the outline holds until then.
class Editor {
 public:
  Editor(ir::Program& program, const Edit& edit) : program_(program), outline_(program), edit_(edit) {}

  bool make() {
    if (!plan()) return false;
    const auto rebuild = [&](ir::Block& block) {
      ir::Block rebuilt;
      for (size_t position = 0; position <= block.size(); ++position) {
        if (const auto found = arrivals_.find({&block, position}); found != arrivals_.end())
          rebuilt.insert(rebuilt.end(), found->second.begin(), found->second.end());
        if (position < block.size() && !moved_.contains(block[position])) rebuilt.push_back(block[position]);
      }
      block = std::move(rebuilt);
    };
    rebuild(program_.main);
    for (ir::Body& body : program_.bodies) rebuild(body.block);
    for (ir::Statement& statement : program_.statements) {
      for (ir::Block* block : ir::blocks_in(statement)) rebuild(*block);
    }
    program_.statements.insert(program_.statements.end(), added_.begin(), added_.end());
    return true;
  }

 private:
  ir::Statement& at(ir::StatementId id) { return program_.statements[id]; }

  bool plan() {
    const auto for_each_copy = [&](ir::StatementId statement, bool (Editor::*change)(ir::StatementId)) {
      return std::ranges::all_of(copies_of(outline_, statement),
                                 [&](ir::StatementId id) { return (this->*change)(id); });
    };
    switch (edit_.kind) {
      case Edit::Kind::kInsert: return for_each_copy(edit_.anchor, &Editor::insert_beside);
      case Edit::Kind::kMove: return for_each_copy(edit_.subject, &Editor::move);
      case Edit::Kind::kDepend:
        return is_as_written(program_) ? for_each_copy(edit_.subject, &Editor::add_after) : add_to_lists();
      case Edit::Kind::kWaitAtLeast:
      case Edit::Kind::kAddToValue: return for_each_copy(edit_.subject, &Editor::change_value);
      default: return for_each_copy(edit_.subject, &Editor::strengthen);
    }
  }

  void add(const ir::Block* block, size_t position, ir::Statement statement) {
    arrivals_[{block, position}].push_back(
        static_cast<ir::StatementId>(program_.statements.size() + added_.size()));
    added_.push_back(std::move(statement));
  }

  // The copy of `other` that is in the same call as `own`, or kNone.
  ir::StatementId copy_beside(ir::StatementId own, ir::StatementId other) {
    const std::vector<ir::StatementId> copies = copies_of(outline_, other);
    const std::vector<ir::StatementId> path = outline_.path_to(own);
    ir::StatementId best = ir::kNone;
    ptrdiff_t most_shared = -1;
    for (const ir::StatementId copy : copies) {
      const std::vector<ir::StatementId> to_copy = outline_.path_to(copy);
      const ptrdiff_t shared = std::ranges::mismatch(path, to_copy).in1 - path.begin();
      if (at(copy).where.caller != at(own).where.caller || shared <= most_shared) continue;
      best = copy;
      most_shared = shared;
    }
    return best;
  }

  bool insert_beside(ir::StatementId anchor) {
    const std::optional<size_t> position = position_beside(outline_, anchor, edit_.side);
    if (!position) return false;
    const ir::StatementId parent = outline_[anchor].parent;
    const bool is_part_of_line = !is_as_written(program_) && parent != ir::kNone &&
                                 is_one_place(at(parent).where, at(anchor).where) &&
                                 at(parent).action.index() == at(anchor).action.index();
    if (is_part_of_line || arrivals_.contains({outline_[anchor].block, *position})) return true;
    const std::vector<ir::StatementId> path = outline_.path_to(anchor);
    const bool is_in_agent = std::any_of(path.begin(), path.end() - 1,
                                         [&](ir::StatementId id) { return is_any_of<ir::Parallel>(at(id)); });
    if (edit_.inserted == (is_in_agent ? Edit::Inserted::kBarrier : Edit::Inserted::kSync)) return false;
    add(outline_[anchor].block, *position, {action_for(edit_.inserted), at(anchor).where});
    return true;
  }

  bool move(ir::StatementId subject) {
    const ir::StatementId anchor = copy_beside(subject, edit_.anchor);
    if (anchor == ir::kNone) return false;
    const std::optional<size_t> to = position_beside(outline_, anchor, edit_.side);
    const bool leaves_branch = outline_[subject].parent == anchor;
    if (!to || (!leaves_branch && outline_[subject].block != outline_[anchor].block)) return false;
    const ir::Block& block = *outline_[anchor].block;
    const size_t from = outline_[leaves_branch ? anchor : subject].position;
    Variables operands(program_);
    operands.add_read_by(subject);
    for (size_t passed = std::min(from, *to); passed < std::max(from + 1, *to); ++passed) {
      if (operands.is_any_set_by(block[passed])) return false;
    }
    moved_.insert(subject);
    arrivals_[{&block, *to}].push_back(subject);
    return true;
  }

  // As `after` does. A loop's tokens are joined, and a statement that gives none is known by its tensor.
  bool add_after(ir::StatementId subject) {
    const ir::StatementId anchor = copy_beside(subject, edit_.anchor);
    if (anchor == ir::kNone) return false;
    std::vector<ir::TokenId> tokens = at(source_statement_of(outline_, anchor).back()).gives;
    if (!is_any_of<ir::Compute>(at(anchor))) {
      const std::vector<ir::StatementId> path = outline_.path_to(anchor);
      const std::vector<ir::StatementId> to_subject = outline_.path_to(subject);
      const auto outermost = std::ranges::mismatch(path, to_subject).in1;
      if (outermost == path.end()) return false;
      tokens = {new_token_before(*outermost)};
      at(anchor).gives.push_back(tokens.front());
    }
    for (const ir::StatementId id : source_statement_of(outline_, subject)) {
      if (!is_any_of<ir::Rebind, ir::Declare, ir::Alias>(at(id))) follow(id, tokens);
    }
    return !tokens.empty();
  }

  // Each tile of the subject follows every tile of the anchor: of the same repeat, if there is one.
  bool add_to_lists() {
    std::map<int32_t, ir::TokenId> tokens;  // by repeat
    for (const ir::StatementId anchor : copies_of(outline_, edit_.anchor)) {
      const int32_t repeat = at(anchor).where.repeat;
      if (!tokens.contains(repeat)) tokens.emplace(repeat, new_token_before(anchor));
      at(anchor).gives.push_back(tokens.at(repeat));
    }
    for (const ir::StatementId subject : copies_of(outline_, edit_.subject)) {
      const int32_t own = at(subject).where.repeat;
      for (const auto& [repeat, token] : tokens) {
        if (repeat == own || !tokens.contains(own)) follow(subject, {&token, 1});
      }
    }
    return true;
  }

  ir::TokenId new_token_before(ir::StatementId id) {
    add(outline_[id].block, outline_[id].position, {ir::Rebind{}, at(id).where, {}, {program_.tokens}});
    return program_.tokens++;
  }

  void follow(ir::StatementId id, std::span<const ir::TokenId> tokens) {
    for (const ir::TokenId token : tokens) {
      if (std::ranges::count(at(id).after, token) == 0) at(id).after.push_back(token);
    }
  }

  bool strengthen(ir::StatementId id) {
    const bool widens = edit_.kind == Edit::Kind::kSystemScope;
    return std::visit(
        [&](auto& action) {
          if constexpr (requires { action.ordering; }) {
            action.ordering.releases |= edit_.kind == Edit::Kind::kRelease;
            action.ordering.acquires |= edit_.kind == Edit::Kind::kAcquire;
            action.ordering.system |= widens;
            return true;
          } else if constexpr (requires { action.system; }) {
            action.system |= widens;
            return widens;
          } else {
            return false;
          }
        },
        at(id).action);
  }

  bool change_value(ir::StatementId id) {
    auto* wait = std::get_if<ir::Wait>(&at(id).action);
    auto* signal = std::get_if<ir::Signal>(&at(id).action);
    if (wait != nullptr && edit_.kind == Edit::Kind::kWaitAtLeast) {
      wait->comparison = ir::Comparison::kAtLeast;
      return true;
    }
    if (edit_.kind != Edit::Kind::kAddToValue || (wait == nullptr && signal == nullptr)) return false;
    ir::Exprs& exprs = program_.exprs;
    ir::ExprId& value = wait != nullptr ? wait->value : signal->value;
    const auto add_times = [&](int64_t factor, ir::ExprId expr) {
      if (factor != 0)
        value = exprs.binary(ir::ExprKind::kAdd, value,
                             exprs.binary(ir::ExprKind::kMul, exprs.constant(factor), expr));
    };
    add_times(edit_.term.constant, exprs.constant(1));
    add_times(edit_.term.per_launch, exprs.make({.kind = ir::ExprKind::kLaunch}));
    if (edit_.term.loop == ir::kNone) return true;
    const ir::StatementId loop = copy_beside(id, edit_.term.loop);
    if (loop == ir::kNone || std::ranges::count(outline_.path_to(id), loop) == 0) return false;
    add_times(edit_.term.per_iteration,
              exprs.make({.kind = ir::ExprKind::kScalar, .value = std::get<ir::For>(at(loop).action).index}));
    return true;
  }

  ir::Program& program_;
  const Outline outline_;
  const Edit& edit_;
  std::vector<ir::Statement> added_;
  std::set<ir::StatementId> moved_;
  std::map<std::pair<const ir::Block*, size_t>, ir::Block> arrivals_;  // by the position that they go before
};

}  // namespace

std::optional<ir::Program> edited(ir::Program program, std::span<const Edit> edits) {
  program.provenance = {};
  for (const Edit& edit : edits) {
    if (!Editor(program, edit).make()) return std::nullopt;
  }
  return program;
}

}  // namespace flowverify::check
