#include "frontend/fv/print/print.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "base/file.h"
#include "check/analysis.h"
#include "frontend/fv/compile.h"
#include "interp/run.h"

namespace flowverify::fv {
namespace {

struct Behaviour {
  std::vector<std::vector<std::string>> tensors;  // the bytes of each rank's arguments
  std::set<std::string_view> findings;
};

Behaviour behaviour_of(const ir::Program& program, int launch_count) {
  Behaviour seen{.tensors = std::vector<std::vector<std::string>>(program.ranks)};
  std::vector<trace::Trace> traces(program.ranks);
  fabric::run_in_process(program.ranks, [&](fabric::Fabric& fabric) {
    interp::Arguments arguments;
    for (const ir::Argument& argument : program.arguments) {
      const View view =
          arguments.emplace_back(zero_tensor(program.buffers[argument.buffer].type, Dims(argument.shape)))
              .view;
      for (int64_t i = 0; i < view.count() && argument.role != ir::Argument::Role::kOut; ++i) {
        store_double(view.data + i * size_of(view.type), view.type,
                     static_cast<double>((i * 7 + fabric.rank()) % 11) / 4);
      }
    }
    const std::vector<interp::Arguments> launches(launch_count, arguments);
    traces[fabric.rank()] = interp::run(program, launches, fabric, {.max_steps = 100'000}).trace;
    for (const Tensor& tensor : arguments) {
      seen.tensors[fabric.rank()].emplace_back(reinterpret_cast<const char*>(tensor.view.data),
                                               tensor.view.count() * size_of(tensor.view.type));
    }
  });
  for (const Finding& finding : check::analyse(program, traces)) seen.findings.insert(name_of(finding.kind));
  return seen;
}

void expect_round_trip(const std::string& path) {
  const std::string text = read_text(path, limits::kTextBytes);
  Options options{.ranks = 4};
  while (unmet_requirement(text, path, options)) ASSERT_GT(--options.ranks, 0);
  const Compiled source = compile(text, path, options);
  const std::string printed = print(source.kernel);
  const Behaviour want = behaviour_of(source.kernel, source.launches);
  const Behaviour got = behaviour_of(compile(printed, "printed.fv", options).kernel, source.launches);
  EXPECT_TRUE(got.tensors == want.tensors) << printed;
  EXPECT_EQ(got.findings, want.findings) << printed;
}

TEST(Print, GivesAProgramThatBehavesTheSame) {
  int files = 0;
  for (const char* folder : {FLOWVERIFY_SOURCE_DIR "/configs", FLOWVERIFY_SOURCE_DIR "/tests/programs",
                             FLOWVERIFY_SOURCE_DIR "/tests/answers"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.path().extension() != ".fv" || entry.path().stem() == "moe_deepseek") continue;
      if (is_only_for_import(read_text(entry.path(), limits::kTextBytes))) continue;
      SCOPED_TRACE(entry.path());
      EXPECT_NO_THROW(expect_round_trip(entry.path()));
      ++files;
    }
  }
  EXPECT_GT(files, 100);
}

TEST(Print, ShowsDependenciesAndSourceLines) {
  const Compiled compiled = compile(R"(kernel k(in x: f32[4], out y: f32[4]) {
  order dataflow
  counter c
  if rank == 0 {
    y[:] = exp(x) * 2 after wait(c >= 1)
  }
})",
                                    "folder/k.fv", {.ranks = 2});
  std::string text = print(compiled.kernel);
  const auto padding = [](char a, char b) { return a == ' ' && b == ' '; };
  text.erase(std::unique(text.begin(), text.end(), padding), text.end());
  EXPECT_EQ(text, R"(require ranks == 2

kernel k(in x: f32[4], out y: f32[4]) {
 order dataflow
 explicit

 counter c # at k.fv:3
 if rank == 0 { # at k.fv:4
 $2 = [] # at k.fv:5
 wait(c >= 1) gives $2
 $3 = []
 t3: f32[4] = exp(x) after $0, $2 gives $3
 y = multiply(t3, 2) after $2, $3 gives $1
 }
}
)");
}

TEST(Print, MakesEveryNameLegalAndUnique) {
  ir::Program program =
      compile("kernel k(in a: f32[1], in b: f32[1], in c: f32[1], in d: f32[1]) {}", "k.fv", {}).kernel;
  program.name = "3 ways\n";
  program.arguments[0].name = "rank";
  program.arguments[1].name = "x.y";
  program.arguments[2].name = "x y";
  program.arguments[3].name = "";
  EXPECT_THAT(print(program), testing::HasSubstr("kernel k3_ways_(in rank_2: f32[1], in x_y: f32[1], "
                                                 "in x_y_2: f32[1], in argument: f32[1])"));
}

}  // namespace
}  // namespace flowverify::fv
