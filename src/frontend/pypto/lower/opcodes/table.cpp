#include "frontend/pypto/lower/opcodes/table.h"

#include "frontend/pypto/lower/opcodes/row_helpers.h"

namespace flowverify::pypto {

std::span<const Opcode> arithmetic_opcodes() {
  static const std::vector<Opcode> kTable = [] {
    std::vector<Opcode> table;
    for (const auto family :
         {rows::elementwise_opcodes, rows::selection_opcodes, rows::reduction_opcodes, rows::cube_opcodes,
          rows::convolution_opcodes, rows::blocked_layout_opcodes, rows::format_opcodes, rows::layout_opcodes,
          rows::indexing_opcodes, rows::sorting_opcodes}) {
      for (Opcode& row : family()) table.push_back(std::move(row));
    }
    return table;
  }();
  return kTable;
}

}  // namespace flowverify::pypto
