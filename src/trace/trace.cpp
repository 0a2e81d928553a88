#include "trace/trace.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.h"

namespace flowverify::trace {
namespace {

std::vector<std::string> indices_around(const ir::Program& program, const Trace& trace, ScopeId scope,
                                        bool labelled) {
  std::vector<std::string> indices;
  for (ScopeId id = scope; id != ir::kNone; id = trace.scopes[id].parent) {
    const Scope& around = trace.scopes[id];
    if (around.statement == ir::kNone) {
      if (around.index > 0) indices.push_back(fmt::format("launch = {}", around.index));
      continue;
    }
    const auto& action = program.statements[around.statement].action;
    if (const auto* loop = std::get_if<ir::For>(&action)) {
      const std::string& name = labelled && loop->label ? *loop->label : program.scalars[loop->index];
      if (!name.empty()) indices.push_back(fmt::format("{} = {}", name, around.index));
    } else if (const auto* agents = std::get_if<ir::Parallel>(&action)) {
      indices.push_back(fmt::format("{} = {}", program.scalars[agents->index], around.index));
    } else if (const auto* repeat = std::get_if<ir::While>(&action)) {
      // Most such loops are spins, which run only their last iteration.
      if (around.index == 0 && program.exprs.constant_value(repeat->condition)) continue;
      indices.push_back(fmt::format("iteration {}", around.index));
    }
  }
  std::reverse(indices.begin(), indices.end());
  return indices;
}

}  // namespace

const CounterUse* Trace::counter_use(EventId event) const {
  const auto found = std::ranges::lower_bound(counter_uses, event, {}, &CounterUse::event);
  return found != counter_uses.end() && found->event == event ? &*found : nullptr;
}

std::span<const Condition> Trace::conditions_of(const CounterUse& use) const {
  return items_with(conditions, &use - counter_uses.data(), &Condition::use);
}

std::span<const int64_t> Trace::candidates_of(const CounterUse& wait_any) const {
  return std::ranges::lower_bound(candidates, &wait_any - counter_uses.data(), {}, &Candidates::use)->indices;
}

std::optional<int64_t> CounterUse::leaves(int64_t held) const {
  if (adds()) {
    if (value == 0) return std::nullopt;
    return static_cast<int64_t>(static_cast<uint64_t>(held) + (take ? -value : value));
  }
  if (reset) return 0;
  const bool swaps = kind == Kind::kExchange || (kind == Kind::kCompareExchange && held == expected);
  return kind == Kind::kSet || (swaps && value != held) ? std::optional(value) : std::nullopt;
}

std::string describe_scope(const ir::Program& program, const Trace& trace, ScopeId scope) {
  return fmt::to_string(fmt::join(indices_around(program, trace, scope, false), ", "));
}

std::string describe_agent(const ir::Program& program, const Trace& trace, ScopeId scope) {
  std::vector<std::string> indices;
  for (ScopeId id = scope; id != ir::kNone; id = trace.scopes[id].parent) {
    const Scope& around = trace.scopes[id];
    if (around.statement == ir::kNone) continue;
    if (const auto* agents = std::get_if<ir::Parallel>(&program.statements[around.statement].action))
      indices.insert(indices.begin(), fmt::format("{} = {}", program.scalars[agents->index], around.index));
  }
  return fmt::to_string(fmt::join(indices, ", "));
}

Site site_of(const ir::Program& program, const Trace& trace, ir::StatementId statement, ScopeId scope) {
  const ir::Location where = statement == ir::kNone ? ir::Location{} : program.statements[statement].where;
  std::vector<std::string> context = indices_around(program, trace, scope, true);
  if (where.repeat != ir::kNone) context.push_back(program.repeats[where.repeat]);
  return {.rank = trace.rank,
          .file = program.files[where.file],
          .line = where.line,
          .context = fmt::to_string(fmt::join(context, ", ")),
          .agent = describe_agent(program, trace, scope),
          .calls = ir::describe_calls(program, where)};
}

std::string describe_box(std::span<const Interval> box) {
  std::vector<std::string> axes;
  for (const Interval& axis : box) {
    if (axis.extent == 1) {
      axes.push_back(std::to_string(axis.offset));
      continue;
    }
    // Unsigned, since a box that is out of bounds can be anywhere.
    const auto end =
        static_cast<int64_t>(axis.offset + static_cast<uint64_t>(axis.extent - 1) * axis.step + 1);
    axes.push_back(axis.step == 1 ? fmt::format("{}:{}", axis.offset, end)
                                  : fmt::format("{}:{}:{}", axis.offset, end, axis.step));
  }
  return fmt::format("[{}]", fmt::join(axes, ", "));
}

std::string describe_elements(const ir::Buffer& buffer, Box box) {
  if (box.empty()) return buffer.name;
  std::vector<Interval> elements(box.begin(), box.end());
  if (const int64_t size = buffer.element_bytes; size > 1) {
    const Interval bytes = box.back();
    const int64_t first = bytes.offset / size;
    elements.back() = bytes.step % size == 0 ? Interval{first, bytes.extent, bytes.step / size}
                                             : Interval{first, last_of(bytes) / size - first + 1};
  }
  return buffer.name + describe_box(elements);
}

}  // namespace flowverify::trace
