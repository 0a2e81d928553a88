#include "frontend/pypto/read/late_fields.h"

#include "base/limits.h"
#include "frontend/json_value.h"

namespace flowverify::pypto {
namespace {

// Far beyond any memory, yet sums and products of a few such numbers cannot overflow.
constexpr int64_t kFarthestByte = int64_t{1} << 56;

ByteRange parse_byte_range(const Json& json) {
  const std::vector<Json> ends = json.items();
  if (ends.size() != 2) json.refuse("expected a first byte and an end");
  return {ends[0].integer(-kFarthestByte, kFarthestByte), ends[1].integer(-kFarthestByte, kFarthestByte)};
}

SyncEnd parse_sync_end(const Json& queue, std::string_view kind, std::string_view core,
                       std::string_view pipe) {
  constexpr int64_t kCubeKind = 1;
  return {queue[kind].integer() == kCubeKind, queue[core].integer(), queue[pipe].integer()};
}

}  // namespace

Residence parse_residence(const Json& tensor) {
  Residence result;
  if (const auto buffer = tensor.find("mem_id")) result.buffer = buffer->integer();
  if (const auto range = tensor.find("mem_range")) result.bytes = parse_byte_range(*range);
  if (const auto storage = tensor.find("storage")) {
    const int64_t start = (*storage)["start"].integer(-kFarthestByte, kFarthestByte);
    result.workspace = {start, start + (*storage)["length"].integer(0, kFarthestByte)};
  }
  const Json offset = tensor["offset"];
  for (const Json& item : offset.items()) {
    if (result.offset.size() == limits::kDimensions) offset.refuse("it has too many dimensions");
    result.offset.push_back(item.integer(-kFarthestByte, kFarthestByte));
  }
  return result;
}

Issue parse_issue(const Json& operation) {
  Issue result;
  if (const auto core = operation.find("mixSubgraphCore"))
    result.on_second_vector_core = core->text() == "AIV1";
  if (const auto queue = operation.find("sync_queue")) {
    result.setter = parse_sync_end(*queue, "core_type", "set_aiv_core", "pipe_id");
    result.waiter = parse_sync_end(*queue, "tri_core_type", "wait_aiv_core", "trig_pipe");
    result.event = (*queue)["event_id"].integer();
  }
  const auto attributes = operation.find("op_attr");
  if (!attributes) return result;
  for (const Json& attribute : attributes->members()) {
    const std::string_view name = attribute.key();
    if (name == "last_use") result.last_use = attribute.integers();
    if (name == "SUB_BLOCK_IDX") result.target_vector_core = attribute.integer();
    result.names_its_target |= name == "INPLACE_IDX";
    result.demands_in_place |= name == "INPLACE_INFO";
    result.bans_in_place |= name == "exclude_buffer_reuse";
  }
  return result;
}

}  // namespace flowverify::pypto
