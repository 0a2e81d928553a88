// Reads any bytes as a trigger. What it accepts must print as text that reads back the same, and must apply
// to any input that has no objection to it.

#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "cases/edited_input.h"
#include "cases/random.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace flowverify;
  using enum Distribution::Kind;
  cases::InputEdit edit;
  try {
    edit = cases::parse_input_edit({reinterpret_cast<const char*>(data), size});
  } catch (const InputError&) {
    return 0;
  }
  if (to_text(cases::parse_input_edit(to_text(edit))) != to_text(edit)) std::abort();
  for (const Distribution distribution :
       {Distribution{kUniform, -1, 1}, {kIntegers, -3, 9}, {kDistinct, 0, 7}}) {
    const Tensor tensor = cases::random_tensor(DType::kF32, {6, 5}, distribution, 1);
    if (!objection_to(edit, cases::domain_of(distribution, DType::kF32, tensor.view.shape), 4, 2))
      apply_edit(edit, distribution, 1, 3, tensor.view);
  }
  return 0;
}
