#include "compare/history/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "compare/mismatch.h"

namespace flowverify::compare {
namespace {

constexpr size_t kTermsNamed = 2;
constexpr size_t kOperandsShown = 3;
constexpr size_t kStepsUnfolded = 8;

// Whether the step only passes a value on within one rank, to a place that has no name of the author's.
bool is_silent(History& history, History::Id node) {
  const Link& link = history[node];
  return history.is_product(node) || (!link.is_public && hands_on(history, node, 0) &&
                                      history[history.operands(node).front().node].rank() == link.rank());
}

// Whether the step only carries an argument to or from the allocation that stands for it.
bool changes_only_storage(History& history, History::Id node) {
  if (!hands_on(history, node, 0)) return false;
  const Link& to = history[node];
  const Link& from = history[history.operands(node).front().node];
  return to.name == from.name && to.rank() == from.rank() && to.cell.memory.buffer != from.cell.memory.buffer;
}

// "inbox[1, 3] (0.5)", or only the number if it has no name. `rank` is that of the reader.
std::string operand_text(History& history, History::Id node, int32_t rank) {
  if (history.is_product(node)) {
    const std::span<const History::Operand> factors = history.operands(node);
    return operand_text(history, factors[0].node, rank) + " * " +
           operand_text(history, factors[1].node, rank);
  }
  while (is_silent(history, node)) node = history.operands(node).front().node;
  const Link& link = history[node];
  if (!link.is_public && link.kind != Link::Kind::kUnwritten) return Wording::number(link);
  return fmt::format("{} ({})", link.rank() == rank ? link.name : Wording::cell(link), Wording::number(link));
}

std::string formula_of(History& history, History::Id node) {
  const Link& link = history[node];
  std::vector<History::Operand> operands;
  std::ranges::copy_if(history.operands(node), std::back_inserter(operands),
                       [](const History::Operand& one) { return one.part != Part::kSteering; });
  if (operands.size() > kOperandsShown)
    return fmt::format("{} of {}{} {}", Wording::operation(link), link.is_whole ? "" : "more than ",
                       operands.size(), link.kind == Link::Kind::kSum ? "terms" : "values");
  if (operands.empty()) return Wording::operation(link);
  std::vector<std::string> texts;
  texts.reserve(operands.size());
  for (const auto& [operand, part] : operands)
    texts.push_back(operand_text(history, operand, link.actor.rank));
  const std::string operation = Wording::operation(link);
  if (operation == "multiply" || operation == "divide")
    return fmt::to_string(fmt::join(texts, operation == "divide" ? " / " : " * "));
  if (link.kind == Link::Kind::kMove) return fmt::format("{} as {}", texts.front(), name_of(link.cell.type));
  if (link.kind != Link::Kind::kSum) return fmt::format("{}({})", operation, fmt::join(texts, ", "));
  std::string text = (operands.front().part == Part::kNegated ? "-" : "") + texts.front();
  for (size_t i = 1; i < texts.size(); ++i)
    text += (operands[i].part == Part::kNegated ? " - " : " + ") + texts[i];
  return text;
}

std::string describe_step(History& history, History::Id node) {
  const Link& link = history[node];
  const bool is_remote = link.rank() != link.actor.rank;
  const std::string target = is_remote ? Wording::cell(link) : link.name;
  const std::string number = Wording::number(link);
  if (link.kind == Link::Kind::kConstant)
    return link.is_public ? fmt::format("{} = {}", target, number) : "the constant " + number;
  const std::span<const History::Operand> operands = history.operands(node);
  if (is_remote && link.kind == Link::Kind::kSum && operands.size() == 2) {
    return fmt::format("adds {} to {}, which goes from {} to {}",
                       operand_text(history, operands[1].node, link.actor.rank), target,
                       Wording::number(history[operands[0].node]), number);
  }
  if (hands_on(history, node, 0)) {
    const std::string source = operand_text(history, history.operands(node).front().node, link.actor.rank);
    const bool is_put = is_remote || std::holds_alternative<ir::Transfer>(
                                         history.program().statements[link.actor.statement].action);
    if (!link.is_public) return "reads " + source;
    const bool is_window =
        history.program().buffers[link.cell.memory.buffer].kind != ir::Buffer::Kind::kLocal;
    return is_put && is_window ? fmt::format("puts {} into {}", source, target)
                               : fmt::format("{} = {}", target, source);
  }
  return fmt::format("{}{} = {}", link.is_public ? target + " = " : "", formula_of(history, node), number);
}

// The line for where a path ends, if its last step does not show that.
std::string describe_start(const Wording& words, History& history, History::Id node) {
  const Link& link = history[node];
  switch (link.kind) {
    case Link::Kind::kInput:
      return fmt::format("the input {} is {}", words.value(history, node), Wording::number(link));
    case Link::Kind::kFill:
      return link.is_public ? fmt::format("{} still holds the {} that it started with", Wording::cell(link),
                                          Wording::number(link))
                            : "";
    case Link::Kind::kUnwritten: return "nothing had written " + Wording::cell(link);
    default: return !link.is_whole && history.operands(node).empty() ? "it is not followed further" : "";
  }
}

std::string describe_folded(const Wording& words, History& history, std::span<const History::Id> steps) {
  constexpr size_t kLinesNamed = 4;
  std::vector<std::string> lines;
  std::set<int> ranks;
  for (const History::Id node : steps) {
    const std::string line = words.line(history.program(), history[node].actor.statement);
    if (std::ranges::find(lines, line) == lines.end()) lines.push_back(line);
    ranks.insert(history[node].actor.rank);
  }
  if (lines.size() > kLinesNamed) {
    lines.resize(kLinesNamed);
    lines.back() = "others";
  }
  return fmt::format("... {} more steps on {}, at {}", steps.size(),
                     describe_ranks({ranks.begin(), ranks.end()}), fmt::join(lines, ", "));
}

// Which of the steps are shown: the ends of the path, and what is around the one that went astray.
std::vector<bool> steps_shown(std::span<const History::Id> steps, History::Id astray) {
  const auto count = std::ssize(steps);
  const auto marked = std::ranges::find(steps, astray) - steps.begin();
  std::vector<bool> shown(count);
  for (int64_t i = 0; i < count; ++i)
    shown[i] = steps.size() <= kStepsUnfolded || i < 3 || i >= count - 2 || std::abs(i - marked) <= 1;
  for (int64_t i = 1; i + 1 < count; ++i) shown[i] = shown[i] || (shown[i - 1] && shown[i + 1]);
  return shown;
}

}  // namespace

Wording::Wording(History& history, const SiteOf& site_of, History::Id subject)
    : history_(history), site_of_(site_of) {
  const ir::Program& program = history.program();
  const Link& link = history[subject];
  file_ = program.files[link.is_written() ? program.statements[link.actor.statement].where.file : 0];
  if (link.is_public && program.buffers[link.cell.memory.buffer].kind == ir::Buffer::Kind::kLocal)
    launch_ = link.cell.memory.instance;
}

std::string Wording::line(const ir::Program& program, ir::StatementId statement) const {
  const ir::Location where = program.statements[statement].where;
  const std::string& file = program.files[where.file];
  if (file == file_) return fmt::format("line {}", where.line);
  return fmt::format("{}:{}", std::filesystem::path(file).filename().string(), where.line);
}

std::string Wording::step(const interp::Actor& actor) const {
  const Site site = site_of_(actor);
  return fmt::format("{} on rank {}{}", line(history_.program(), actor.statement), actor.rank,
                     site.context.empty() ? "" : " (" + site.context + ")");
}

std::string Wording::cell(const Link& link) { return fmt::format("{} on rank {}", link.name, link.rank()); }

std::string Wording::number(const Link& link) {
  if (link.is_unwritten) return "unwritten";
  if (!link.value) return "?";
  if (std::isnan(*link.value)) return "nan";
  return is_float(link.cell.type) ? fmt::format("{:.6g}", *link.value) : fmt::format("{:.0f}", *link.value);
}

std::string Wording::operation(const Link& link) {
  if (link.operation == ir::kNone) return "a write";
  return std::string(ir::operation(link.operation).name);
}

std::string Wording::launch_of(const Link& input) const {
  const int32_t launch = input.cell.memory.instance;
  return launch_ == ir::kNone || launch == launch_ ? "" : fmt::format(" in launch {}", launch);
}

std::string Wording::value(History& owner, History::Id node) const {
  node = behind_moves(owner, node, 0);
  const Link& link = owner[node];
  if (link.kind == Link::Kind::kInput)
    return fmt::format("{} of rank {}{}", link.name, link.rank(), launch_of(link));
  if (!link.is_written() || link.kind == Link::Kind::kConstant) return number(link);
  if (owner.is_product(node)) {
    const std::span<const History::Operand> factors = owner.operands(node);
    return value(owner, factors[0].node) + " times " + value(owner, factors[1].node);
  }
  return fmt::format("the {} from {} at {}", number(link), operation(link),
                     line(owner.program(), link.actor.statement));
}

std::string Wording::terms(History& owner, std::span<const Term> terms) const {
  std::vector<std::string> named;
  std::vector<Term> rest(terms.begin(), terms.end());
  while (!rest.empty() && named.size() < kTermsNamed) {
    const Term first = rest.front();
    const Link& link = *first.link;
    std::set<int> ranks;
    std::erase_if(rest, [&](const Term& term) {
      if (link.kind != Link::Kind::kInput) return term.node == first.node;
      if (term.link->kind != link.kind || term.link->name != link.name ||
          term.link->cell.memory.instance != link.cell.memory.instance ||
          term.is_negated() != first.is_negated())
        return false;
      ranks.insert(term.link->rank());
      return true;
    });
    named.push_back((first.is_negated() ? "minus " : "") +
                    (ranks.empty()
                         ? value(owner, first.node)
                         : fmt::format("{} of {}{}", link.name, describe_ranks({ranks.begin(), ranks.end()}),
                                       launch_of(link))));
  }
  if (!rest.empty()) return fmt::format("{} and {} more", fmt::join(named, ", "), rest.size());
  return fmt::format("{}", fmt::join(named, " and "));
}

void tell(History& history, const Diagnosis& diagnosis, const SiteOf& site_of, Finding& finding) {
  const Wording words(history, site_of, diagnosis.path.front());
  std::vector<History::Id> steps;
  History::Id astray = diagnosis.astray;
  for (const History::Id node : diagnosis.path) {
    // A product is part of the step before it.
    if (node == astray && history.is_product(node) && !steps.empty()) astray = steps.back();
    const bool is_news = !changes_only_storage(history, node) && (steps.empty() || !is_silent(history, node));
    if (history[node].is_written() && (node == astray || is_news)) steps.push_back(node);
  }
  std::vector<std::string>& notes = finding.notes;
  notes.insert(notes.end(), diagnosis.notes.begin(), diagnosis.notes.end());
  if (steps.empty()) return;

  notes.emplace_back("traced back, from the last step:");
  Diagram diagram;
  const std::vector<bool> shown = steps_shown(steps, astray);
  for (size_t i = 0; i < steps.size();) {
    if (!shown[i]) {
      const size_t first = i;
      while (!shown[i]) ++i;
      notes.push_back("  " + describe_folded(words, history, std::span(steps).subspan(first, i - first)));
      continue;
    }
    const History::Id node = steps[i++];
    const std::string label = describe_step(history, node);
    notes.push_back(fmt::format("  {}: {}", words.step(history[node].actor), label));
    if (node == astray) notes.push_back("    ^ it goes astray here: " + diagnosis.why);
    diagram.steps.push_back({site_of(history[node].actor), label, node == astray});
  }
  if (const std::string start = describe_start(words, history, diagnosis.path.back()); !start.empty())
    notes.push_back("  " + start);

  std::ranges::reverse(diagram.steps);
  for (int i = 1; i < std::ssize(diagram.steps); ++i) diagram.edges.push_back({i - 1, i});
  if (finding.diagram.steps.empty() && diagram.steps.size() > 1) finding.diagram = std::move(diagram);
}

}  // namespace flowverify::compare
