#include <map>

#include "base/limits.h"
#include "frontend/fv/front_end.h"
#include "frontend/fv/lowered_text.h"

namespace flowverify::fv {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

using Folder = std::map<std::string, std::string>;

ReadFile reader_of(Folder folder) {
  return [folder = std::move(folder)](const std::string& path) {
    if (!folder.contains(path)) refuse("{}: there is no such file", path);
    return folder.at(path);
  };
}

std::string refusal_in(const Folder& folder) { return refusal(folder.at("k.fv"), "k.fv", reader_of(folder)); }

const Folder kLibrary{
    {"cases/k.fv",
     "import '../lib/ring.fv'\nimport '../lib/./meet.fv'\nkernel k() { counter c\nsend(c); meet(c) }"},
    {"lib/ring.fv", "import 'meet.fv'\nparam SLOTS = 2 * N\nfn send(c) { store(c @ 0, SLOTS) }"},
    {"lib/meet.fv", "param N = 3\nrequire ranks > 1\n\nfn meet(c) { wait(c >= N) }"}};

TEST(Imports, BringEachFileOnceWithItsOwnLines) {
  const ir::Program kernel =
      compile(kLibrary.at("cases/k.fv"), "cases/k.fv", {.ranks = 2, .read = reader_of(kLibrary)}).kernel;
  EXPECT_THAT(kernel.files, ElementsAre("cases/k.fv", "lib/ring.fv", "lib/meet.fv"));
  EXPECT_THAT(statement_texts(kernel), ElementsAre("counter c", "store(c @ 0, 6)", "wait(c >= 3)"));
  std::vector<std::string> places;
  for (const ir::Statement& statement : kernel.statements)
    places.push_back(fmt::format("{}:{}", kernel.files[statement.where.file], statement.where.line));
  EXPECT_THAT(places, ElementsAre("cases/k.fv:3", "lib/ring.fv:3", "lib/meet.fv:4"));
}

TEST(Imports, HaveParametersThatCanBeReplaced) {
  const std::string& text = kLibrary.at("cases/k.fv");
  Options options{.ranks = 2, .read = reader_of(kLibrary)};
  EXPECT_EQ(statement_texts(compile("param N = 5\n" + text, "cases/k.fv", options).kernel)[1],
            "store(c @ 0, 10)");
  options.parameters = {{"N", int64_t{4}}};
  EXPECT_EQ(statement_texts(compile(text, "cases/k.fv", options).kernel)[1], "store(c @ 0, 8)");
  options.ranks = 1;
  EXPECT_EQ(unmet_requirement(text, "cases/k.fv", options), "ranks > 1");
}

TEST(Imports, AreKeptForAReplay) {
  const frontend::Stored stored{.read = reader_of(kLibrary)};
  const auto stages = kFrontEnd.reopen({&kFrontEnd, "cases/k.fv"}, stored)->lower({.ranks = 2}).stages;
  EXPECT_THAT(stages->files_needed(), ElementsAre("cases/k.fv", "lib/ring.fv", "lib/meet.fv"));
  EXPECT_EQ(stages->read("lib/ring.fv"), kLibrary.at("lib/ring.fv"));
  EXPECT_EQ(stages->source_text("lib/meet.fv"), kLibrary.at("lib/meet.fv"));
}

TEST(Imports, ShowAFaultInTheirOwnText) {
  EXPECT_EQ(
      refusal_in({{"k.fv", "import 'a.fv'\nkernel k() { f(0) }"}, {"a.fv", "\n\nfn f(n) { assert n }"}}),
      "a.fv:3:11: the assertion fails: n does not hold (in the call of 'f' on line 2 of k.fv)\n"
      "  fn f(n) { assert n }\n"
      "            ^");
}

TEST(Imports, AreRefusedWithAPlace) {
  const auto importing = [](const std::string& part, const std::string& rest = "") {
    return refusal_in({{"k.fv", "import 'a.fv'\n" + rest + "\nkernel k() {}"}, {"a.fv", part}});
  };
  EXPECT_THAT(importing("import 'b.fv'"),
              StartsWith("a.fv:1:9: this import fails: b.fv: there is no such file"));
  EXPECT_THAT(importing("import './k.fv'"),
              StartsWith("a.fv:1:9: the imports form a cycle: k.fv imports a.fv imports k.fv"));
  EXPECT_THAT(importing("import 'notes.txt'"), HasSubstr("only a .fv file can be imported"));
  EXPECT_THAT(importing("import '/a.fv'"), HasSubstr("is relative to the file that has it"));
  EXPECT_THAT(importing("import parts"), HasSubstr("expected a path in quotes"));
  EXPECT_THAT(importing("fn f() { import 'b.fv' }"), HasSubstr("an import stands outside all blocks"));
  EXPECT_THAT(importing("kernel other() {}"), StartsWith("a.fv:1:1: an imported file has only"));
  EXPECT_THAT(importing("launches 2"), HasSubstr("and no 'launches'"));
  EXPECT_THAT(importing("param N = 1", "param N = 2"),
              StartsWith("k.fv:2:7: 'N' is already declared at a.fv:1"));
  EXPECT_THAT(importing("fn f() {}", "fn f() {}"),
              StartsWith("k.fv:2:4: the function 'f' is defined twice, first at a.fv:1"));
  EXPECT_THAT(
      refusal("import 'd/a.fv'\nkernel k() {}", "k.fv", [](const std::string&) { return "import 'd/a.fv'"; }),
      HasSubstr(fmt::format("imports nest more than {} deep", limits::kImportDepth)));
}

TEST(Imports, AreToldFromCases) {
  EXPECT_TRUE(is_only_for_import(kLibrary.at("lib/ring.fv")));
  EXPECT_FALSE(is_only_for_import(kLibrary.at("cases/k.fv")));
  EXPECT_FALSE(is_only_for_import("fn f() {}\nkernal k() {}"));
  EXPECT_FALSE(is_only_for_import(""));
  EXPECT_THAT(refusal("fn f() {}"), HasSubstr("a file of functions is for another file to import"));
}

}  // namespace
}  // namespace flowverify::fv
