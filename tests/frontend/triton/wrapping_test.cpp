#include <gtest/gtest.h>

#include "ir/expr.h"

namespace flowverify::triton {
namespace {

TEST(TritonScalars, WrapAsTheDeviceDoes) {
  EXPECT_EQ(ir::apply(ir::ExprKind::kWrappingMul, int64_t{1} << 62, 4), 0);
  EXPECT_EQ(ir::apply(ir::ExprKind::kWrappingAdd, INT64_MAX, 1), INT64_MIN);
  EXPECT_EQ(ir::apply(ir::ExprKind::kWrappingSub, INT64_MIN, 1), INT64_MAX);
  EXPECT_EQ(ir::apply(ir::ExprKind::kSignExtend, int64_t{1} << 31, 32), INT32_MIN);
  EXPECT_EQ(ir::apply(ir::ExprKind::kSignExtend, 0x17f, 8), 127);
}

}  // namespace
}  // namespace flowverify::triton
