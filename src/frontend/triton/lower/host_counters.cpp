#include "frontend/triton/lower/host_counters.h"

#include <algorithm>

namespace flowverify::triton {

ir::BufferId HostCounters::buffer_with(const std::string& name, int64_t count) {
  Row& row = rows_[name];
  if (row.buffer == ir::kNone)
    row.buffer =
        emit_.builder.new_buffer({.name = name, .kind = ir::Buffer::Kind::kCounters, .type = DType::kI64});
  row.count = std::max(row.count, count);
  return row.buffer;
}

ir::Region HostCounters::at(const std::string& name, ir::ExprId index, int64_t count) {
  return {buffer_with(name, count), {{.offset = index}}};
}

ir::Region HostCounters::first(const std::string& name, int64_t count) {
  return {buffer_with(name, count), {{.offset = emit_.constant(0), .extent = emit_.constant(count)}}};
}

ir::Region HostCounters::next(const std::string& name, int32_t rank) {
  const int64_t index = rows_[name].given[rank]++;
  return at(name, emit_.constant(index), index + 1);
}

void HostCounters::declare() const {
  for (const auto& [name, row] : rows_)
    emit_.append(ir::Declare{row.buffer, std::vector{emit_.constant(row.count)}, ir::kZeroFill});
}

}  // namespace flowverify::triton
