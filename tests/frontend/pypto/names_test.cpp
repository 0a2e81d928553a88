// Names, lines and repeats, as messages give them.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "frontend/pypto/names/python_source.h"
#include "frontend/pypto/sketch.h"

namespace flowverify::pypto::sketch {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;

using RecordingTexts = std::map<std::string, std::string>;

void rewrite_all(std::string& text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

// A sketch puts each operation on a line of its own. This gives them the lines listed, in every function.
void move_to_lines(std::string& stage, const std::vector<int>& lines) {
  for (size_t i = 0; i < lines.size(); ++i)
    rewrite_all(stage, fmt::format(R"("line":{},)", i + 1), fmt::format(R"("line": {},)", lines[i]));
}

ir::Program program_of_texts(const Kernel& kernel, RecordingTexts texts, size_t stage = 0) {
  Importer importer = kernel.importer(std::move(texts));
  importer.advance_to(stage);
  return importer.program();
}

std::vector<std::string> buffer_names(const ir::Program& program) {
  std::vector<std::string> names;
  names.reserve(program.buffers.size());
  for (const ir::Buffer& buffer : program.buffers) names.push_back(buffer.name);
  return names;
}

// The line and the repeat of each addition.
std::vector<std::string> places_of_adds(const ir::Program& program) {
  std::vector<std::string> places;
  for (const ir::Statement& statement : program.statements) {
    const auto* compute = std::get_if<ir::Compute>(&statement.action);
    if (compute == nullptr || ir::operation(compute->operation).name != "add") continue;
    const ir::Location& where = statement.where;
    places.push_back(
        fmt::format("{} {}", where.line, where.repeat < 0 ? "once" : program.repeats[where.repeat]));
  }
  return places;
}

std::vector<std::string> targets_on(const std::string& text, int line) {
  return PythonSource(text).statement_at(line)->targets();
}

TEST(PythonSource, OnlyPlainNamesAreTargets) {
  EXPECT_THAT(targets_on("inbox = make(a, b=1)", 1), ElementsAre("inbox"));
  EXPECT_THAT(targets_on("(k, v) = make(), make()", 1), ElementsAre("k", "v"));
  EXPECT_THAT(targets_on("box: Window = make()", 1), ElementsAre("box"));
  EXPECT_THAT(targets_on("for i, j in pairs:", 1), ElementsAre("i", "j"));
  for (const char* code :
       {"y[:] = a", "self.box = a", "a += b", "a == b", "f(a, b=1)", "return a", "else: a = b"})
    EXPECT_THAT(targets_on(code, 1), IsEmpty()) << code;
}

TEST(PythonSource, AStatementRunsOnThroughBracketsStringsAndBackslashes) {
  const std::string text = "a = f(\n  b=g(')'),  # )\n)\n'''\nc = 1\n'''\nd = \\\n  e\n";
  EXPECT_THAT(targets_on(text, 2), ElementsAre("a"));
  EXPECT_THAT(targets_on(text, 5), IsEmpty());
  EXPECT_THAT(targets_on(text, 8), ElementsAre("d"));
}

TEST(PythonSource, TextThatIsCutShortIsAccepted) {
  const std::string text = "def f():\n  for i in g(\"a\\\"\"):\n    x = '''\\\n''' \\\n  )]\n";
  for (size_t size = 1; size <= text.size(); ++size)
    EXPECT_NE(PythonSource(text.substr(0, size)).statement_at(9), nullptr) << size;
}

Graph binder(int slot) {
  Graph g;
  const auto bind = [&](const Shape& shape, int type, int signals) {
    const std::string made = call("BindTensor", {0, signals, 16, 2 * signals, 0}).json();
    const int window = g.op("BIND_TENSOR", {}, {g.tensor(shape, {.type = type})},
                            fmt::format(R"("BIND_TENSOR":{{"expr":{}}})", made));
    g.assemble(window, g.outcast(shape, slot + signals, {.type = type}), Scalars(shape.size(), 0));
  };
  bind({2, 2}, 7, 0);
  bind({1, 2, 2}, 3, 1);
  return g;
}

// Two windows, both made on line 1 of this source.
std::vector<std::string> names_of_two_windows(const std::string& source) {
  const Kernel kernel{.stages = {{{"a", {binder(4)}}, {"b", {binder(6)}}}},
                      .control = run_body("a") + "," + run_body("b")};
  RecordingTexts texts = kernel.texts();
  move_to_lines(texts["0.json"], {1, 1, 1, 1});
  if (!source.empty()) texts["sources/kernel.py"] = source;
  return buffer_names(program_of_texts(kernel, texts));
}

TEST(Names, WindowsAreNamedAsTheSourceNamesThem) {
  EXPECT_THAT(names_of_two_windows("k, v = make(), make()"),
              IsSupersetOf({"k", "k.signal", "v", "v.signal"}));
  EXPECT_THAT(names_of_two_windows("boxes = [make() for _ in range(2)]"),
              IsSupersetOf({"<boxes, repeat 1 of 2>", "<boxes, repeat 2 of 2>.signal"}));
  EXPECT_THAT(names_of_two_windows(""), Contains("<window on line 1, repeat 2 of 2>"));
}

// y = x + 1 + 2 by way of slot 5, on lines 1 and 2 of two bodies.
Kernel through_a_slot() {
  Graph first;
  first.adds(first.incast({2}, 0), first.outcast({2}, 5), 1);
  Graph second;
  const int sum = second.adds(second.incast({2}, 5), second.tensor({2}), 2);
  second.assemble(sum, second.outcast({2}, 1), {0});
  return {.arguments = {{"x", {2}}, {"y", {2}}},
          .stages = {{{"first", {first}}, {"second", {second}}}},
          .control = run_body("first") + "," + run_body("second")};
}

TEST(Names, ATensorIsNamedByItsStatementOrElseByWhatMadeIt) {
  const Kernel kernel = through_a_slot();
  const auto slot_name = [&](const std::string& source) {
    RecordingTexts texts = kernel.texts();
    texts["sources/kernel.py"] = source + "\ny[:] = total";
    return program_of_texts(kernel, texts).bodies.at(0).outputs.at(0).name;
  };
  EXPECT_EQ(slot_name("total = pypto.add(x, 1)"), "total");
  EXPECT_EQ(slot_name("total = scaled(x + 1)"), "<ADDS on line 1>");
  EXPECT_EQ(slot_name(""), "<ADDS on line 1>");
  EXPECT_EQ(slot_name("y = x + 1"), "<y on line 1>");
}

TEST(Names, TheSourceIsAmongTheFilesThatAReplayNeeds) {
  const Kernel kernel = through_a_slot();
  for (const bool has_source : {false, true}) {
    RecordingTexts texts = kernel.texts();
    if (has_source) texts["sources/kernel.py"] = "total = x + 1";
    Importer importer = kernel.importer(texts);
    importer.advance_to(0);
    EXPECT_EQ(std::ranges::count(importer.files_needed(), "sources/kernel.py"), has_source ? 1 : 0);
  }
}

TEST(Names, ALoopsIndexIsTheAuthorsVariable) {
  Kernel kernel = through_a_slot();
  kernel.control = loop("loop_idx_0", 1, loop("loop_idx_1", 3, kernel.control));
  RecordingTexts texts = kernel.texts();
  move_to_lines(texts["0.json"], {4, 4});
  texts["sources/kernel.py"] = "def k(x, y):\n for row in pypto.loop(3):\n  for _ in range(1):\n   y[:] = x";
  const ir::Program program = program_of_texts(kernel, texts);
  std::vector<std::string> loops;
  for (const ir::Statement& statement : program.statements) {
    if (const auto* each = std::get_if<ir::For>(&statement.action))
      loops.push_back(each->label.value_or("none"));
  }
  EXPECT_THAT(loops, ElementsAre("row", ""));
}

// y = x + 1 + 1, as `for _ in range(2): x = x + 1` gives it. Tiling keeps the tensors between the two.
Kernel added_twice(const std::string& first_note = "", const std::string& second_note = "") {
  const std::string one = R"("SCALAR":{"data_type":7,"value":1.0})";
  Graph whole;
  const int half = whole.tensor({2});
  whole.op("ADDS", {whole.incast({2}, 0)}, {half}, one, first_note);
  whole.op("ADDS", {half}, {whole.outcast({2}, 1)}, one, second_note);

  Graph tiled(1);
  const int middle = tiled.tensor({2});
  const int x = tiled.incast({2}, 0);
  const int y = tiled.outcast({2}, 1);
  tiled.name_next(100);
  for (const auto& [from, to] : {std::pair(middle, y), std::pair(x, middle)}) {
    for (const int tile : {0, 1})
      tiled.assemble(tiled.adds(tiled.view(from, tiled.tensor({1}), {tile}), tiled.tensor({1}), 1), to,
                     {tile});
  }
  return {.arguments = {{"x", {2}}, {"y", {2}}}, .stages = {{{"main", {whole}}}, {{"main", {tiled}}}}};
}

std::vector<std::string> repeats_at(const Kernel& kernel, size_t stage) {
  RecordingTexts texts = kernel.texts();
  for (const char* file : {"0.json", "1.json"}) move_to_lines(texts[file], std::vector(12, 7));
  return places_of_adds(program_of_texts(kernel, texts, stage));
}

TEST(Repeats, TheyAreCountedInTheFirstStageAndFollowedThroughTiling) {
  EXPECT_THAT(repeats_at(added_twice(), 0), ElementsAre("7 repeat 1 of 2", "7 repeat 2 of 2"));
  EXPECT_THAT(repeats_at(added_twice(), 1),
              ElementsAre("7 repeat 1 of 2", "7 repeat 1 of 2", "7 repeat 2 of 2", "7 repeat 2 of 2"));
}

TEST(Repeats, TheRecordersNotesTakeThePlaceOfNumbers) {
  const std::string zero = R"(,"unrolled":"peer = 0")";
  EXPECT_THAT(repeats_at(added_twice(zero, R"(,"unrolled":"peer = 1")"), 0),
              ElementsAre("7 peer = 0", "7 peer = 1"));
  EXPECT_THAT(repeats_at(added_twice(zero, zero), 0),
              ElementsAre("7 peer = 0, repeat 1 of 2", "7 peer = 0, repeat 2 of 2"));
}

TEST(Repeats, LikeOperationsOfOneCalculationAreNoRepeats) {
  const Kernel kernel = added_twice();
  const auto places_in = [&](const std::string& source) {
    RecordingTexts texts = kernel.texts();
    move_to_lines(texts["0.json"], {2, 2});
    texts["sources/kernel.py"] = source;
    return places_of_adds(program_of_texts(kernel, texts));
  };
  EXPECT_THAT(places_in("for i in pypto.loop(1):\n  y = x + 1 + 1"), ElementsAre("2 once", "2 once"));
  EXPECT_THAT(places_in("for i in range(2):\n  x = x + 1"),
              ElementsAre("2 repeat 1 of 2", "2 repeat 2 of 2"));
}

TEST(Repeats, AnOperationThatItsLineMakesOnceIsInNoRepeat) {
  Graph g;
  const int x = g.incast({2}, 0);
  const int first = g.op("ABS", {x}, {g.tensor({2})});
  const int second = g.op("ABS", {x}, {g.tensor({2})});
  g.op("ADD", {first, second}, {g.outcast({2}, 1)});
  const Kernel kernel{.arguments = {{"x", {2}}, {"y", {2}}}, .stages = {{{"main", {g}}}}};
  RecordingTexts texts = kernel.texts();
  move_to_lines(texts["0.json"], {1, 1, 1});
  EXPECT_THAT(places_of_adds(program_of_texts(kernel, texts)), ElementsAre("1 once"));
}

TEST(Repeats, TheTwoSidesOfABranchAreNotRepeatsOfEachOther) {
  Graph g;
  g.adds(g.incast({2}, 0), g.outcast({2}, 1), 1);
  Kernel kernel{.arguments = {{"x", {2}}, {"y", {2}}}, .stages = {{{"a", {g}}, {"b", {g}}}}};
  kernel.control = fmt::format(R"({{"if":[0,1],"then":[{}],"else":[{}]}})", run_body("a"), run_body("b"));
  EXPECT_THAT(places_of_adds(kernel.program()), ElementsAre("1 once", "1 once"));
  kernel.control = run_body("a") + "," + run_body("b");
  EXPECT_THAT(places_of_adds(kernel.program()), ElementsAre("1 repeat 1 of 2", "1 repeat 2 of 2"));
}

TEST(LeafLines, CallsOfASharedLeafKeepTheirOwnLines) {
  const std::string one = R"("SCALAR":{"data_type":7,"value":1.0})";
  Graph whole(1);
  const int x = whole.incast({2}, 0);
  const int half = whole.op("ADDS", {x}, {whole.tensor({2})}, one, R"(,"subgraphid":0)");
  whole.op("ADDS", {half}, {whole.outcast({2}, 1)}, one, R"(,"subgraphid":1)");

  Graph leaf(3, "leaf");
  const int operand = leaf.incast({2}, 0);
  leaf.adds(operand, leaf.outcast({2}, 0), 1);
  Graph root(2);
  const int input = root.incast({2}, 0);
  const int middle = root.tensor({2});
  root.op("CALL", {input}, {middle}, "", R"(,"calleehash":"leaf","subgraphid":0)");
  root.op("CALL", {middle}, {root.outcast({2}, 1)}, "", R"(,"calleehash":"leaf","subgraphid":1)");

  const Stage split = {{"main", {leaf, root}}};
  const Kernel kernel{.arguments = {{"x", {2}}, {"y", {2}}}, .stages = {{{"main", {whole}}}, split, split}};
  EXPECT_THAT(places_of_adds(kernel.program(1)), ElementsAre("1 once", "2 once"));
  EXPECT_THAT(places_of_adds(kernel.program(2)), ElementsAre("1 once", "2 once"));
}

// Whether the second stage counts as changed, if it is the first with one piece of text replaced.
bool dump_changes(const std::string& pass, bool reversed, const std::string& from = "?",
                  const std::string& to = "") {
  Kernel kernel = through_a_slot();
  kernel.stages.push_back(kernel.stages[0]);
  if (reversed) kernel.stages[1]["second"][0].reverse_listing();
  RecordingTexts texts = kernel.texts();
  rewrite_all(texts["1.json"], from, to);
  rewrite_all(texts[kManifest], "stage1", pass);
  Importer importer = kernel.importer(texts);
  importer.advance_to(0);
  importer.advance_to(1);
  return importer.dump_changed();
}

TEST(IdlePasses, OnlyADifferenceWithAMeaningIsAChange) {
  EXPECT_FALSE(dump_changes("PadLocalBuffer", false));
  EXPECT_FALSE(dump_changes("PadLocalBuffer", true));
  EXPECT_FALSE(dump_changes("PadLocalBuffer", false, R"("hash":"f")", R"("hash":"g")"));
  EXPECT_TRUE(dump_changes("OoOSchedule", true));
  EXPECT_TRUE(dump_changes("PadLocalBuffer", false, R"("asis":23)", R"("asis":23,"tobe":0)"));
  EXPECT_TRUE(dump_changes("PadLocalBuffer", true, "2.000000", "2.000001"));
}

}  // namespace
}  // namespace flowverify::pypto::sketch
