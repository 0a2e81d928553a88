#include "frontend/pypto/chip/sync_steps.h"

#include <string_view>

namespace flowverify::pypto::chip {
namespace {

Pipe pipe_at(const SyncEnd& end) {
  const Core vector = end.vector_core == 1 ? Core::kVector1 : Core::kVector0;
  return {end.on_cube ? Core::kCube : vector, static_cast<PipeKind>(end.pipe)};
}

Flag flag_between(Flag::Kind kind, Core own, Core other, bool sets, int64_t id) {
  return {kind, {sets ? own : other}, {sets ? other : own}, id};
}

// The device code names no core. The cube core tells its two partners apart by the id.
Flag cross_core_flag(Core own, bool sets, int64_t id) {
  const Flag with_second = flag_between(Flag::Kind::kCrossCore, own, Core::kVector1, sets, id);
  if (own == Core::kCube && exists(with_second)) return with_second;
  return flag_between(Flag::Kind::kCrossCore, own, own == Core::kCube ? Core::kVector0 : Core::kCube, sets,
                      id);
}

// The cube core meets both vector cores, and each of those meets only the cube core.
std::vector<Flag> meeting_flags(Core own, bool sets, int64_t id) {
  const auto with = [&](Core other) { return flag_between(Flag::Kind::kMeeting, own, other, sets, id); };
  if (own == Core::kCube) return {with(Core::kVector0), with(Core::kVector1)};
  return {with(Core::kCube)};
}

}  // namespace

std::optional<Step> sync_step(const Function& function, const Operation& operation,
                              std::optional<Core> core) {
  const std::string_view opcode = operation.opcode;
  const Issue& issue = operation.issue;
  Pipe setter = pipe_at(issue.setter);
  Pipe waiter = pipe_at(issue.waiter);
  // A barrier for all pipes calls every core a vector core, and names none for the cube core.
  if (opcode == "BAR.ALL")
    setter = {issue.setter.vector_core < 0 ? Core::kCube : setter.core, PipeKind::kAll};
  if (core) setter.core = waiter.core = *core;

  const auto step = [&](Step::Kind kind, Pipe pipe, std::vector<Flag> flags) {
    return Step{.kind = kind,
                .function = &function,
                .operation = &operation,
                .start = pipe,
                .end = pipe,
                .flags = std::move(flags)};
  };
  using enum Step::Kind;
  const Flag plain{Flag::Kind::kPlain, setter, waiter, issue.event};
  if (opcode == "SYNC_SRC") return step(kSet, setter, {plain});
  if (opcode == "SYNC_DST") return step(kWait, waiter, {plain});
  if (opcode == "CV_SYNC_SRC") return step(kSet, setter, {cross_core_flag(setter.core, true, issue.event)});
  if (opcode == "CV_SYNC_DST") return step(kWait, waiter, {cross_core_flag(waiter.core, false, issue.event)});
  if (opcode == "FFTS_CROSS_CORE_SYNC")
    return step(kSet, setter, meeting_flags(setter.core, true, issue.event));
  if (opcode == "WAIT_FLAG_DEV") return step(kWait, setter, meeting_flags(setter.core, false, issue.event));
  if (opcode.starts_with("BAR.")) return step(kBarrier, setter, {});
  return std::nullopt;
}

}  // namespace flowverify::pypto::chip
