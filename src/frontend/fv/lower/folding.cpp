#include "frontend/fv/lower/folding.h"

#include <utility>

namespace flowverify::fv {
namespace {

ir::Protocol protocol_of_built_in(std::string_view name) {
  static constexpr std::pair<std::string_view, ir::Protocol> kBuiltIns[] = {
      {"signal", ir::kSignals}, {"wait", ir::kWaits},   {"wait_any", ir::kWaits},     {"poll", ir::kWaits},
      {"put", ir::kPuts},       {"get", ir::kGets},     {"barrier", ir::kBarriers},   {"sync", ir::kSyncs},
      {"fence", ir::kFences},   {"quiet", ir::kFences}, {"memory_fence", ir::kFences}};
  for (const auto& [built_in, protocol] : kBuiltIns) {
    if (built_in == name) return protocol;
  }
  return is_atomic_name(name) ? ir::kAtomics : 0;
}

// A statement such as `barrier` may be written with no brackets.
ir::Protocol protocol_of_bare_name(const Clause& clause) {
  const bool is_bare = clause.kind == Clause::Kind::kEvaluate && clause.parts[0].kind == Node::Kind::kName;
  return is_bare ? protocol_of_built_in(clause.parts[0].text) : 0;
}

// For each statement, the next one of its block, or kNone.
std::vector<ir::StatementId> next_statements(const ir::Program& program) {
  std::vector<ir::StatementId> next(program.statements.size(), ir::kNone);
  const auto link = [&](const ir::Block& block) {
    for (size_t i = 1; i < block.size(); ++i) next[block[i - 1]] = block[i];
  };
  link(program.main);
  for (const ir::Body& body : program.bodies) link(body.block);
  for (const ir::Statement& statement : program.statements) {
    for (const ir::Block* block : ir::blocks_in(statement)) link(*block);
  }
  return next;
}

}  // namespace

Folding::Folding(const File& file) : file_(file) {
  for (const Function& function : file.functions) functions_[function.name] = &function;
}

void Folding::add_line(const Clause& clause, ir::Location where) {
  lowered_.insert(&clause);
  loose_.push_back({false, folded_.lines.size()});
  folded_.lines.push_back({where});
}

void Folding::add_branch(const Clause& clause, ir::Location where, bool condition) {
  loose_.push_back({true, folded_.branches.size()});
  folded_.branches.push_back({where, ir::kNone, condition, side_of(clause.body), side_of(clause.otherwise)});
}

Folding::Notes Folding::take(size_t mark) {
  Notes notes(loose_.begin() + static_cast<std::ptrdiff_t>(mark), loose_.end());
  loose_.resize(mark);
  return notes;
}

void Folding::place_at_end(size_t mark, const ir::Block& block) {
  if (!block.empty())
    place(take(mark), ir::FoldedPoint{block.back(), ir::FoldedPoint::Kind::kAfter}.number());
}

Folding::Notes Folding::place_at_start(size_t mark, const ir::Block& block) {
  if (!block.empty()) place(take(mark), block.front());
  return take(mark);
}

void Folding::place(const Notes& notes, int32_t with) {
  for (const auto [is_branch, position] : notes)
    (is_branch ? folded_.branches[position].with : folded_.lines[position].with) = with;
}

void Folding::place_in_sides(const Notes& taken, const Notes& skipped, ir::StatementId owner) {
  place(taken, ir::FoldedPoint{owner, ir::FoldedPoint::Kind::kTaken}.number());
  place(skipped, ir::FoldedPoint{owner, ir::FoldedPoint::Kind::kSkipped}.number());
}

ir::Folded Folding::finish(const ir::Program& program) {
  place_at_start(0, program.main);
  const std::vector<ir::StatementId> next = next_statements(program);
  const auto prefer_statement = [&](int32_t& with) {
    const auto point = ir::FoldedPoint::numbered(with);
    if (point && point->kind == ir::FoldedPoint::Kind::kAfter && next[point->statement] != ir::kNone)
      with = next[point->statement];
  };
  for (ir::FoldedLine& line : folded_.lines) prefer_statement(line.with);
  for (ir::FoldedBranch& branch : folded_.branches) prefer_statement(branch.with);
  std::set<const Function*> seen;
  leave_out(file_.kernel.body, seen);
  return std::move(folded_);
}

ir::Protocol Folding::protocol_in(const Node& node) {
  ir::Protocol protocol = 0;
  for (const Node& part : node.parts) protocol |= protocol_in(part);
  if (node.kind != Node::Kind::kCall) return protocol;
  const auto own = functions_.find(node.text);
  if (own == functions_.end()) return protocol | protocol_of_built_in(node.text);
  const auto [known, is_new] = protocols_.try_emplace(own->second, 0);
  if (is_new) known->second = protocol_in(own->second->body);
  return protocol | known->second;
}

ir::Protocol Folding::protocol_in(const Clauses& list) {
  ir::Protocol protocol = 0;
  for (const Clause& clause : list) {
    for (const Node& part : clause.parts) protocol |= protocol_in(part);
    protocol |= protocol_of_bare_name(clause) | protocol_in(clause.body) | protocol_in(clause.otherwise);
  }
  return protocol;
}

ir::FoldedBranch::Side Folding::side_of(const Clauses& list) {
  return {list.empty() ? 0 : list.front().at.line, protocol_in(list)};
}

void Folding::leave_out(const Clauses& list, std::set<const Function*>& seen) {
  for (const Clause& clause : list) {
    if (!lowered_.contains(&clause)) {
      ir::Protocol does = protocol_of_bare_name(clause);
      for (const Node& part : clause.parts) does |= protocol_in(part);
      folded_.left_out.push_back({{clause.at.file, clause.at.line}, does});
    }
    for (const Node& part : clause.parts) leave_out_callees(part, seen);
    leave_out(clause.body, seen);
    leave_out(clause.otherwise, seen);
  }
}

void Folding::leave_out_callees(const Node& node, std::set<const Function*>& seen) {
  for (const Node& part : node.parts) leave_out_callees(part, seen);
  const auto own = node.kind == Node::Kind::kCall ? functions_.find(node.text) : functions_.end();
  if (own != functions_.end() && seen.insert(own->second).second) leave_out(own->second->body, seen);
}

}  // namespace flowverify::fv
