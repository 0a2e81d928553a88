// The checks of docs/fields.md. Each test has a sound graph, and the same with one fault.

#include "frontend/pypto/read/fields.h"
#include "frontend/pypto/read/stage_file.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "frontend/pypto/inspect/field_checks.h"
#include "frontend/pypto/inspect/unknown_fields.h"
#include "frontend/pypto/sketch.h"

namespace flowverify::pypto::sketch {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int kMemoryUb = 0;
constexpr int kMemoryL1 = 1;
constexpr int kMemoryL0a = 2;
constexpr int kMemoryL0b = 3;
constexpr int kMemoryL0c = 4;
constexpr int kMemoryGlobal = 15;

auto is_fault(FindingKind kind, const std::string& words) {
  return AllOf(Field(&Finding::kind, kind), Field(&Finding::message, HasSubstr(words)));
}

auto only_fault(FindingKind kind, const std::string& words) { return ElementsAre(is_fault(kind, words)); }

std::string with_text(std::string json, const std::string& from, const std::string& to) {
  const size_t at = json.find(from);
  EXPECT_NE(at, std::string::npos) << from;
  return at == std::string::npos ? json : json.replace(at, from.size(), to);
}

// As PyPTO dumps it, with four subgraphs, and with `tobe` for tensors in global memory.
std::string dump_of(const Graph& graph) {
  std::string json = with_text(graph.json(), R"("hash")", R"("_total_subgraph_count":4,"hash")");
  while (json.find(R"({"asis":15})") != std::string::npos) {
    json = with_text(json, R"({"asis":15})", R"({"asis":15,"tobe":15})");
  }
  return json;
}

Bodies bodies_of(const std::string& functions) {
  return parse_stage(R"({"main":[)" + functions + "]}", "stage").bodies;
}

// Of the checks of single functions, or else of those of whole bodies.
std::vector<Finding> field_findings(const std::string& functions, std::string_view pass, int64_t chip,
                                    bool of_body) {
  Progress progress;
  progress.reach(pass);
  const Bodies bodies = bodies_of(functions);
  const Recording recording{.arguments = {{.name = "x"}}, .chip = Recording::Chip{.architecture = chip}};
  const std::vector<ir::TensorType> arguments = {{DType::kF32, {4, 8}}};
  const FieldChecks checks({.recording = recording}, arguments);
  return of_body ? checks.of_body(bodies.at("main"), Callees(bodies), progress)
                 : checks.of_function(bodies.at("main")[0], progress);
}

std::vector<Finding> faults_after(std::string_view pass, const Graph& graph, int64_t chip = 2201) {
  return field_findings(dump_of(graph), pass, chip, false);
}

std::string in_subgraph(int subgraph) { return fmt::format(R"(,"subgraphid":{})", subgraph); }

std::string field_table(FieldGroup::Use use, std::string_view heading) {
  std::string text = fmt::format("| in | keys | {} |\n| --- | --- | --- |\n", heading);
  for (const FieldGroup& group : field_groups()) {
    if (group.use != use) continue;
    std::string keys;
    for (const char letter : group.keys) keys += letter == ' ' ? "` `" : std::string(1, letter);
    text += fmt::format("| {} | `{}` | {} |\n", name_of(group.holder), keys, group.reason);
  }
  return text + "\n";
}

TEST(Fields, TheManualShowsTheTableInTheCode) {
  const std::string path = FLOWVERIFY_SOURCE_DIR "/docs/fields.md";
  std::ostringstream written;
  written << std::ifstream(path).rdbuf();
  std::string page = written.str();
  for (const auto& [name, table] :
       {std::pair("checked", field_table(FieldGroup::Use::kChecked, "checked by")),
        {"hints", field_table(FieldGroup::Use::kHint, "why no result depends on them")}}) {
    const std::string opening = fmt::format("<!-- generated: {} -->\n\n", name);
    ASSERT_THAT(page, HasSubstr(opening));
    const size_t start = page.find(opening) + opening.size();
    page.replace(start, page.find("<!-- end -->", start) - start, table);
  }
  if (std::getenv("FLOWVERIFY_UPDATE_DOCS") != nullptr) {
    ASSERT_TRUE(std::ofstream(path) << page);
    return;
  }
  EXPECT_TRUE(page == written.str())
      << "docs/fields.md is stale. Rewrite it with\n"
         "  FLOWVERIFY_UPDATE_DOCS=1 build/tests/pypto_test --gtest_filter='Fields.*'";
}

TEST(Fields, AnUnknownKeyThatAPassAddsOrChangesIsNamed) {
  Graph g(1);
  g.adds(g.incast({4}, 0), g.outcast({4}, 1), 1);
  for (const std::string known :
       {R"("hash")", R"("rawshape")", R"("dynoffset")", R"("asis")", R"("opcode")"}) {
    const auto stage = [&](const std::string& member) {
      return bodies_of(with_text(g.json(), known, member + known));
    };
    UnknownFieldWatch added;
    EXPECT_THAT(added.changes_in(stage("")), IsEmpty());
    EXPECT_THAT(added.changes_in(stage(R"("bank":1,)")), only_fault(FindingKind::kUnsupported, "'bank'"))
        << known;

    UnknownFieldWatch changed;
    EXPECT_THAT(changed.changes_in(stage(R"("bank":1,)")), IsEmpty());
    EXPECT_THAT(changed.changes_in(stage(R"("bank":1,)")), IsEmpty());
    EXPECT_THAT(changed.changes_in(stage(R"("bank":2,)")), only_fault(FindingKind::kUnsupported, "'bank'"))
        << known;
  }
}

TEST(Fields, OnlyAListedAttributeIsTakenForAHint) {
  const auto with_attribute = [](const std::string& opcode, const std::string& name) {
    Graph g(1);
    g.op(opcode, {g.incast({4}, 0)}, {g.outcast({4}, 1)}, fmt::format(R"("{}":1)", name));
    return g;
  };
  const auto unsupported = [](const Graph& g) {
    return Kernel{.arguments = {{"x", {4}}, {"y", {4}}}, .stages = {{{"main", {g}}}}}.program().unsupported;
  };
  EXPECT_THAT(unsupported(with_attribute("EXP", "DONT_TOUCH")), IsEmpty());
  EXPECT_THAT(unsupported(with_attribute("EXP", "LOOP_GROUP")),
              ElementsAre(Field(&ir::Unsupported::what, HasSubstr("LOOP_GROUP"))));
  EXPECT_THAT(faults_after("ExpandFunction", with_attribute("PHASE1", "DONT_TOUCH")), IsEmpty());
  EXPECT_THAT(faults_after("ExpandFunction", with_attribute("PHASE1", "delay")),
              only_fault(FindingKind::kUnsupported, "delay"));
}

TEST(Fields, WhatOnlyTheKirinChipsReadIsUncheckedThere) {
  Progress progress;
  progress.reach("SubgraphToFunction");
  const auto on_chip = [&](int64_t chip) {
    return FieldChecks({.recording = {.chip = Recording::Chip{.architecture = chip}}}, {})
        .of_stage({}, progress);
  };
  EXPECT_THAT(on_chip(3510), IsEmpty());
  EXPECT_THAT(on_chip(3003), only_fault(FindingKind::kUnsupported, "in_param_loc"));
}

TEST(Memories, AProductTakesEachOperandFromItsOwnMemory) {
  const auto product = [](int left, int right) {
    Graph g(1);
    const int a = g.tensor({16, 16}, {.memory = left});
    const int b = g.tensor({16, 16}, {.memory = right});
    g.op("A_MUL_B", {a, b}, {g.tensor({16, 16}, {.memory = kMemoryL0c})});
    return g;
  };
  EXPECT_THAT(faults_after("AssignMemoryType", product(kMemoryL0a, kMemoryL0b)), IsEmpty());
  EXPECT_THAT(faults_after("DuplicateOp", product(23, 23)), IsEmpty());
  EXPECT_THAT(faults_after("AssignMemoryType", product(23, kMemoryL0b)),
              only_fault(FindingKind::kPlacement, "no memory"));
  const std::vector<Finding> swapped = faults_after("AssignMemoryType", product(kMemoryL0b, kMemoryL0a));
  ASSERT_THAT(swapped,
              only_fault(FindingKind::kPlacement,
                         "A_MUL_B#10001: input 0 (tensor 1) has the mem_type L0B, but must be in L0A"));
  EXPECT_THAT(swapped[0].sites, ElementsAre(AllOf(Field(&Site::file, "kernel.py"), Field(&Site::line, 1))));
  EXPECT_THAT(swapped[0].notes, testing::Contains(HasSubstr("1 more")));
}

TEST(Memories, AViewChangesMemoryOnlyWhileAPassCanStillMakeACopyOfIt) {
  const auto moving = [](int from, int to) {
    Graph g(1);
    const int source = g.tensor({16, 16}, {.memory = from});
    g.op("VIEW", {source}, {g.tensor({16, 16}, {.memory = to})}, "", in_subgraph(0));
    return g;
  };
  EXPECT_THAT(faults_after("IntraSubgraphAdapter", moving(kMemoryGlobal, kMemoryL1)), IsEmpty());
  EXPECT_THAT(faults_after("GenerateMoveOp", moving(kMemoryGlobal, kMemoryL1)),
              only_fault(FindingKind::kPlacement, "copies nothing"));
  EXPECT_THAT(faults_after("AssignMemoryType", moving(kMemoryGlobal, kMemoryL0a)),
              only_fault(FindingKind::kPlacement, "no copy"));
  EXPECT_THAT(faults_after("NBufferMerge", moving(kMemoryUb, kMemoryL1)), IsEmpty());
  EXPECT_THAT(faults_after("IntraSubgraphAdapter", moving(kMemoryUb, kMemoryL1), 3510), IsEmpty());
  EXPECT_THAT(faults_after("IntraSubgraphAdapter", moving(kMemoryUb, kMemoryL1)),
              only_fault(FindingKind::kPlacement, "no copy"));
}

TEST(Padding, RowsAreWholeBlocksAndAColumnCountsAsARow) {
  const auto tile = [](const Shape& shape, const Shape& raw, const std::string& attributes = "") {
    Graph g(1);
    const int input = g.tensor(shape, {.raw_shape = raw, .memory = kMemoryUb});
    g.op("EXP", {input}, {g.tensor({8}, {.memory = kMemoryUb})}, attributes, in_subgraph(0));
    return faults_after("PadLocalBuffer", g);
  };
  EXPECT_THAT(tile({3, 5}, {3, 8}), IsEmpty());
  EXPECT_THAT(tile({3, 5}, {3, 12}),
              only_fault(FindingKind::kPlacement, "dimension 1 must be padded to a multiple of 8"));
  EXPECT_THAT(tile({3, 1}, {8, 1}), IsEmpty());
  EXPECT_THAT(tile({3, 1}, {3, 1}), only_fault(FindingKind::kPlacement, "dimension 0"));
  EXPECT_THAT(tile({3, 12}, {3, 8}), only_fault(FindingKind::kPlacement, "cannot hold"));
  EXPECT_THAT(tile({3, 16}, {6, 16}, R"("op_attr_row_pad":[true])"), IsEmpty());
  EXPECT_THAT(tile({3, 16}, {5, 16}, R"("op_attr_row_pad":[true])"),
              only_fault(FindingKind::kPlacement, "needs 6 rows"));
}

// A chain of operations, each in the subgraph given.
Graph chain_in(const std::vector<int>& subgraphs) {
  Graph g(1);
  int tile = g.tensor({8}, {.memory = kMemoryUb});
  for (const int subgraph : subgraphs)
    tile = g.op("EXP", {tile}, {g.tensor({8}, {.memory = kMemoryUb})}, "", in_subgraph(subgraph));
  return g;
}

TEST(Partition, SubgraphsMayNotWaitForEachOther) {
  EXPECT_THAT(faults_after("GraphPartition", chain_in({2, 1, 0, 0})), IsEmpty());
  const std::vector<Finding> cycle = faults_after("GraphPartition", chain_in({3, 0, 1, 2, 0}));
  ASSERT_THAT(cycle, only_fault(FindingKind::kDeadlock, "3 subgraphs"));
  EXPECT_THAT(cycle[0].notes,
              testing::UnorderedElementsAre("EXP#10003 in subgraph 1 reads a result of subgraph 0",
                                            "EXP#10004 in subgraph 2 reads a result of subgraph 1",
                                            "EXP#10005 in subgraph 0 reads a result of subgraph 2", "in f"));
}

TEST(Partition, EachOperationHasASubgraphAndTilesEndUpWithinOne) {
  EXPECT_THAT(faults_after("GraphPartition", chain_in({0, -1})),
              only_fault(FindingKind::kPlacement, "subgraphid is -1"));
  EXPECT_THAT(faults_after("GraphPartition", chain_in({0, 4})),
              only_fault(FindingKind::kPlacement, "subgraphid is 4"));
  EXPECT_THAT(faults_after("IntraSubgraphAdapter", chain_in({1, 1})), IsEmpty());
  EXPECT_THAT(faults_after("IntraSubgraphAdapter", chain_in({0, 1})),
              only_fault(FindingKind::kPlacement, "shares tensor 2 in UB"));
}

TEST(Partition, OnlySomeChipsMixCubeAndVectorWork) {
  Graph g = chain_in({0});
  const int source = g.tensor({16, 16}, {.memory = kMemoryL1});
  g.op("L1_TO_L0A", {source}, {g.tensor({16, 16}, {.memory = kMemoryL0a})}, R"("IS_CUBE":true)",
       in_subgraph(0));
  EXPECT_THAT(faults_after("GraphPartition", g, 3510), IsEmpty());
  EXPECT_THAT(faults_after("GraphPartition", g, 2201), only_fault(FindingKind::kPlacement, "on one core"));
}

TEST(Codegen, ABroadcastOperandMustBeNamed) {
  const auto subtracting = [](const Shape& right, const std::string& attributes) {
    Graph g(1);
    const int a = g.tensor({4, 8});
    const int b = g.tensor(right);
    g.op("SUB", {a, b}, {g.tensor({4, 8})}, attributes);
    return faults_after("ExpandFunction", g);
  };
  EXPECT_THAT(subtracting({4, 8}, ""), IsEmpty());
  EXPECT_THAT(subtracting({1, 8}, R"("op_attr_brc_operand":[2,0])"), IsEmpty());
  EXPECT_THAT(subtracting({1, 8}, ""), only_fault(FindingKind::kOutOfBounds, "along axis 0"));
  EXPECT_THAT(subtracting({4, 1}, R"("op_attr_brc_operand":[0,1])"),
              only_fault(FindingKind::kOutOfBounds, "should have 2 there, not 1"));
  EXPECT_THAT(subtracting({4, 1}, R"("op_attr_brc_operand":[0,2],"brcb_idx":1)"),
              only_fault(FindingKind::kOutOfBounds, "brcb_idx"));
}

TEST(Codegen, OnlyAColumnIsHandledAsARow) {
  const auto flagged = [](const Shape& shape, bool flag) {
    Graph g(3);
    const int tile = g.tensor(shape, {.memory = kMemoryUb});
    g.op("VEC_DUP", {}, {tile}, fmt::format(R"("op_attr_output_combine_axis":[{}])", flag));
    return field_findings(with_text(dump_of(g), R"("dynoffset")", R"("need_alloc":true,"dynoffset")"),
                          "CodegenPreproc", 2201, false);
  };
  EXPECT_THAT(flagged({8, 1}, true), IsEmpty());
  EXPECT_THAT(flagged({8, 8}, false), IsEmpty());
  EXPECT_THAT(flagged({8, 1}, false), only_fault(FindingKind::kOutOfBounds, "must be true"));
  EXPECT_THAT(flagged({8, 8}, true), only_fault(FindingKind::kOutOfBounds, "must be false"));
}

TEST(Codegen, AValidExtentNamesOnlyDeclaredSymbols) {
  const auto naming = [](const std::string& name) {
    Graph g(3);
    const int input = g.tensor({8}, {.valid = {symbol("sym_1_dim_0")}, .memory = kMemoryUb});
    g.op("EXP", {input}, {g.tensor({8}, {.valid = {symbol(name)}, .memory = kMemoryUb})});
    return faults_after("InferParamIndex", g);
  };
  EXPECT_THAT(naming("sym_1_dim_0"), IsEmpty());
  for (const std::string name : {"sym_9_dim_0", "sym_1_dim_1", "sym_1", "rows"}) {
    EXPECT_THAT(naming(name), only_fault(FindingKind::kBadScalar, name));
  }
}

TEST(Codegen, MarksThatSelectAnInstructionAgreeWithTheOperation) {
  const auto marked = [](const std::string& opcode, const Shape& shape, const std::string& attributes) {
    Graph g(1);
    const int input = g.tensor(shape);
    const int output = g.op(opcode, {input}, {g.tensor(shape, {.valid = {1, 1}})}, attributes);
    g.op("L1_TO_L0B", {output}, {g.tensor(shape)}, R"("op_attr_is_mx":false)");
    return faults_after("ExpandFunction", g);
  };
  const std::string extraction = R"("op_emuop_opc":0,"SCALAR":{"data_type":3,"value":0})";
  EXPECT_THAT(marked("ADDS", {1, 1}, extraction), IsEmpty());
  EXPECT_THAT(marked("ADDS", {1, 8}, extraction), only_fault(FindingKind::kOutOfBounds, "one element"));
  EXPECT_THAT(marked("L0C_COPY_UB", {8, 8}, R"("op_attr_static_valid_shape":[1,1])"), IsEmpty());
  EXPECT_THAT(marked("L0C_COPY_UB", {8, 8}, R"("op_attr_static_valid_shape":[1,8])"),
              only_fault(FindingKind::kOutOfBounds, "static_valid_shape"));
  for (const std::string name : {"op_attr_copy_in_l1_k_index", "op_attr_copy_in_l1_padding_mode"}) {
    EXPECT_THAT(marked("COPY_IN", {8, 8}, fmt::format(R"("{}":0)", name)), IsEmpty());
    EXPECT_THAT(marked("COPY_IN", {8, 8}, fmt::format(R"("{}":1)", name)),
                only_fault(FindingKind::kOutOfBounds, name));
  }
}

TEST(Codegen, AnOutcastIsReleasedOnlyAfterItsLastCopyOut) {
  const auto releasing_after = [](int copies) {
    Graph g(3);
    const int tile = g.tensor({8}, {.memory = kMemoryUb});
    const int outcast = g.outcast({16}, 0, {.memory = kMemoryGlobal});
    for (int copy = 1; copy <= 2; ++copy) {
      g.copy_out(tile, outcast, {8 * (copy - 1)});
      if (copy == copies) g.op("AICPU_CALL_AIV", {outcast}, {}, R"("AICPU_CALL":65536)");
    }
    return faults_after("CopyOutResolve", g);
  };
  EXPECT_THAT(releasing_after(2), IsEmpty());
  EXPECT_THAT(releasing_after(1), only_fault(FindingKind::kRace, "only 0 have been copied out"));
}

// A leaf copies a tile of 2 by 8 out of the argument x, which has 4 by 8 elements and is raw tensor 1.
std::vector<Finding> faults_of_call(const Scalars& arguments, const Shape& declared = {4, 8}) {
  const auto entries = [](const std::string& list) {
    return fmt::format("1,{},1,{}", call("COA_GET_PARAM_" + list, {2, 1, 0}).json(),
                       call("COA_GET_PARAM_" + list, {2, 1, 1}).json());
  };
  Graph leaf(3, "leaf");
  const int source = leaf.incast(declared, 0, {.memory = kMemoryGlobal});
  leaf.op("COPY_IN", {source}, {leaf.tensor({2, 8}, {.memory = kMemoryUb})}, "",
          fmt::format(R"(,"attr":[0,0,2,{},2,4,2,5,{},0])", entries("OFFSET"), entries("RAW_SHAPE")));
  Graph root(2, "root");
  const Scalars sizes = {call("GetInputShapeDim", {symbol("ARG_x"), 0}),
                         call("GetInputShapeDim", {symbol("ARG_x"), 1})};
  root.call_leaf("leaf", {root.incast(declared, 0, {.valid = sizes, .memory = kMemoryGlobal})}, {},
                 arguments);
  return field_findings(dump_of(leaf) + "," + dump_of(root), "SubgraphToFunction", 2201, true);
}

TEST(Copies, ACallPassesTheAddressAndShapesOfItsOperand) {
  const auto address = [](int64_t raw) { return Scalar(fmt::format("0,{}", (int64_t{1} << 62) + raw)); };
  EXPECT_THAT(faults_of_call({address(1), 0, 0, 2, 8, 4, 8}), IsEmpty());
  EXPECT_THAT(faults_of_call({address(2), 0, 0, 2, 8, 4, 8}),
              testing::Contains(is_fault(FindingKind::kPlacement, "is the address of raw tensor 2")));
  EXPECT_THAT(faults_of_call({address(1), 0, 0, 1, 8, 4, 8}),
              only_fault(FindingKind::kOutOfBounds, "the shape [1, 8]"));
  for (const Shape& declared : {Shape{4, 8}, Shape{-1, -1}}) {
    EXPECT_THAT(
        faults_of_call({address(1), 0, 0, 2, 8, 4, 16}, declared),
        only_fault(FindingKind::kOutOfBounds, "16 in dimension 1 in CALL#10001, but raw tensor 1 has 8"));
  }
  const Scalar columns = call("GetInputShapeDim", {symbol("ARG_x"), 1});
  EXPECT_THAT(faults_of_call({address(1), 0, 0, 2, 8, 4, columns}, {-1, -1}), IsEmpty());
}

// A leaf gets a tile into a tensor of the shape `target`, for which its call passes the raw shape `passed`.
std::vector<Finding> faults_of_get(const Shape& target, const Scalars& offset, const Scalars& passed) {
  const int dimensions = static_cast<int>(target.size());
  std::string lists;
  for (const std::string list : {"OFFSET", "VALID_SHAPE", "RAW_SHAPE"}) {
    for (int axis = 0; axis < dimensions; ++axis)
      lists += fmt::format("1,{},", call("COA_GET_PARAM_" + list, {dimensions, 1, axis}).json());
  }
  Graph leaf(3, "leaf");
  const int result = leaf.outcast(target, 0, {.memory = kMemoryGlobal});
  const int window = leaf.tensor(target, {.memory = kMemoryGlobal});
  leaf.op("SHMEM_GET", {window, window}, {result}, "",
          fmt::format(R"(,"attr":[1,15,{},{}0])", dimensions, lists));

  Scalars arguments = {Scalar(fmt::format("0,{}", (int64_t{1} << 62) + 1))};
  for (const Scalars& list : {offset, Scalars(dimensions, 1), passed, Scalars(dimensions, 1)})
    arguments.insert(arguments.end(), list.begin(), list.end());
  Graph root(2, "root");
  root.call_leaf("leaf", {}, {root.outcast(target, 0, {.memory = kMemoryGlobal})}, arguments);
  return field_findings(dump_of(leaf) + "," + dump_of(root), "SubgraphToFunction", 2201, true);
}

TEST(Copies, AGetMayBeGivenALargerRawShapeWhereItTakesNoStrideFromIt) {
  EXPECT_THAT(faults_of_get({4, 8}, {0, 0}, {4, 8}), IsEmpty());
  EXPECT_THAT(faults_of_get({4, 8}, {0, 0}, {8, 16}), IsEmpty());
  EXPECT_THAT(faults_of_get({4, 8}, {2, 0}, {8, 8}), IsEmpty());
  EXPECT_THAT(faults_of_get({1, 4, 8}, {0, 0, 0}, {2, 8, 16}), IsEmpty());

  const auto wrong = [](const std::string& words) { return only_fault(FindingKind::kOutOfBounds, words); };
  EXPECT_THAT(faults_of_get({4, 8}, {0, 0}, {2, 8}), wrong("2 in dimension 0"));
  EXPECT_THAT(faults_of_get({4, 8}, {2, 0}, {4, 16}), wrong("16 in dimension 1"));
  EXPECT_THAT(faults_of_get({4, 8}, {symbol("row"), 0}, {4, 16}), wrong("16 in dimension 1"));
  EXPECT_THAT(faults_of_get({2, 4, 8}, {0, 0, 0}, {2, 8, 8}), wrong("8 in dimension 1"));
}

TEST(Copies, ALayoutThatTheLoweringLacksIsUnchecked) {
  const auto loading = [](const std::string& first, const std::string& second) {
    Graph g(1);
    const int source = g.incast({32, 16}, 0, {.memory = kMemoryGlobal});
    for (const std::string& attributes : {first, second}) {
      g.op("COPY_IN", {source}, {g.tensor({16, 16}, {.memory = kMemoryL1})}, attributes,
           R"(,"attr":[0,1,2,1,[0,0],1,[0,0],1,[0,16],1,[0,16],1,[0,32],1,[0,16],0])");
    }
    return field_findings(dump_of(g), "PreGraphProcess", 2201, true);
  };
  const std::string nz = R"("op_attr_is_nz":1)";
  EXPECT_THAT(loading(nz, nz + R"(,"op_attr_outer_value":16,"op_attr_inner_value":16)"), IsEmpty());
  EXPECT_THAT(loading(nz, nz + R"(,"op_attr_inner_value":32)"),
              only_fault(FindingKind::kUnsupported, "op_attr_inner_value"));
  EXPECT_THAT(loading(nz, R"("op_attr_is_nz":0)"), only_fault(FindingKind::kUnsupported, "another copy"));
}

}  // namespace
}  // namespace flowverify::pypto::sketch
