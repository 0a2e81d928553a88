#include "check/help/edit.h"

#include <fmt/format.h>

#include "check/explain/describer.h"

namespace flowverify::check {
namespace {

// "the put on line 4". A statement that only computes is known by its line alone.
std::string name_in_help(const ir::Program& program, ir::StatementId id) {
  const ir::Action& action = program.statements[id].action;
  const std::string line = name_of_line(program, program.statements[id].where);
  std::string_view noun = noun_of(action);
  if (std::holds_alternative<ir::For>(action) || std::holds_alternative<ir::While>(action)) noun = "loop";
  if (std::holds_alternative<ir::If>(action)) noun = "branch";
  if (std::holds_alternative<ir::Sync>(action)) noun = "sync";
  if (std::holds_alternative<ir::Call>(action)) noun = "call";
  if (std::holds_alternative<ir::Parallel>(action) && program.language.has_sync) noun = "`parallel`";
  return noun.empty() ? line : fmt::format("the {} on {}", noun, line);
}

std::string name_in_help(const ir::Language& language, Edit::Inserted inserted) {
  switch (inserted) {
    case Edit::Inserted::kFence: return "a `fence`";
    case Edit::Inserted::kQuiet: return "a `quiet`";
    case Edit::Inserted::kBarrier: return language.has_sync ? "a `barrier`" : "a " + language.barrier;
    case Edit::Inserted::kSync: return "a `sync`";
    case Edit::Inserted::kMemoryFence: return language.has_sync ? "a `memory_fence`" : "a memory fence";
    case Edit::Inserted::kThreadBarrier: return language.thread_barrier;
  }
  return {};
}

// "4 * launch + round - 1"
std::string term_text(const ir::Program& program, const Edit::Term& term) {
  std::vector<std::string> parts;
  const auto add = [&](int64_t factor, std::string_view name) {
    if (factor != 0) parts.push_back(factor == 1 ? std::string(name) : fmt::format("{} * {}", factor, name));
  };
  add(term.per_launch, "launch");
  if (term.loop != ir::kNone)
    add(term.per_iteration, program.scalars[std::get<ir::For>(program.statements[term.loop].action).index]);
  if (term.constant > 0) parts.push_back(std::to_string(term.constant));
  return fmt::format("{}{}", fmt::join(parts, " + "),
                     term.constant < 0 ? fmt::format(" - {}", -term.constant) : "");
}

// An atomic update keeps the order that it has.
std::string_view order_after(const ir::Program& program, const Edit& edit) {
  const bool releases = edit.kind == Edit::Kind::kRelease;
  const ir::Action& action = program.statements[edit.subject].action;
  const auto* atomic = std::get_if<ir::Atomic>(&action);
  const auto* wait = std::get_if<ir::Wait>(&action);
  const ir::Ordering* update = atomic != nullptr && atomic->reads() && atomic->writes() ? &atomic->ordering
                               : wait != nullptr && (wait->take || wait->reset)         ? &wait->ordering
                                                                                        : nullptr;
  if (update != nullptr && (releases ? update->acquires : update->releases)) return "acq_rel";
  return releases ? "release" : "acquire";
}

std::string edit_text(const ir::Program& program, const Edit& edit) {
  const std::string subject = edit.subject == ir::kNone ? "" : name_in_help(program, edit.subject);
  const std::string anchor = edit.anchor == ir::kNone ? "" : name_in_help(program, edit.anchor);
  const bool is_before = edit.side == Edit::Side::kBefore;
  const std::string& list = program.language.dependencies;
  switch (edit.kind) {
    case Edit::Kind::kInsert:
      return fmt::format("put {} {} {}", name_in_help(program.language, edit.inserted),
                         is_before ? "before" : "after", anchor);
    case Edit::Kind::kMove:
      return fmt::format("move {} {} {}", subject, is_before ? "above" : "below", anchor);
    case Edit::Kind::kDepend:
      return fmt::format("make {} depend on {}{}", subject, anchor,
                         list.empty() ? "" : ", through its " + list);
    case Edit::Kind::kRelease:
    case Edit::Kind::kAcquire: return fmt::format("make {} `{}`", subject, order_after(program, edit));
    case Edit::Kind::kSystemScope: return fmt::format("give {} system scope", subject);
    case Edit::Kind::kWaitAtLeast: return fmt::format("use `>=` in {}", subject);
    case Edit::Kind::kAddToValue:
      return fmt::format("add `{}` to the value in {}", term_text(program, edit.term), subject);
  }
  return {};
}

}  // namespace

std::string help_text(const ir::Program& program, const Remedy& remedy) {
  std::vector<std::string> edits;
  edits.reserve(remedy.edits.size());
  for (const Edit& edit : remedy.edits) edits.push_back(edit_text(program, edit));
  return fmt::format("help: {}{}{}", remedy.reason, remedy.reason.empty() ? "" : ", so ",
                     fmt::join(edits, "; and "));
}

}  // namespace flowverify::check
