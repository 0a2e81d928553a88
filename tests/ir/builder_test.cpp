#include "ir/builder.h"

#include <gmock/gmock.h>

#include <stdexcept>

#include "ir/visit.h"

namespace flowverify::ir {
namespace {

using testing::ElementsAre;
using testing::Pair;

TEST(Builder, AddsEachStatementToTheInnermostOpenBlock) {
  Builder builder;
  builder.append({Fence{}});
  Block inner;
  const Block outer = builder.collect([&] {
    builder.into(inner, [&] { builder.append({Quiet{}}); });
    builder.append({Join{}});
  });
  builder.into(inner, [&] { builder.append({Sync{}}); });
  EXPECT_THROW(builder.collect([] { throw std::runtime_error("refused"); }), std::runtime_error);
  builder.append({Fence{}});
  EXPECT_THAT(inner, ElementsAre(1, 3));
  EXPECT_THAT(outer, ElementsAre(2));
  EXPECT_THAT(builder.program.main, ElementsAre(0, 4));
}

TEST(Builder, ListsEachTokenAndFileOnce) {
  Builder builder;
  builder.append({.action = Join{}, .after = {2, kNone, 1, 2}, .gives = {kNone}});
  EXPECT_THAT(builder.program.statements[0].after, ElementsAre(1, 2));
  EXPECT_THAT(builder.program.statements[0].gives, ElementsAre());
  EXPECT_THAT((std::vector{builder.file_number("b"), builder.file_number("a"), builder.file_number("b")}),
              ElementsAre(0, 1, 0));
  EXPECT_THAT(builder.program.files, ElementsAre("b", "a"));
}

std::vector<std::pair<BufferId, RegionRole>> roles_in(const Action& action) {
  std::vector<std::pair<BufferId, RegionRole>> roles;
  for_each_region(action,
                  [&](const Region& region, RegionRole role) { roles.emplace_back(region.buffer, role); });
  return roles;
}

TEST(Visit, GivesEachRegionItsRole) {
  using enum RegionRole;
  EXPECT_THAT(roles_in(Compute{.inputs = {Region{1}, Number{}}, .outputs = {Region{2}}}),
              ElementsAre(Pair(1, kRead), Pair(2, kWrite)));
  EXPECT_THAT(roles_in(Transfer{.local = {1}, .remote = {2}, .viewed = Region{3}}),
              ElementsAre(Pair(1, kRead), Pair(2, kRemoteWrite), Pair(3, kViewed)));
  EXPECT_THAT(roles_in(Transfer{Transfer::Kind::kGet, {1}, {2}}),
              ElementsAre(Pair(1, kReceive), Pair(2, kRemoteRead)));
}

TEST(Visit, RewritesEveryExpressionThatIsThere) {
  Action action =
      Transfer{.local = {.buffer = 0, .axes = {{1, 2}}, .frame = {3}}, .remote = {0, {{4, 5, 6}}}, .peer = 7};
  for_each_expr(action, [](ExprId& id) { id += 10; });
  std::vector<ExprId> seen;
  for_each_expr(std::as_const(action), [&](ExprId id) { seen.push_back(id); });
  EXPECT_THAT(seen, ElementsAre(11, 12, 13, 14, 15, 16, 17));
}

}  // namespace
}  // namespace flowverify::ir
