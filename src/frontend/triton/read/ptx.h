#pragma once

// The syntax of inline PTX. Nothing here knows what an instruction means.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace flowverify::triton::ptx {

// A register or a label by its name, such as "%p0", "%tid.x", "$2" or "done", or else a number. A float such
// as 0f3F800000 is given as its bits.
using Atom = std::variant<std::string, int64_t>;

struct Operand {
  enum class Kind : uint8_t {
    kPlain,
    kAddress,  // [atom + offset]
    kVector,   // {atom, atom, ...}
  };
  Kind kind = Kind::kPlain;
  std::vector<Atom> atoms;  // one, unless it is a kVector
  int64_t offset = 0;
};

// A label stands in the list of instructions too, with an empty `opcode`.
struct Instruction {
  std::string label;
  std::string guard;  // the predicate register of `@%p` or `@!%p`, or empty
  bool guard_is_negated = false;
  std::string opcode;                   // "atom"
  std::vector<std::string> qualifiers;  // {"global", "sys", "cas", "b32"}, with any `::` kept in its word
  std::vector<Operand> operands;
};

struct Parsed {
  std::vector<Instruction> instructions;  // without declarations, braces and comments
  std::optional<std::string> error;       // says what could not be read, and quotes it
};

Parsed parse(std::string_view text);

}  // namespace flowverify::triton::ptx
