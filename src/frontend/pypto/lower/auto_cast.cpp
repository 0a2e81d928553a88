#include "frontend/pypto/lower/auto_cast.h"

#include <unordered_set>

namespace flowverify::pypto {
namespace {

// The opcodes that are widened for one element type.
struct WidenedOpcodes {
  std::unordered_set<std::string_view> always;
  std::unordered_set<std::string_view> except_on_3510;
};

}  // namespace

PendingCasts casts_for_chip(int64_t architecture, const Release& release) {
  if (architecture == 2201)
    return release.widens_f16_arithmetic ? PendingCasts::kOfChip2201
                                         : PendingCasts::kOfChip2201WithF16Arithmetic;
  return architecture == 3510 ? PendingCasts::kOfChip3510 : PendingCasts::kOfKirin;
}

bool will_be_widened(PendingCasts pending, std::string_view opcode, DType type) {
  if (pending == PendingCasts::kNone || (type != DType::kF16 && type != DType::kBF16)) return false;
  if (pending == PendingCasts::kOfKirin && type == DType::kF16) return false;
  if (pending == PendingCasts::kOfChip2201WithF16Arithmetic && type == DType::kF16)
    return opcode.starts_with("MOD") || opcode.starts_with("REM");
  // The pass also widens INDEX_ADD. That one updates its operand in place, which a cast would undo here.
  static const WidenedOpcodes kF16{{"ADD", "ADDS", "MUL", "MULS", "SUB", "SUBS"}, {"MOD", "MODS"}};
  static const WidenedOpcodes kBF16{
      {"ABS",
       "ADD",
       "ADDS",
       "DIV",
       "DIVS",
       "EXP",
       "EXPANDEXPDIF",
       "LOGICALAND",
       "LOGICALNOT",
       "LReLU",
       "MOD",
       "MODS",
       "MUL",
       "MULS",
       "PRELU",
       "RECIPROCAL",
       "RELU",
       "REM",
       "REMRS",
       "REMS",
       "ROWARGMAXWITHVALUE_LINE",
       "ROWARGMAXWITHVALUE_SINGLE",
       "ROWARGMAX_SINGLE",
       "ROWARGMINWITHVALUE_LINE",
       "ROWARGMINWITHVALUE_SINGLE",
       "ROWARGMIN_SINGLE",
       "ROWMAXLINE",
       "ROWMAX_SINGLE",
       "ROWMINLINE",
       "ROWMIN_SINGLE",
       "ROWPRODLINE",
       "ROWPROD_SINGLE",
       "ROWSUMLINE",
       "ROWSUM_SINGLE",
       "RSQRT",
       "SIGN",
       "SQRT",
       "SUB",
       "SUBS"},
      {"ADD_BRC",   "COPYSIGN", "COSH",     "DIV_BRC",  "FLOORDIV", "FLOORDIVS", "LN",     "MAXIMUM",
       "MAXS",      "MAX_BRC",  "MINIMUM",  "MINS",     "MIN_BRC",  "MUL_BRC",   "NEG",    "ROWEXPMAX",
       "ROWEXPSUM", "ROWMAX",   "ROWSUM",   "SINH",     "SUB_BRC",  "S_ADD",     "S_ADDS", "S_DIV",
       "S_DIVS",    "S_MAX",    "S_MAXS",   "S_MIN",    "S_MINS",   "S_MUL",     "S_MULS", "S_SUB",
       "S_SUBS",    "TRIUL",    "WHERE_SS", "WHERE_ST", "WHERE_TS", "WHERE_TT"}};
  const WidenedOpcodes& opcodes = type == DType::kF16 ? kF16 : kBF16;
  return opcodes.always.contains(opcode) ||
         (pending != PendingCasts::kOfChip3510 && opcodes.except_on_3510.contains(opcode));
}

}  // namespace flowverify::pypto
