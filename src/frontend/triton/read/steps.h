#pragma once

// What a host function put on its streams. docs/triton-recordings.md says what each step does.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/operation.h"
#include "ir/words.h"
#include "tensor/dims.h"

namespace flowverify::frontend {
class Json;
}  // namespace flowverify::frontend

namespace flowverify::triton {

inline constexpr int64_t kLowestAddress = int64_t{1} << 31;

// A strided tensor in the address space. No element lies at or above ir::kAddressLimit.
struct MemoryView {
  int64_t address = 0;
  DType type = DType::kU8;
  Dims shape;
  Dims strides;  // in elements

  bool is_dense() const;  // its elements follow each other in row-major order
  int64_t bytes() const { return shape.product() * static_cast<int64_t>(size_of(type)); }
};

struct HostStep {
  struct Descriptor {
    MemoryView view;
    bool pads_with_nan = false;
  };
  using KernelArgument = std::variant<int64_t, Descriptor>;
  // An operand of a computation. `integer` is its value if its type is no float.
  struct Number {
    DType type = DType::kF32;
    int64_t integer = 0;
    double real = 0;
  };

  struct Launch {
    size_t kernel = 0;
    std::array<int64_t, 3> grid{};
    std::vector<KernelArgument> arguments;
    bool overlaps = false;
  };
  struct Input {
    size_t argument = 0;
    MemoryView to;
    std::optional<int64_t> offset;
  };
  struct Output {
    size_t argument = 0;
    MemoryView from;
  };
  struct Copy {
    MemoryView from;  // it can be broadcast to the other's shape
    MemoryView to;
  };
  struct Fill {
    MemoryView to;
    int64_t bits = 0;
  };
  // The operation accepts these operands and attributes.
  struct Compute {
    ir::OperationId operation = 0;
    std::vector<std::variant<MemoryView, Number>> inputs;
    std::vector<MemoryView> outputs;
    ir::Attributes attributes;
  };
  struct Barrier {
    std::vector<int32_t> ranks;  // in rising order, with the step's own
  };
  struct WriteWord {
    int64_t address = 0;
    int32_t bytes = 4;
    int64_t value = 0;  // sign-extended from `bytes`
  };
  struct WaitWord {
    int64_t address = 0;
    int32_t bytes = 4;
    int64_t value = 0;  // likewise
    ir::Comparison comparison = ir::Comparison::kEqual;
  };
  struct Handshake {
    std::vector<int64_t> put;
    std::vector<int64_t> take;
  };
  struct Join {};

  struct Frame {
    std::string file;
    int32_t line = 0;
  };
  using Action =
      std::variant<Launch, Input, Output, Copy, Fill, Compute, Barrier, WriteWord, WaitWord, Handshake, Join>;

  Action action;
  int32_t stream = 0;
  std::vector<int32_t> after;  // earlier steps
  std::vector<Frame> where;    // innermost first
};

struct Manifest;

// One rank's steps in one launch. All else in the manifest must have been read.
std::vector<HostStep> parse_host_steps(const frontend::Json& list, const Manifest& manifest, int32_t rank);

// These refuse what no memory could hold.
int64_t parse_address(const frontend::Json& json);
ir::TensorType parse_tensor_type(const frontend::Json& owner);  // from its keys `type` and `shape`

}  // namespace flowverify::triton
