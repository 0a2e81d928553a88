#pragma once

// The table of operations on tensors. The language, the importer, the interpreter and the manual all read it.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/indexing.h"
#include "tensor/view.h"

namespace flowverify::ir {

// A size that only a run can tell. `infer` lets it match any size.
inline constexpr int64_t kUnknownSize = -1;

struct TensorType {
  DType type = DType::kF32;
  Dims shape;
};

// What the caller already knows of an output. `infer` fills in the rest, and checks what was given.
struct OutputType {
  std::optional<DType> type;
  std::optional<Dims> shape;
};

// One value for each of the operation's attributes, in the table's order. A list, which can only be the last
// attribute, takes all the values that remain.
using Attributes = std::vector<double>;

struct AttributeInfo {
  enum class Kind : uint8_t { kInt, kFloat, kBool, kChoice, kIntList };
  std::string_view name;
  Kind kind = Kind::kInt;
  std::optional<double> preset;           // without one, it must be given
  std::vector<std::string_view> choices;  // of a kChoice, whose value is a position here
};

// The preset of an `axis` that may be left out, which then means all the elements in row-major order.
inline constexpr int kNoAxis = INT32_MIN;

struct InputInfo {
  // What a bare number in this place stands for.
  enum class Role : uint8_t {
    kValue,  // all of an operation's values have one element type
    kIndex,  // any integer type
    kCondition,
    kOther,  // of any type, whatever the values are
  };
  std::string_view name;
  Role role = Role::kValue;
};

// Operands or attributes that do not fit an operation. The message gives the offending values.
class OperandError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Operands {
  std::span<const View> inputs;
  std::span<const View> outputs;
  const Attributes& attributes;
};

// An index that lay outside its tensor. The kernel skipped or clipped that element and did the rest.
using kernels::BadIndex;

// The elements of a tensor from `offset` on, `shape` of them along each axis.
struct Part {
  Dims offset;
  Dims shape;
};

// What an operation does to those elements of its first input that its indices name.
enum class IndexedUse : uint8_t {
  kRead,
  // The updates give the first input with those elements changed. If the first output is the very same
  // elements as that input, they touch no others.
  kReplace,
  kCombine,    // reads each element, and writes it
  kAtomicAdd,  // adds to each element in one step, so that two such updates do not race
};

struct Indexing {
  IndexedUse (*use)(const Attributes&) = nullptr;
  // The named elements, as parts that do not overlap. An index that lies outside the tensor names none.
  std::vector<Part> (*parts)(const Operands&) = nullptr;
};

// An element of one input for which a device promises no result.
struct Undefined {
  size_t input = 0;
  Dims element;
  std::string cause;  // a clause that gives the offending values
};

// How the first output comes from the first input. Comparing two stages of a compiler needs this, since a
// compiler may add operations that compute nothing.
enum class Derivation : uint8_t {
  kComputed,
  kMoved,    // the same values, in the same order
  kAdapted,  // the same values in another type, in another order, or with padding
};

// Whether a device can do without the operation, by looking at the memory of its first input in another way.
enum class AsView : uint8_t {
  kNever,
  kSameOrder,     // the same bytes in the same order
  kPermutedAxes,  // the axes in the order of the attributes, or else reversed
};

enum class Commutes : uint8_t { kAdd, kMaximum, kMinimum };

struct Operation {
  std::string_view name;          // as .fv spells it
  std::string_view summary;       // for the manual
  std::vector<InputInfo> inputs;  // the last stands for all that follow it
  int min_inputs = 1;
  int max_inputs = 1;
  int outputs = 1;
  std::vector<AttributeInfo> attributes;

  // Throws OperandError. Whatever it accepts, `run` does without leaving its operands.
  void (*infer)(std::span<const TensorType> inputs, const Attributes&,
                std::span<OutputType> outputs) = nullptr;

  // Writes every element of the outputs. Views may be strided, empty or have no dimensions.
  std::optional<BadIndex> (*run)(const Operands&) = nullptr;

  // Says which results come from never-written data. `marks` has a bool tensor, true where the element is
  // such, shaped like each of the operands in `values`. It is called before `run`, and only if some input has
  // a mark.
  void (*spread)(const Operands& values, const Operands& marks) = nullptr;

  // Finds the first element whose result a device leaves undefined, although `run` gives it one. `marks` is
  // as for `spread` but only for the inputs, or else empty if none has a mark. Marked elements are left out.
  // It is called before `run`, and is null if every result is defined.
  std::optional<Undefined> (*find_undefined)(const Operands& values, std::span<const View> marks) = nullptr;

  // The inputs, a bit for each, that may be the very same view as the first output. No other overlap reaches
  // `run`.
  uint32_t may_alias = 0;

  // An operation reads all of each input and writes all of each output, unless it has this.
  std::optional<Indexing> indexing;

  // If this is set and the first output is the very same view as the first input, each element is updated in
  // one step. Updates of the same kind commute, so they do not race with each other.
  std::optional<Commutes> atomic;

  // Only a matrix product has this. The cost model charges for it, and runs the operation on the matrix unit.
  int64_t (*multiply_adds)(const Operands&) = nullptr;

  Derivation derivation = Derivation::kComputed;
  AsView as_view = AsView::kNever;

  InputInfo::Role role_of(size_t input) const { return inputs[std::min(input, inputs.size() - 1)].role; }
};

using OperationId = int32_t;

std::span<const Operation> operations();
const Operation& operation(OperationId id);
std::optional<OperationId> operation_named(std::string_view name);

// The presets, with the first of them replaced by `leading`.
Attributes attributes_of(const Operation& operation, std::span<const double> leading = {});

}  // namespace flowverify::ir
