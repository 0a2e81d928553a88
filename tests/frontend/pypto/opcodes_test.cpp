#include "frontend/pypto/lower/opcodes/table.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "frontend/pypto/eager_context.h"

namespace flowverify::pypto {
namespace {

using tensor_text::cut_after;
using tensor_text::split;

// A line of opcode_examples.txt, for one of its opcodes.
struct OpcodeExample {
  std::string line;
  const Opcode* row = nullptr;
  std::map<std::string, std::string, std::less<>> attributes;
  std::vector<EagerContext::Declared> inputs;
  std::vector<EagerContext::Declared> results;
  std::optional<std::string> unsupported;

  EagerContext lowered() const {
    EagerContext context(std::string(row->name), attributes, inputs, results);
    row->lower(context);
    return context;
  }
};

std::vector<EagerContext::Declared> parse_declared(const std::string& text) {
  std::vector<EagerContext::Declared> tensors;
  for (std::string each : split(text, ';')) {
    const std::optional<std::string> shape = cut_after(each, " in ");
    const tensor_text::Sample valid = tensor_text::parse(each);
    tensors.push_back({valid, shape ? tensor_text::parse_shape(*shape) : valid.values.view.shape});
  }
  return tensors;
}

std::vector<OpcodeExample> opcode_examples() {
  std::vector<OpcodeExample> all;
  for (std::string text :
       tensor_text::lines_of(FLOWVERIFY_SOURCE_DIR "/tests/frontend/pypto/opcode_examples.txt")) {
    OpcodeExample example{.line = text};
    example.unsupported = cut_after(text, " unsupported ");
    example.results = parse_declared(cut_after(text, "->").value());
    example.inputs = parse_declared(cut_after(text, ":").value());
    std::vector<std::string> words = split(text, ' ');
    for (std::string& name : std::span(words).subspan(1)) {
      const std::string value = cut_after(name, "=").value();
      example.attributes[name[0] == '.' ? "op_attr_" + name.substr(1) : name] = value;
    }
    for (const std::string& name : split(words[0], ',')) {
      const auto table = arithmetic_opcodes();
      const auto row =
          std::find_if(table.begin(), table.end(), [&](const Opcode& each) { return each.name == name; });
      if (row == table.end()) throw std::invalid_argument("no opcode " + name);
      example.row = &*row;
      all.push_back(example);
    }
  }
  return all;
}

TEST(Opcodes, GiveTheKnownValues) {
  for (const OpcodeExample& example : opcode_examples()) {
    if (example.unsupported) continue;
    SCOPED_TRACE(fmt::format("{} in {}", example.row->name, example.line));
    for (size_t i = 0; i < example.results.size(); ++i) {
      EXPECT_NO_THROW(EXPECT_EQ(print(example.lowered().result(i)), print(example.results[i].valid)));
    }
  }
}

TEST(Opcodes, NameTheFormsThatTheyCannotRun) {
  for (const OpcodeExample& example : opcode_examples()) {
    if (!example.unsupported) continue;
    EXPECT_THAT([&] { example.lowered(); },
                testing::ThrowsMessage<UnsupportedForm>(testing::HasSubstr(*example.unsupported)))
        << example.line;
  }
}

TEST(Opcodes, EachHasItsOwnNameAndAnExampleWhoseAttributesItLists) {
  std::set<const Opcode*> shown;
  for (const OpcodeExample& example : opcode_examples()) {
    if (!example.unsupported) shown.insert(example.row);
    for (const auto& [name, value] : example.attributes) {
      if (name[0] == '@') continue;
      EXPECT_THAT(example.row->attributes, testing::Contains(name)) << example.line;
    }
  }
  for (const Opcode& row : arithmetic_opcodes()) EXPECT_TRUE(shown.contains(&row)) << row.name;
}

}  // namespace
}  // namespace flowverify::pypto
