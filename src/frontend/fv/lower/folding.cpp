#include "frontend/fv/lower/folding.h"

#include <utility>

namespace flowverify::fv {
namespace {

ir::Protocol protocol_of_built_in(std::string_view name) {
  static constexpr std::pair<std::string_view, ir::Protocol> kBuiltIns[] = {
      {"signal", ir::kSignals}, {"wait", ir::kWaits},   {"wait_any", ir::kWaits},     {"poll", ir::kWaits},
      {"put", ir::kPuts},       {"get", ir::kGets},     {"barrier", ir::kBarriers},   {"sync", ir::kBarriers},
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

void Folding::attach(size_t mark, ir::StatementId statement) {
  for (; loose_.size() > mark; loose_.pop_back()) {
    const auto [is_branch, position] = loose_.back();
    (is_branch ? folded_.branches[position].with : folded_.lines[position].with) = statement;
  }
}

ir::Folded Folding::finish() {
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
