#include "frontend/triton/short_mlir.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>
#include <stdexcept>

#include "frontend/triton/prepare/operations.h"

namespace flowverify::triton::short_mlir {
namespace {

std::string full_type(const std::string& type) {
  if (type.starts_with('*')) return "!tt.ptr<" + full_type(type.substr(1)) + ">";
  if (std::isdigit(type[0]) == 0) return type;
  const size_t element = type.rfind('x') + 1;
  return "tensor<" + type.substr(0, element) + full_type(type.substr(element)) + ">";
}

class ShortFormWriter {
 public:
  void write(std::string_view lines, int first_line) {
    std::istringstream stream{std::string(lines)};
    for (std::string line; std::getline(stream, line); ++first_line)
      write_line(line, std::max(first_line, 0));
  }
  const std::string& text() const { return text_; }

 private:
  struct Line {
    std::string name;
    std::vector<std::string> defined, defined_types, used, used_types, blocks;
  };

  Line words_of(const std::string& text) {
    Line line;
    std::istringstream stream(text);
    for (std::string word; stream >> word;) {
      const size_t colon = word.find(':');
      if (word[0] == '%' && colon != std::string::npos) {
        line.defined.push_back(word.substr(0, colon));
        line.defined_types.push_back(types_[line.defined.back()] = full_type(word.substr(colon + 1)));
      } else if (word[0] == '%') {
        line.used.push_back(word);
        line.used_types.push_back(types_.at(word));
      } else if (word[0] == '^') {
        line.blocks.push_back(word);
      } else if (word != "=") {
        line.name = word;
      }
    }
    return line;
  }

  void write_line(std::string text, int number) {
    const bool opens = text.ends_with('{');
    if (opens) text.pop_back();
    const size_t bar = text.find('|');
    const Line line = words_of(text.substr(0, bar));
    if (line.name == "}") {
      text_ += opens ? "}, {\n" : "})" + endings_.back();
      if (!opens) endings_.pop_back();
    } else if (!line.name.empty()) {
      write_operation(line, bar == std::string::npos ? "" : text.substr(bar + 1), opens, number);
    } else if (!line.blocks.empty()) {
      std::vector<std::string> arguments = line.defined;
      for (std::string& argument : arguments) argument += ": " + types_[argument];
      text_ += fmt::format("{}({}):\n", line.blocks[0], fmt::join(arguments, ", "));
    }
  }

  void write_operation(const Line& line, const std::string& attributes, bool opens, int number) {
    if (!line.defined.empty()) text_ += fmt::format("{} = ", fmt::join(line.defined, ", "));
    text_ += fmt::format("\"{}\"({})[{}] <{{{}}}>", line.name, fmt::join(line.used, ", "),
                         fmt::join(line.blocks, ", "), attributes);
    const std::string ending =
        fmt::format(" : ({}) -> ({}) loc(\"k.py\":{}:1)\n", fmt::join(line.used_types, ", "),
                    fmt::join(line.defined_types, ", "), number);
    text_ += opens ? " ({\n" : ending;
    if (opens) endings_.push_back(ending);
  }

  std::string text_;
  std::map<std::string, std::string> types_;
  std::vector<std::string> endings_;  // of the operations whose regions are open
};

std::string outline_of_region(const mlir::Region& region) {
  constexpr std::string_view kHidden[] = {"arith.constant", "scf.yield", "scf.condition", "tt.return"};
  std::vector<std::string> parts;
  for (const mlir::Block& block : region) {
    if (&block != &region.front()) parts.emplace_back("^");
    for (const mlir::Operation& operation : block.operations) {
      if (std::ranges::count(kHidden, operation.name) != 0) continue;
      parts.push_back(operation.name.substr(operation.name.find('.') + 1));
      for (const mlir::Region& inner : operation.regions)
        parts.back() += "{" + outline_of_region(inner) + "}";
    }
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

}  // namespace

std::string generic_form(std::string_view lines) {
  ShortFormWriter writer;
  writer.write(lines, 1);
  return writer.text();
}

Kernel prepared(std::string_view body, std::string_view functions) {
  ShortFormWriter writer;
  writer.write(R"(tt.func | sym_name = "k", sym_visibility = "public" {
    ^entry %p:*i32 %q:*i32 %table:**i32 %n:i32 %c:i1 %ps:4x*i32 %mask:4xi1 %mask2:4xi1
    %zero:i32 = arith.constant | value = 0 : i32
    %one:i32 = arith.constant | value = 1 : i32
    %zeros:4xi32 = arith.constant | value = dense<0> : tensor<4xi32>
    %ones:4xi32 = arith.constant | value = dense<1> : tensor<4xi32>
    %sevens:4xi32 = arith.constant | value = dense<7> : tensor<4xi32>)",
               -100);
  writer.write(body, body.starts_with('\n') ? 0 : 1);
  writer.write("tt.return\n}", 0);
  writer.write(functions, 100);
  return prepare(mlir::parse_module(writer.text(), "k.mlir"), "k.mlir");
}

std::string outline(const Kernel& kernel) { return outline_of_region(kernel.body); }

std::vector<const mlir::Operation*> all_named(const Kernel& kernel, std::string_view name) {
  std::vector<const mlir::Operation*> found;
  preparing::for_each_operation(kernel.body, [&](const mlir::Operation& operation) {
    if (operation.name == name) found.push_back(&operation);
  });
  return found;
}

const mlir::Operation& only(const Kernel& kernel, std::string_view name) {
  const std::vector<const mlir::Operation*> found = all_named(kernel, name);
  if (found.size() != 1) throw std::logic_error(fmt::format("not one {} in: {}", name, outline(kernel)));
  return *found[0];
}

const mlir::Operation& definition_of(const Kernel& kernel, mlir::ValueId value) {
  std::vector<const mlir::Operation*> found;
  preparing::for_each_operation(kernel.body, [&](const mlir::Operation& operation) {
    if (std::ranges::count(operation.results, value) != 0) found.push_back(&operation);
  });
  if (found.size() != 1) throw std::logic_error(fmt::format("not one definition in: {}", outline(kernel)));
  return *found[0];
}

std::vector<int> lines_of(const std::vector<mlir::Place>& places, mlir::PlaceId place) {
  std::vector<int> lines;
  for (; place != mlir::kNoPlace; place = places[place].caller) lines.push_back(places[place].line);
  return lines;
}

}  // namespace flowverify::triton::short_mlir
