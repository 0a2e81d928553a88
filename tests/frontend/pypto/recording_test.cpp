// The manifest, the order of stages, and files that are not what they should be.

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "frontend/pypto/sketch.h"

namespace flowverify::pypto::sketch {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::ThrowsMessage;

Graph adding(double value, const Shape& padded = {}) {
  Graph g(1);
  const int tile = g.copy_in(g.incast({4}, 0), g.tensor({4}, {.raw_shape = padded}), {0}, {4});
  g.copy_out(g.adds(tile, g.tensor({4}, {.raw_shape = padded}), value), g.outcast({4}, 1), {0});
  return g;
}

Kernel with_stages(std::vector<Stage> stages) {
  return {.arguments = {{"x", {4}}, {"y", {4}}}, .stages = std::move(stages)};
}

Bytes substance_of(ir::Program program) {
  program.provenance = {};
  return encode(program);
}

TEST(Stages, AStageHoldsOnlyWhatChanged) {
  const Kernel kernel =
      with_stages({{{"main", {adding(1)}}}, {}, {{"main", {adding(2)}}}, {{"main", {adding(3)}}}, {}});
  Importer importer = kernel.importer(kernel.texts());
  EXPECT_TRUE(importer.advance_to(0));
  EXPECT_FALSE(importer.advance_to(1));
  EXPECT_TRUE(importer.advance_to(4));
  EXPECT_THAT(importer.files_needed(), ElementsAre("recording.json", "0.json", "3.json"));
  EXPECT_THAT(kernel.run(4)["y"], ElementsAre(3, 4, 5, 6));
}

TEST(Stages, ABodyUnderANewNameIsNotTakenForUnchanged) {
  const Kernel kernel = with_stages({{{"main", {adding(1)}}}, {{"main_2", {adding(2)}}}});
  EXPECT_THAT(kernel.program(1).unsupported, ElementsAre(Field(&ir::Unsupported::what, HasSubstr("main_2"))));
}

TEST(Stages, ACopyThatTakesAnArgumentForAnotherLayoutIsUnsupported) {
  const auto storing = [](const std::string& nz) {
    Graph g(1);
    g.copy_out(g.fill(g.tensor({4}), 1), g.outcast({4}, 1), {0}, R"("op_attr_is_nz":)" + nz);
    return with_stages({{{"main", {g}}}}).program().unsupported;
  };
  EXPECT_THAT(storing("0"), testing::IsEmpty());
  EXPECT_THAT(storing("1"), ElementsAre(Field(&ir::Unsupported::what, HasSubstr("takes y for NZ"))));
}

TEST(Stages, PaddingListingAndSyncsLeaveTheProgramAsItWas) {
  Graph later = adding(1, {8});
  later.op("UB_ALLOC", {}, {2});
  later.op("SYNC_SRC", {}, {});
  later.reverse_listing();
  const Kernel kernel = with_stages({{{"main", {adding(1)}}}, {{"main", {later}}}, {{"main", {adding(2)}}}});
  EXPECT_EQ(substance_of(kernel.program(0)), substance_of(kernel.program(1)));
  EXPECT_NE(substance_of(kernel.program(0)), substance_of(kernel.program(2)));
}

// Imports a sound recording in which the first `from` in one file has become `to`.
ir::Program import_edited(const std::string& file, const std::string& from, const std::string& to) {
  const Kernel kernel = with_stages({{{"main", {adding(1)}}}});
  auto texts = kernel.texts();
  std::string& text = texts.at(file);
  text.replace(text.find(from), from.size(), to);
  Importer importer = kernel.importer(texts);
  importer.advance_to(0);
  return importer.program();
}

TEST(Lines, AnOperationThatTheCompilerAddedTakesItsNeighboursLine) {
  const ir::Program program = import_edited("0.json", R"("kernel.py","line":3)", R"("pass.cpp","line":900)");
  EXPECT_THAT(program.files, testing::Not(testing::Contains("pass.cpp")));
  for (size_t i = 0; i < program.statements.size(); ++i) {
    if (program.provenance.origins[i].opcode == "COPY_OUT") {
      EXPECT_EQ(program.statements[i].where.line, 2);
    }
  }
}

TEST(Malformed, IsRefusedWithItsFileAndPlace) {
  std::string deep;
  for (int i = 0; i < 300; ++i) deep += "2,1,";
  const std::vector<std::array<std::string, 4>> edits = {
      {kManifest, "}", "", "folder/recording.json: it is not valid JSON"},
      {kManifest, R"("version":2)", R"("version":3)", "version: this program reads versions 1 to 2, not 3"},
      {kManifest, R"("ranks":1)", R"("ranks":2)", "data: there are 1 files for 2 ranks"},
      {kManifest, "[[[0]]]", "[[[0,0]]]", "groups[0][0][1]: rank 0 comes twice"},
      {kManifest, "[[[0]]]", "[[]]", "groups[0]: rank 0 is in no part"},
      {kManifest, R"("y")", R"("x")", "arguments[1].name: 'x' comes twice"},
      {kManifest, R"("call")", R"("goto")", "control[0]: expected 'for', 'if' or 'call'"},
      {kManifest, R"("main")", R"("other")", "folder/0.json: the body 'other' is missing"},
      {kManifest, R"("slots")", R"("tolerence":{},"slots")", "did you mean 'tolerance'?"},
      {"0.json", R"("opmagic")", R"("magic")", "folder/0.json: main[0].operations[0]: 'opmagic' is missing"},
      {"0.json", R"("shape":[4])", R"("shape":"4")", "main[0].tensors[0].shape: expected a list"},
      {"0.json", R"("shape":[4])", R"("shape":[-2])", "-2 is no size"},
      {"0.json", R"("shape":[4])", R"("shape":[1,1,1,1,1,1,1,1,1])", "it has 9 dimensions"},
      {"0.json", R"("rawtensor":1)", R"("rawtensor":77)", "there is no such raw tensor"},
      {"0.json", "1,[0,4]", "1,[2,3,0,4]", "the expression ends too soon"},
      {"0.json", "1,[0,4]", "1,[" + deep + "0,4]", "it nests more than 200 deep"},
  };
  for (const auto& edit : edits) {
    EXPECT_THAT([&] { import_edited(edit[0], edit[1], edit[2]); },
                ThrowsMessage<InputError>(HasSubstr(edit[3])));
  }
}

TEST(Malformed, DataThatTheKernelWasNotCompiledForIsRefused) {
  Kernel kernel = with_stages({{{"main", {adding(1)}}}});
  kernel.arguments[0].shape = {5};
  EXPECT_THAT([&] { kernel.program(); },
              ThrowsMessage<InputError>(HasSubstr("'x' is f32[5], but the kernel was compiled for f32[4]")));
  kernel.arguments[0] = {.name = "x", .shape = {4}, .type = DType::kF16};
  EXPECT_THAT([&] { kernel.program(); }, ThrowsMessage<InputError>(HasSubstr("'x' is f16[4]")));
}

TEST(Folders, NoPathLeadsOutside) {
  namespace fs = std::filesystem;
  std::string top = (fs::temp_directory_path() / "flowverify-XXXXXX").string();
  ASSERT_NE(mkdtemp(top.data()), nullptr);
  const std::string folder = top + "/录制 1";
  fs::create_directories(folder + "/sources");
  std::ofstream(top + "/outside") << "outside";
  std::ofstream(folder + "/sources/k.py") << "\xEF\xBB\xBFinside";
  fs::create_symlink(top + "/outside", folder + "/sources/link.py");
  fs::create_directory_symlink(top, folder + "/up");

  EXPECT_EQ(files_in(folder + "/").read("sources/k.py"), "inside");
  EXPECT_EQ(source_text(folder, "k.py"), "inside");
  EXPECT_EQ(source_text(folder, "link.py"), std::nullopt);
  for (const std::string& path : {top + "/outside", std::string("../outside"), std::string("up/outside")}) {
    EXPECT_THAT([&] { files_in(folder).read(path); }, ThrowsMessage<InputError>(HasSubstr("leads outside")));
  }
  fs::remove_all(top);
}

TEST(RecordedTolerance, IsWhatTheUserChoseAndNotWhatARecorderFilledIn) {
  using ::testing::FieldsAre;
  const auto given = [](Bounds usual, Bounds own, DType type) {
    return bounds_given({.arguments = {{.tolerance = own}}, .tolerance = usual}, 0, type);
  };
  constexpr auto kNotGiven = std::nullopt;
  EXPECT_THAT(given({1e-5, 1e-5}, {1.6e-2, 1.6e-2}, DType::kBF16),
              FieldsAre(kNotGiven, kNotGiven, kNotGiven));
  EXPECT_THAT(given({0.5, 1e-5}, {0.5, 2e-3}, DType::kE4M3), FieldsAre(0.5, kNotGiven, kNotGiven));
  EXPECT_THAT(given({1.6e-2, 1.6e-2}, {1.6e-2, 1.6e-2}, DType::kBF16), FieldsAre(1.6e-2, 1.6e-2, kNotGiven));
  EXPECT_THAT(given({1e-5, 1e-5}, {1.6e-2, 1.6e-2}, DType::kF32), FieldsAre(1.6e-2, 1.6e-2, kNotGiven));
  EXPECT_THAT(given({1e-5, 1e-5, 2}, {.atol = 3}, DType::kF32), FieldsAre(1e-5, 3, 2));
}

}  // namespace
}  // namespace flowverify::pypto::sketch
