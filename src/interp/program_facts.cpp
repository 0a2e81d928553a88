#include "interp/program_facts.h"

#include <algorithm>
#include <utility>

#include "interp/live_scalars.h"
#include "interp/sharing.h"
#include "interp/slots.h"
#include "ir/alias_families.h"
#include "ir/visit.h"
#include "tensor/view.h"

namespace flowverify::interp {
namespace {

void add_once(std::vector<int32_t>& ids, int32_t id) {
  if (std::find(ids.begin(), ids.end(), id) == ids.end()) ids.push_back(id);
}

class UseFinder {
 public:
  explicit UseFinder(const ir::Exprs& exprs) : exprs_(exprs), seen_in_(exprs.size(), 0) {}

  Uses uses_of(const ir::Statement& statement) {
    ++statements_;
    uses_ = {};
    ir::visit_operands(
        statement.action, [this](const ir::Region& used, ir::RegionRole role) { region(used.buffer, role); },
        [this](ir::ExprId id) { expr(id); });
    if (const auto* declare = std::get_if<ir::Declare>(&statement.action)) {
      add_once(uses_.buffers, declare->buffer);
      add_once(uses_.written, declare->buffer);
    } else if (const auto* alias = std::get_if<ir::Alias>(&statement.action)) {
      add_once(uses_.buffers, alias->buffer);
      add_once(uses_.buffers, alias->from);
    } else if (const auto* interlock = std::get_if<ir::Interlock>(&statement.action)) {
      add_once(uses_.buffers, interlock->buffer);
    }
    return std::move(uses_);
  }

 private:
  void region(ir::BufferId buffer, ir::RegionRole role) {
    add_once(uses_.buffers, buffer);
    if (role == ir::RegionRole::kRead || role == ir::RegionRole::kWrite) add_once(uses_.touched, buffer);
    if (ir::is_local_write(role)) add_once(uses_.written, buffer);
  }

  void expr(ir::ExprId id) {
    if (id == ir::kNone || std::exchange(seen_in_[id], statements_) == statements_) return;
    const ir::Expr& node = exprs_[id];
    const auto variable = static_cast<int32_t>(node.value);
    if (node.kind == ir::ExprKind::kScalar) add_once(uses_.scalars, variable);
    if (node.kind == ir::ExprKind::kLoad) {
      add_once(uses_.touched, variable);
      add_once(uses_.loaded, variable);
    }
    if (node.kind == ir::ExprKind::kLoad || node.kind == ir::ExprKind::kDim) {
      add_once(uses_.buffers, variable);
      uses_.reads_tensors = true;
    }
    for (const ir::ExprId operand : {node.a, node.b, node.c}) expr(operand);
  }

