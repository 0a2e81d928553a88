#pragma once

// Every key of PyPTO's dump that this program accounts for. A key that is not listed here may be present,
// but a pass that adds or changes one makes its stage unchecked. docs/fields.md shows this table.

#include <cstdint>
#include <span>
#include <string_view>

namespace flowverify::pypto {

// The kinds of JSON object in a stage file.
enum class Holder : uint8_t {
  kFunction,
  kRawTensor,
  kTensor,
  kMemoryType,  // a tensor's `mem_type`
  kStorage,     // a tensor's `storage`
  kOperation,
  kSyncQueue,  // an operation's `sync_queue`
  kAttribute,  // an operation's `op_attr`, apart from the keys that the row of its opcode lists
};

std::string_view name_of(Holder holder);

struct FieldGroup {
  enum class Use : uint8_t {
    kChecked,  // a wrong value fails the stage
    kHint,     // no value can change a result
  };
  Holder holder = Holder::kFunction;
  Use use = Use::kChecked;
  std::string_view keys;    // with a space between them
  std::string_view reason;  // for the manual: what checks them, or why they cannot matter
};

std::span<const FieldGroup> field_groups();

// Null for a key that is not listed.
const FieldGroup* find_field(Holder holder, std::string_view key);

}  // namespace flowverify::pypto
