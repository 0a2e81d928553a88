#include "kernels/simd/primitives.h"

// foreach_target.h includes this file again for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/primitives.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/simd/codecs-inl.h"
// These use the codecs.
#include "kernels/simd/arithmetic-inl.h"
#include "kernels/simd/cast-inl.h"
#include "kernels/simd/half-inl.h"
#include "kernels/simd/panels-inl.h"
#include "kernels/simd/product-inl.h"

namespace flowverify::kernels::simd::HWY_NAMESPACE {

const Primitives* target_primitives() {
  static const Primitives kPrimitives = {
      .cast = cast_loops(),
      .quantize = saturating_loops<false>(),
      .quantize_nearest = saturating_loops<true>(),
      .saturate_f32_to_i32 = saturate_f32_to_i32,
      .snap = snap,
      .arithmetic = with_halves(arithmetic_loops()),
      .select = select,
      .repeat = repeat,
      .products = product_loops(),
  };
  return &kPrimitives;
}

}  // namespace flowverify::kernels::simd::HWY_NAMESPACE

#if HWY_ONCE
namespace flowverify::kernels::simd {

HWY_EXPORT(target_primitives);

const Primitives& primitives() { return *HWY_DYNAMIC_DISPATCH(target_primitives)(); }

// The 64-bit types are too rare to be worth compiling for every target.
const Arithmetic& arithmetic_in(DType working_type) {
  const Primitives& loops =
      size_of(working_type) < 8 ? primitives() : *HWY_STATIC_DISPATCH(target_primitives)();
  return loops.arithmetic[working_type];
}

}  // namespace flowverify::kernels::simd
#endif
