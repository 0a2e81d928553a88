#include <gmock/gmock.h>

#include <array>
#include <cstring>
#include <numeric>

#include "base/error.h"
#include "check/analysis.h"
#include "frontend/recording_files.h"
#include "frontend/triton/front_end.h"
#include "frontend/triton/short_mlir.h"
#include "interp/run.h"

namespace flowverify::triton {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsNan;
using testing::ThrowsMessage;

constexpr std::string_view kBlocksManifest = R"(
{"format": "flowverify-triton", "version": 1, "name": "blocks", "ranks": 1,
 "barrier_before_release": true, "barrier_after_acquire": true,
 "arguments": [{"name": "x"}, {"name": "y", "output": true}],
 "stages": ["source"],
 "kernels": [{"name": "k", "warps": 4, "threads_in_warp": 32, "stages": ["k.mlir"]}],
 "allocations": [{"name": "from", "rank": 0, "address": 3000000000, "type": "f32", "shape": [3, 3]},
                 {"name": "to", "rank": 0, "address": 4000000000, "type": "f32", "shape": [3, 3], "zeroed": true}],
 "multicasts": [], "rank_stride": 10000000000, "sources": {}, "notes": [],
 "streams": [["host"]],
 "launches": [{"data": ["0.safetensors"], "steps": [
  [{"op": "input", "stream": 0, "argument": "x",
    "to": {"address": 3000000000, "type": "f32", "shape": [9], "strides": [1]}},
   {"op": "launch", "stream": 0, "kernel": 0, "grid": [1, 1, 1], "arguments": [3000000000, 4000000000]},
   {"op": "output", "stream": 0, "argument": "y",
    "from": {"address": 4000000000, "type": "f32", "shape": [9], "strides": [1]}}]]}]})";

// %from and %to point to the first 2 x 2 blocks of two 3 x 3 matrices. The first matrix holds 1 to 9, and the
// second zeros.
constexpr std::string_view kBlocksPrologue = R"(tt.func | sym_name = "k", sym_visibility = "public" {
  ^entry %x:*f32 %y:*f32
  %back:i32 = arith.constant | value = -1 : i32
  %0:i32 = arith.constant | value = 0 : i32
  %1:i32 = arith.constant | value = 1 : i32
  %2:i32 = arith.constant | value = 2 : i32
  %unit:i64 = arith.constant | value = 1 : i64
  %size:i64 = arith.constant | value = 3 : i64
  %from:*2x2xf32 = tt.make_tensor_ptr %x %size %size %size %unit %0 %0
  %to:*2x2xf32 = tt.make_tensor_ptr %y %size %size %size %unit %0 %0
)";

struct BlocksRun {
  std::array<float, 9> output{};
  std::vector<FindingKind> findings;
};

BlocksRun run_on_blocks(const std::string& body) {
  const auto read = [&](const std::string& path) {
    return path == kFrontEnd.manifest
               ? std::string(kBlocksManifest)
               : short_mlir::generic_form(std::string(kBlocksPrologue) + body + "\ntt.return\n}");
  };
  const frontend::Types types{{DType::kF32, {9}}, {DType::kF32, {9}}};
  const auto kernel = kFrontEnd.reopen({&kFrontEnd, "folder"}, {.read = read, .arguments = {1, types}});
  const ir::Program program = kernel->lower({.ranks = 1}).stages->advance_to(0).value();
  EXPECT_TRUE(program.unsupported.empty());
  BlocksRun run;
  std::vector<trace::Trace> traces(1);
  fabric::run_in_process(1, [&](fabric::Fabric& fabric) {
    std::array<float, 9> numbers{};
    std::iota(numbers.begin(), numbers.end(), 1.0F);
    interp::Arguments arguments;
    for (const ir::TensorType& type : types) arguments.push_back(zero_tensor(type.type, type.shape));
    std::memcpy(arguments[0].view.data, numbers.data(), sizeof numbers);
    traces[0] = interp::run(program, std::span(&arguments, 1), fabric, {}).trace;
    std::memcpy(run.output.data(), arguments[1].view.data, sizeof numbers);
  });
  for (const auto& fault : traces[0].faults) run.findings.push_back(fault.kind);
  if (!run.findings.empty()) return run;
  for (const Finding& finding : check::analyse(program, traces)) run.findings.push_back(finding.kind);
  return run;
}

// Copies the block that `steps` lead to, with a load that has these attributes, to the start of the output.
BlocksRun load_block_at(const std::string& steps, const std::string& attributes) {
  return run_on_blocks("%at:*2x2xf32 = tt.advance %from " + steps + "\n%v:2x2xf32 = tt.load %at | " +
                       attributes + "\ntt.store %to %v");
}

