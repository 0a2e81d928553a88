#include "frontend/pypto/inspect/kept_arithmetic.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "frontend/pypto/lower/opcodes/table.h"

namespace flowverify::pypto {
namespace {

bool is_arithmetic_opcode(std::string_view opcode) {
  static const auto kOpcodes = [] {
    std::unordered_set<std::string_view> names;
    for (const Opcode& row : arithmetic_opcodes()) names.insert(row.name);
    return names;
  }();
  return kOpcodes.contains(opcode);
}

std::optional<double> constant_operand_of(const Operation& operation) {
  const auto* elements = operation.value_of<std::vector<Element>>("SCALAR");
  if (elements == nullptr || elements->size() != 1) return std::nullopt;
  const auto& value = elements->front().value;
  if (const auto* whole = std::get_if<int64_t>(&value)) return static_cast<double>(*whole);
  const auto* real = std::get_if<double>(&value);
  return real != nullptr ? std::optional(*real) : std::nullopt;
}

// Whether tiling a line that has these opcodes could give one with `opcode`. It is true whenever that is not
// known.
bool may_come_from_tiling(const std::string& opcode, const std::set<std::string>& written) {
  // These come only from tiling the same opcode, apart from the steps that join the tiles of a scan or an
  // argmax.
  static const std::unordered_set<std::string_view> kBasic{
      "ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM", "ADDS", "SUBS", "MULS", "DIVS", "MAXS", "MINS"};
  return !kBasic.contains(opcode) || std::ranges::any_of(written, [&](const std::string& each) {
    return each == opcode || each.starts_with("CUM_") || each.starts_with("ROWARG");
  });
}

}  // namespace

std::optional<std::string> KeptArithmetic::judge(BodyHistory& body, const Function& function,
                                                 const Operation& operation) const {
  const std::pair identity(operation.magic, operation.outputs.front());
  const std::optional<double> scalar = constant_operand_of(operation);
  if (const auto known = body.forms.find(identity); known != body.forms.end()) {
    const Form& first = known->second;
    if (first.opcode != operation.opcode)
      return fmt::format("a pass has changed the opcode {} to {}", first.opcode, operation.opcode);
    if (!first.scalar || !scalar || *first.scalar == *scalar ||
        (std::isnan(*first.scalar) && std::isnan(*scalar)))
      return std::nullopt;
    return fmt::format("a pass has changed the scalar of {} from {} to {}", first.opcode, *first.scalar,
                       *scalar);
  }

  if (const SourceLine& source = operation.source; source.file != ir::kNone && !source.is_inherited) {
    const Place place(function.files[source.file], source.line);
    if (is_first_stage_) {
      body.written[place].insert(operation.opcode);
    } else if (const auto line = body.written.find(place);
               line != body.written.end() && !may_come_from_tiling(operation.opcode, line->second)) {
      return fmt::format("a pass has put the opcode {} on a line that was written with {}", operation.opcode,
                         fmt::join(line->second, ", "));
    }
  }
  body.forms.emplace(identity, Form{operation.opcode, scalar});
  return std::nullopt;
}

std::vector<Finding> KeptArithmetic::check(const Bodies& bodies) {
  std::vector<Finding> findings;
  std::set<std::pair<Place, std::string>> reported;
  for (const auto& [name, functions] : bodies) {
    BodyHistory& body = bodies_[name];
    for (const Function& function : functions) {
      for (const Operation& operation : function.operations) {
        if (operation.outputs.empty() || !is_arithmetic_opcode(operation.opcode)) continue;
        const std::optional<std::string> change = judge(body, function, operation);
        if (!change) continue;
        const SourceLine& source = operation.source;
        const Place place(source.file == ir::kNone ? "" : function.files[source.file], source.line);
        if (!reported.emplace(place, *change).second) continue;
        Finding& finding = findings.emplace_back(Finding{
            .kind = FindingKind::kMismatch,
            .message = *change,
            .notes = {fmt::format("it is operation {} of {}", operation.magic, function.name),
                      "the kernel now computes something else, whether or not these inputs show it"}});
        if (source.file != ir::kNone) finding.sites.push_back({.file = place.first, .line = place.second});
      }
    }
  }
  is_first_stage_ = false;
  return findings;
}

}  // namespace flowverify::pypto
