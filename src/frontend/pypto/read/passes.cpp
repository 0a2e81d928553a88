#include "frontend/pypto/read/passes.h"

#include <algorithm>
#include <array>

namespace flowverify::pypto {
namespace {

constexpr auto kPassNames = std::to_array<std::string_view>({
    "InferTensorFormat",
    "RemoveRedundantReshape",
    "AutoCast",
    "InferMemoryConflict",
    "RemoveUndrivenView",
    "ExpandFunction",
    "MergeViewAssemble",
    "SplitReshape",
    "SplitRawTensor",
    "SplitLargeFanoutTensor",
    "DuplicateOp",
    "AssignMemoryType",
    "InferDiscontinuousInput",
    "RemoveRedundantOp",
    "InsertOpForViewAssemble",
    "ProcessAtomic",
    "GraphPartition",
    "NBufferMerge",
    "L1CopyInReuseMerge",
    "ReduceCopyMerge",
    "IntraSubgraphAdapter",
    "GenerateMoveOp",
    "CommonOperationEliminate",
    "AxisCombine",
    "PadLocalBuffer",
    "RemoveUnalignedReshape",
    "ReplaceTensor",
    "PreGraphProcess",
    "InferDynShape",
    "SubgraphToFunction",
    "InferParamIndex",
    "SrcDstBufferMerge",
    "AddAlloc",
    "OoOSchedule",
    "TuneTileOpSeqForVF",
    "RemoveAlloc",
    "CopyOutResolve",
    "InsertSync",
    "TuneSyncForVF",
    "MixSubgraphSplit",
    "LastUseMark",
    "GlobalMemoryReuse",
    "CodegenPreproc",
});

size_t position_of_pass(std::string_view name) {
  return std::ranges::find(kPassNames, name) - kPassNames.begin();
}

}  // namespace

void Progress::reach(std::string_view stage) {
  if (const size_t position = position_of_pass(stage); position < kPassNames.size()) last_ = position;
}

bool Progress::has_run(std::string_view pass) const { return last_ && position_of_pass(pass) <= *last_; }

}  // namespace flowverify::pypto