  const ir::Exprs& exprs_;
  std::vector<int32_t> seen_in_;
  int32_t statements_ = 0;
  Uses uses_;
};

std::vector<const ir::Block*> blocks_of(const ir::Program& program) {
  std::vector<const ir::Block*> blocks{&program.main};
  for (const ir::Body& body : program.bodies) blocks.push_back(&body.block);
  for (const ir::Statement& statement : program.statements) {
    for (const ir::Block* block : ir::blocks_in(statement)) blocks.push_back(block);
  }
  return blocks;
}

// A buffer that one block declares and alone uses is dead after its last use there. Letting go of it
// early keeps the temporaries of a long unrolled body in cache.
void find_last_uses(const ir::Program& program, ProgramFacts& facts) {
  struct Life {
    const ir::Block* block = nullptr;
    ir::StatementId last = ir::kNone;
    bool confined = false;
  };
  std::vector<Life> lives(program.buffers.size());
  for (const ir::Block* block : blocks_of(program)) {
    for (const ir::StatementId id : *block) {
      const auto& action = program.statements[id].action;
      const auto* declare = std::get_if<ir::Declare>(&action);
      for (const ir::BufferId buffer : facts.uses[id].buffers) {
        Life& life = lives[buffer];
        if (life.block == nullptr) life = {block, id, declare != nullptr && declare->buffer == buffer};
        life.last = id;
        life.confined &= life.block == block && !std::holds_alternative<ir::While>(action);
      }
    }
  }
  for (const ir::Argument& argument : program.arguments) lives[argument.buffer].confined = false;
  for (ir::BufferId buffer = 0; buffer < std::ssize(lives); ++buffer) {
    if (lives[buffer].confined) facts.uses[lives[buffer].last].last_used.push_back(buffer);
    facts.temporary.push_back(lives[buffer].confined &&
                              program.buffers[buffer].kind == ir::Buffer::Kind::kLocal);
  }
}

std::optional<WindowLayout> layout_of(const ir::Program& program, const ir::Declare& declare) {
  if (!declare.shape || declare.shape->size() > limits::kDimensions) return std::nullopt;
  WindowLayout layout{.fill = declare.fill};
  for (const ir::ExprId size : *declare.shape)
    layout.shape.push_back(program.exprs.constant_value(size).value_or(-1));
  if (!checked_bytes(program.buffers[declare.buffer].type, layout.shape)) return std::nullopt;
  return layout;
}

std::vector<std::optional<WindowLayout>> find_windows(const ir::Program& program) {
  std::vector<std::optional<WindowLayout>> windows(program.buffers.size());
  std::vector<bool> declared(program.buffers.size());
  for (const ir::Statement& statement : program.statements) {
    const auto* declare = std::get_if<ir::Declare>(&statement.action);
    if (declare == nullptr || program.buffers[declare->buffer].kind == ir::Buffer::Kind::kLocal) continue;
    const auto layout = layout_of(program, *declare);
    auto& known = windows[declare->buffer];
    known = !declared[declare->buffer] || known == layout ? layout : std::nullopt;
    declared[declare->buffer] = true;
  }
  return windows;
}

bool is_relaxed(const ir::Action& action) {
  if (const auto* signal = std::get_if<ir::Signal>(&action)) return !signal->ordering.releases;
  if (const auto* wait = std::get_if<ir::Wait>(&action))
    return !wait->ordering.acquires || ((wait->take || wait->reset) && !wait->ordering.releases);
  const auto* atomic = std::get_if<ir::Atomic>(&action);
  return atomic != nullptr && ((atomic->reads() && !atomic->ordering.acquires) ||
                               (atomic->writes() && !atomic->ordering.releases));
}

void find_weak_forms(const ir::Program& program, ProgramFacts& facts) {
  bool loops = false;
  bool keeps_values = false;
  int32_t polled_bytes = 0;  // of the lanes of a Load that polls
  std::vector<bool> polled_families(program.buffers.size());
  std::vector<bool> used_families(program.buffers.size());  // by anything but a load
  for (const ir::Statement& statement : program.statements) {
    const ir::Action& action = statement.action;
    const auto* wait = std::get_if<ir::Wait>(&action);
    loops |= std::holds_alternative<ir::While>(action);
    keeps_values |=
        std::holds_alternative<ir::Atomic>(action) || (wait != nullptr && wait->result != ir::kNone);
    facts.has_relaxed |= is_relaxed(action);
    const auto* atomic = std::get_if<ir::Atomic>(&action);
    if (atomic == nullptr || atomic->writes()) {
      ir::for_each_region(action, [&](const ir::Region& region, ir::RegionRole /*role*/) {
        used_families[facts.families[region.buffer]] = true;
      });
    }
    if (const auto* poll = std::get_if<ir::Poll>(&action))
      facts.has_relaxed = facts.polls = polled_families[facts.families[poll->window.buffer]] = true;
    if (const auto* load = std::get_if<ir::Load>(&action); load != nullptr && load->until) {
      facts.has_relaxed = true;
      polled_bytes = static_cast<int32_t>(size_of(program.buffers[load->output.buffer].type));
    }
    facts.has_threads |= std::holds_alternative<ir::ThreadBarrier>(action);
  }
  for (const ir::BufferId family : facts.families) {
    // Only a run can tell where an address leads, so any window that has addresses may be the one that is
    // polled.
    const std::optional<WindowLayout>& layout = facts.windows[family];
    const bool may_be_polled = polled_bytes > 0 && program.buffers[family].element_bytes > 0 && layout &&
                               layout->shape.back() % polled_bytes == 0;
    facts.polled.push_back(may_be_polled ? polled_bytes : polled_families[family] ? 1 : 0);
    facts.always_zero.push_back(!used_families[family]);
  }
  facts.can_spin = loops && keeps_values;
}

}  // namespace

ProgramFacts facts_of(const ir::Program& program) {
  ProgramFacts facts{.families = ir::alias_families(program), .windows = find_windows(program)};
  UseFinder finder(program.exprs);
  facts.uses.reserve(program.statements.size());
  for (const ir::Statement& statement : program.statements) facts.uses.push_back(finder.uses_of(statement));
  find_last_uses(program, facts);
  find_slots(program, facts);
  find_sharing(program, facts);
  find_weak_forms(program, facts);
  if (facts.can_spin) find_live_scalars(program, facts);
  return facts;
}

}  // namespace flowverify::interp