BlocksRun store_block_at(const std::string& steps, const std::string& attributes) {
  return run_on_blocks("%at:*2x2xf32 = tt.advance %to " + steps +
                       "\n%v:2x2xf32 = tt.load %from\ntt.store %at %v | " + attributes);
}

TEST(BlockPointers, PadWhatLiesOutsideACheckedAxis) {
  const BlocksRun zeros = load_block_at("%2 %back", "boundaryCheck = array<i32: 0, 1>");
  EXPECT_THAT(zeros.findings, IsEmpty());
  EXPECT_THAT(zeros.output, ElementsAre(0, 7, 0, 0, 0, 0, 0, 0, 0));
  const BlocksRun nans = load_block_at("%1 %2", "boundaryCheck = array<i32: 1>, padding = 2 : i32");
  EXPECT_THAT(nans.findings, IsEmpty());
  EXPECT_THAT(nans.output, ElementsAre(6, IsNan(), 0, 9, IsNan(), 0, 0, 0, 0));
}

TEST(BlockPointers, RunIntoTheNextRowAlongAnUncheckedAxis) {
  const BlocksRun run = load_block_at("%0 %2", "boundaryCheck = array<i32: 0>");
  EXPECT_THAT(run.findings, IsEmpty());
  EXPECT_THAT(run.output, ElementsAre(3, 4, 0, 6, 7, 0, 0, 0, 0));
}

TEST(BlockPointers, ClipAStoreAlongACheckedAxis) {
  const BlocksRun run = store_block_at("%2 %1", "boundaryCheck = array<i32: 0>");
  EXPECT_THAT(run.findings, IsEmpty());
  EXPECT_THAT(run.output, ElementsAre(0, 0, 0, 0, 0, 0, 0, 1, 2));
}

TEST(BlockPointers, LeaveTheirAllocationAlongAnUncheckedAxis) {
  for (const auto access : {load_block_at, store_block_at}) {
    for (const char* attributes : {"boundaryCheck = array<i32: 1>", "boundaryCheck = array<i32>"})
      EXPECT_THAT(access("%2 %1", attributes).findings, ElementsAre(FindingKind::kOutOfBounds)) << attributes;
  }
}

TEST(BlockPointers, AreCarriedRoundLoopsAndThroughBranches) {
  const BlocksRun run = run_on_blocks(R"(
    %end:*2x2xf32 = scf.for %0 %2 %1 %from {
      ^body %i:i32 %at:*2x2xf32
      %is_first:i1 = arith.cmpi %i %0 | predicate = 0 : i64
      %next:*2x2xf32 = scf.if %is_first {
        %down:*2x2xf32 = tt.advance %at %1 %0
        scf.yield %down
      } {
        %right:*2x2xf32 = tt.advance %at %0 %1
        scf.yield %right
      }
      %chosen:*2x2xf32 = arith.select %is_first %next %at
      %seen:2x2xf32 = tt.load %chosen
      %corner:*2x2xf32 = tt.advance %to %2 %0
      tt.store %corner %seen | boundaryCheck = array<i32: 0>
      scf.yield %next
    }
    %v:2x2xf32 = tt.load %end
    tt.store %to %v)");
  EXPECT_THAT(run.findings, IsEmpty());
  EXPECT_THAT(run.output, ElementsAre(5, 6, 0, 8, 9, 0, 4, 5, 0));
}

TEST(BlockPointers, AndDescriptorsRefuseWhatDoesNotFitTheirBlocks) {
  const std::string described =
      "%d:!tt.tensordesc<2x2xf32> = tt.make_tensor_descriptor %x %2 %2 %size %unit\n"
      "%v:8xf32 = arith.constant | value = dense<1.0> : tensor<8xf32>\n";
  const std::pair<std::string, std::string> cases[] = {
      {"%w:8xf32 = tt.descriptor_load %d %0 %0", "its tensor has the shape [8], and its block [2, 2]"},
      {"tt.descriptor_store %d %v %0 %0", "its tensor has the shape [8], and its block [2, 2]"},
      {"%w:2x2xf64 = tt.descriptor_load %d %0 %0", "elements of one size"},
      {"tt.store %to %v", "its tensor has the shape [8], and its block [2, 2]"},
      {"tt.store %to %v | boundaryCheck = array<i32: 2>", "the shape [2, 2] has no axis 2"},
      {"%at:*2x2xf32 = tt.advance %to %1\ntt.store %at %v", "it has 2 operands, and needs 3"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { run_on_blocks(described + each.first); },
                ThrowsMessage<InputError>(HasSubstr(each.second)))
        << each.first;
  }
}

}  // namespace
}  // namespace flowverify::triton
