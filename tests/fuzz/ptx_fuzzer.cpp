// Reads any bytes as inline PTX, and checks that what it gives has the form that the lowering relies on.

#include <cstdint>
#include <cstdlib>

#include "frontend/triton/read/ptx.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace flowverify::triton::ptx;
  const Parsed parsed = parse({reinterpret_cast<const char*>(data), size});
  if (parsed.error && !parsed.instructions.empty()) std::abort();
  for (const Instruction& instruction : parsed.instructions) {
    if (instruction.label.empty() == instruction.opcode.empty()) std::abort();
    for (const Operand& operand : instruction.operands) {
      if (operand.kind == Operand::Kind::kVector ? operand.atoms.empty() : operand.atoms.size() != 1)
        std::abort();
    }
  }
  return 0;
}
