#include "check/help/edit.h"

#include <fmt/format.h>

#include <array>
#include <set>

#include "check/explain/describer.h"

namespace flowverify::check {
namespace {

// It is empty for a statement that only computes.
std::string_view noun_in_help(const ir::Program& program, const ir::Action& action) {
  if (std::holds_alternative<ir::For>(action) || std::holds_alternative<ir::While>(action)) return "loop";
  if (std::holds_alternative<ir::If>(action)) return "branch";
  if (std::holds_alternative<ir::Sync>(action)) return "sync";
  if (std::holds_alternative<ir::Call>(action)) return "call";
  if (std::holds_alternative<ir::Parallel>(action) && program.language.has_sync) return "`parallel`";
  return noun_of(action);
}

std::string ordinal_in_help(size_t number) {
  constexpr std::array kWords{"first", "second",  "third",  "fourth", "fifth",
                              "sixth", "seventh", "eighth", "ninth"};
  if (number <= kWords.size()) return kWords[number - 1];
  constexpr std::array kEndings{"th", "st", "nd", "rd"};
  const bool is_regular = number / 10 % 10 == 1 || number % 10 >= kEndings.size();
  return fmt::format("{}{}", number, kEndings[is_regular ? 0 : number % 10]);
}

// "the put on line 4", or "the second put on line 4" if the line has several. A statement that only computes
// is known by its line alone, or else by its place among the line's simple statements.
std::string name_in_help(const ir::Program& program, ir::StatementId id) {
  const ir::Location where = program.statements[id].where;
  const std::string line = name_of_line(program, where);
  const std::string_view noun = noun_in_help(program, program.statements[id].action);
  std::set<int32_t> offsets{where.offset};
  for (const ir::Statement& other : program.statements) {
    if (other.where.line != where.line || other.where.file != where.file) continue;
    const auto* branch = std::get_if<ir::If>(&other.action);
    if (branch != nullptr && branch->role != ir::If::Role::kBranch) continue;
    if (noun.empty() && !ir::blocks_in(other).empty()) continue;
    if (noun.empty() || noun_in_help(program, other.action) == noun) offsets.insert(other.where.offset);
  }
  if (offsets.size() == 1) return noun.empty() ? line : fmt::format("the {} on {}", noun, line);
  const auto earlier = static_cast<size_t>(std::distance(offsets.begin(), offsets.find(where.offset)));
  return fmt::format("the {} {} on {}", ordinal_in_help(earlier + 1), noun.empty() ? "statement" : noun,
                     line);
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
