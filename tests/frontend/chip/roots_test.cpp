#include <gmock/gmock.h>

#include "frontend/chip/leaf_sketch.h"

namespace flowverify::pypto::chip::sketch {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

// It copies each of `inputs` incasts into the UB, and their sum to its outcast.
Sketch summing_leaf(const std::string& name, int inputs) {
  using enum PipeKind;
  Sketch leaf(name);
  std::vector<Magic> tiles;
  while (std::ssize(tiles) < inputs) tiles.push_back(leaf.load(std::ssize(tiles) * kTileBytes));
  leaf.flag(kMte2, kV);
  const Magic sum = leaf.op("ADD", tiles, {leaf.tile(inputs * kTileBytes)});
  leaf.flag(kV, kMte3);
  leaf.store(sum);
  return leaf;
}

class Root : public Sketch {
 public:
  Root() : Sketch("root", GraphType::kRoot) {}

  Magic stored_at(int64_t start, int64_t length = kTileBytes) {
    const Magic magic = global();
    tensor(magic).residence.workspace = {start, start + length};
    return magic;
  }

  Magic call(const std::string& leaf, const std::vector<Magic>& inputs, Magic output) {
    op("CALL", inputs, {output});
    last().callee = leaf;
    return output;
  }
  Magic sum(const std::vector<Magic>& inputs, Magic output) {
    return call(inputs.size() == 1 ? "one" : "two", inputs, output);
  }

  // Makes the last call use only these rows of its next operand.
  void name_rows(int64_t first, int64_t count) {
    std::vector<TermId>& arguments = last().operand_arguments.emplace_back();
    for (const int64_t value : {int64_t{0}, first, int64_t{0}, count, int64_t{64}})
      arguments.push_back(function.terms.leaf(Term::Kind::kConstant, value));
  }

  std::string checked() const {
    return text_of(check({summing_leaf("one", 1), summing_leaf("two", 2), *this}, "GlobalMemoryReuse"));
  }
};

TEST(Workspace, IsReusedOnceEveryUseHasEnded) {
  Root root;
  const Magic a = root.sum({root.incast()}, root.stored_at(0));
  const Magic b = root.sum({a}, root.stored_at(kTileBytes));
  const Magic c = root.sum({b}, root.stored_at(0));
  root.sum({c}, root.outcast());
  EXPECT_EQ(root.checked(), "");

  root.sum({a}, root.outcast());
  EXPECT_THAT(root.checked(), AllOf(HasSubstr("CALL#3 writes"), HasSubstr("bytes 0:2048 of the workspace"),
                                    HasSubstr("CALL#5 reads")));
}

TEST(Workspace, TwoInputsOfOneCallAreLiveTogether) {
  Root root;
  const Magic a = root.sum({root.incast()}, root.stored_at(0));
  root.sum({a, root.sum({a}, root.stored_at(0))}, root.outcast());
  EXPECT_THAT(root.checked(), HasSubstr("may still be live"));
}

TEST(Workspace, ATokenOrdersTwoCalls) {
  Root root;
  root.sum({root.sum({root.incast()}, root.stored_at(0))}, root.outcast());
  root.last().tokens_out = {-1};
  root.sum({root.incast()}, root.stored_at(1024));
  EXPECT_THAT(root.checked(), HasSubstr("bytes 1024:2048"));
  root.last().tokens_in = {-1};
  EXPECT_EQ(root.checked(), "");
}

TEST(Workspace, EachTensorHasEnoughOfItAndIsAligned) {
  Root small;
  small.sum({small.incast()}, small.stored_at(0, 1024));
  EXPECT_THAT(small.checked(), HasSubstr("outside its storage"));
  Root shifted;
  shifted.sum({shifted.incast()}, shifted.stored_at(3));
  EXPECT_THAT(shifted.checked(), HasSubstr("no multiple of 32"));
  Root none;
  none.sum({none.incast()}, none.global());
  EXPECT_THAT(none.checked(), HasSubstr("has no place in the workspace"));
}

TEST(Workspace, ALeafMayWriteOverThePartThatItReads) {
  const auto with_second_reader_at = [](int64_t row) {
    Root root;
    const Magic a = root.sum({root.incast()}, root.stored_at(0));
    root.sum({a}, root.stored_at(0));
    root.name_rows(4, 4);
    root.name_rows(0, 4);
    root.sum({a}, root.outcast());
    root.name_rows(row, 4);
    return root.checked();
  };
  EXPECT_EQ(with_second_reader_at(0), "");
  EXPECT_THAT(with_second_reader_at(1), HasSubstr("bytes 1024:1280 of the workspace"));
}

TEST(Workspace, ButNotOverOneThatItReadsTwice) {
  Root root;
  const Magic a = root.sum({root.incast()}, root.stored_at(0));
  root.sum({a, a}, root.stored_at(0));
  EXPECT_THAT(root.checked(), HasSubstr("may still be live"));
}

TEST(Workspace, NorWithARawTensorOfAnotherSize) {
  Root root;
  const Magic b = root.sum({root.sum({root.incast()}, root.stored_at(0))}, root.stored_at(0));
  EXPECT_EQ(root.checked(), "");
  root.raw(b).shape = {4, 64};
  EXPECT_THAT(root.checked(), HasSubstr("may still be live"));
}

TEST(Workspace, ATokenTakesNone) {
  Sketch waiting("wait");
  waiting.op("SHMEM_WAIT_UNTIL", {waiting.incast(), waiting.incast()}, {waiting.outcast()});
  Root root;
  const Magic window = root.incast();
  root.call("wait", {window, window}, root.stored_at(0));
  root.call("wait", {window, window}, root.stored_at(0));
  EXPECT_THAT(check({waiting, root}, "GlobalMemoryReuse"), IsEmpty());
}

TEST(Windows, MayBeRenamedButNotCopied) {
  const auto signalling = [](bool copied, std::string_view pass) {
    Sketch graph("main", GraphType::kTile);
    Magic window = graph.op("VIEW", {graph.op("BIND_TENSOR", {}, {graph.global()})}, {graph.global()});
    if (copied)
      window = graph.op("COPY_OUT", {graph.op("COPY_IN", {window}, {graph.tile(0)})}, {graph.global()});
    graph.op("SHMEM_SIGNAL", {graph.incast(), window}, {graph.global()});
    return check({graph}, pass);
  };
  EXPECT_THAT(signalling(false, "GenerateMoveOp"), IsEmpty());
  EXPECT_THAT(signalling(true, "IntraSubgraphAdapter"), IsEmpty());
  EXPECT_THAT(text_of(signalling(true, "GenerateMoveOp")),
              HasSubstr("SHMEM_SIGNAL#5 is given the copy of a window that COPY_OUT#4 made"));
}

TEST(Windows, AreFollowedFromLeafToLeaf) {
  Sketch waiting("wait");
  waiting.op("SHMEM_WAIT_UNTIL", {waiting.incast(), waiting.incast()}, {waiting.outcast()});
  for (const bool copied : {false, true}) {
    Root root;
    const Magic window = root.incast();
    const Magic copy = root.sum({window}, root.global());
    root.call("wait", {copy, copied ? copy : window}, root.global());
    EXPECT_EQ(check({summing_leaf("one", 1), waiting, root}, "SubgraphToFunction").size(), copied ? 1 : 0);
  }
}

}  // namespace
}  // namespace flowverify::pypto::chip::sketch
