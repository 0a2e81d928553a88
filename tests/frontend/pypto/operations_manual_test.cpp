// Makes the tables of docs/operations.md from the code.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "frontend/pypto/lower/opcodes/table.h"
#include "ir/ops/families.h"

namespace flowverify::pypto {
namespace {

std::string parameter_text(const ir::AttributeInfo& attribute) {
  using Kind = ir::AttributeInfo::Kind;
  std::string name(attribute.name);
  if (attribute.kind == Kind::kChoice) return fmt::format("{}={}", name, fmt::join(attribute.choices, "\\|"));
  if (attribute.kind == Kind::kIntList || attribute.preset == ir::kNoAxis) return "[" + name + "]";
  if (!attribute.preset) return name;
  if (attribute.kind == Kind::kBool) return fmt::format("{}={}", name, *attribute.preset != 0);
  return fmt::format("{}={}", name, *attribute.preset);
}

std::string signature_of(const ir::Operation& operation) {
  std::vector<std::string> parameters;
  for (const ir::InputInfo& input : operation.inputs) {
    parameters.push_back(parameters.size() < operation.min_inputs ? std::string(input.name)
                                                                  : fmt::format("[{}]", input.name));
  }
  if (operation.max_inputs > operation.inputs.size()) parameters.back() += "...";
  for (const ir::AttributeInfo& attribute : operation.attributes)
    parameters.push_back(parameter_text(attribute));
  return fmt::format("{}({})", operation.name, fmt::join(parameters, ", "));
}

std::string operation_tables() {
  std::string text;
  for (const ir::Family& family : ir::families()) {
    text += fmt::format("### {}\n\n| call | result |\n| --- | --- |\n", family.title);
    for (const ir::Operation& row : family.rows)
      text += fmt::format("| `{}` | {} |\n", signature_of(row), row.summary);
    text += "\n";
  }
  return text;
}

std::string use_text(ir::IndexedUse use) {
  if (use == ir::IndexedUse::kAtomicAdd) return "adds to each in one step, if in place";
  return use == ir::IndexedUse::kRead      ? "reads them"
         : use == ir::IndexedUse::kReplace ? "writes them, if in place"
                                           : "reads and writes them, if in place";
}

// A line for each operation with its presets, and one for each value of a switch or choice that changes its
// use.
std::string indexing_table() {
  using Kind = ir::AttributeInfo::Kind;
  std::string text = "| operation | what it does to the named elements |\n| --- | --- |\n";
  for (const ir::Operation& row : ir::operations()) {
    if (!row.indexing) continue;
    const ir::IndexedUse usual = row.indexing->use(ir::attributes_of(row));
    text += fmt::format("| `{}` | {} |\n", row.name, use_text(usual));
    for (size_t i = 0; i < row.attributes.size(); ++i) {
      const ir::AttributeInfo& info = row.attributes[i];
      const auto words =
          info.kind == Kind::kBool ? std::vector<std::string_view>{"false", "true"} : info.choices;
      ir::Attributes attributes = ir::attributes_of(row);
      for (size_t value = 0; value < words.size(); ++value) {
        attributes[i] = static_cast<double>(value);
        if (const ir::IndexedUse use = row.indexing->use(attributes); use != usual)
          text +=
              fmt::format("| `{}` with `{}={}` | {} |\n", row.name, info.name, words[value], use_text(use));
      }
    }
  }
  return text + "\n";
}

std::string opcode_table() {
  std::vector<std::pair<std::string_view, std::vector<std::string_view>>> groups;
  for (const Opcode& row : arithmetic_opcodes()) {
    auto group = std::find_if(groups.begin(), groups.end(),
                              [&](const auto& each) { return each.first == row.meaning; });
    if (group == groups.end()) group = groups.insert(group, {row.meaning, {}});
    group->second.push_back(row.name);
  }
  groups.emplace_back("views, copies, calls, allocation, synchronisation and shared memory",
                      structural_opcodes());
  std::string text = "| opcodes | run as |\n| --- | --- |\n";
  for (const auto& [meaning, names] : groups)
    text += fmt::format("| `{}` | {} |\n", fmt::join(names, "` `"), meaning);
  return text + "\n";
}

void replace_section(std::string& page, std::string_view name, const std::string& content) {
  const std::string opening = fmt::format("<!-- generated: {} -->\n\n", name);
  const size_t found = page.find(opening);
  ASSERT_NE(found, std::string::npos) << "the page lacks " << opening;
  const size_t start = found + opening.size();
  page.replace(start, page.find("<!-- end -->", start) - start, content);
}

TEST(OperationsManual, ShowsTheTablesInTheCode) {
  const std::string path = FLOWVERIFY_SOURCE_DIR "/docs/operations.md";
  std::ostringstream written;
  written << std::ifstream(path).rdbuf();
  std::string page = written.str();
  ASSERT_NO_FATAL_FAILURE(replace_section(page, "operations", operation_tables()));
  ASSERT_NO_FATAL_FAILURE(replace_section(page, "indexing", indexing_table()));
  ASSERT_NO_FATAL_FAILURE(replace_section(page, "opcodes", opcode_table()));
  if (std::getenv("FLOWVERIFY_UPDATE_DOCS") != nullptr) {
    ASSERT_TRUE(std::ofstream(path) << page);
    return;
  }
  EXPECT_TRUE(page == written.str())
      << "docs/operations.md is stale. Rewrite it with\n"
         "  FLOWVERIFY_UPDATE_DOCS=1 build/tests/pypto_test --gtest_filter='OperationsManual.*'";
}

}  // namespace
}  // namespace flowverify::pypto
