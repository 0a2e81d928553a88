// Atomics on counters, and the memory fence.

#include <array>

#include "frontend/fv/lower/scalars.h"
#include "frontend/fv/lower/sync_arguments.h"

namespace flowverify::fv {
namespace {

// Reads `c @ peer`, or `c` alone for this rank's own counter.
void read_atomic_address(Call& call, ir::Atomic& atomic) {
  Emitter& emitter = call.emitter;
  const Node& place = call.need("counter");
  const bool has_peer = place.kind == Node::Kind::kAt;
  const Node& name = has_peer ? place.parts[0] : place;
  const Box counters = box_of_kind(call, name, ir::Buffer::Kind::kCounters);
  const std::optional<ir::Region> counter = single_counter(emitter, counters);
  if (!counter) {
    fail(name.at, "{} acts on one counter, but this is a slice of '{}'; give it an index for each dimension",
         call.node.text, emitter.buffer_of(counters).name);
  }
  if (has_peer && place.parts[1].is_name("all"))
    fail(place.parts[1].at, "{} goes to one rank; loop over the peers", call.node.text);
  atomic.counter = *counter;
  atomic.peer = has_peer
                    ? call.lowering.integer(place.parts[1])
                    : group_member(emitter, emitter.buffer_of(counters).group, "rank").as<Scalar>()->expr;
}

template <ir::Atomic::Kind kKind>
Value lower_atomic(Call& call) {
  using enum ir::Atomic::Kind;
  Lowering& lowering = call.lowering;
  lowering.require_sequential(fmt::format("'{}'", call.node.text));
  const bool gives_value = kKind != kStore && !lowering.is_discarded(call.node);
  ir::Atomic atomic{.kind = kKind};
  read_atomic_address(call, atomic);
  if (kKind == kCompareExchange) atomic.expected = lowering.integer(call.need("expected"));
  if (kKind != kLoad)
    atomic.value = lowering.integer(call.need(kKind == kCompareExchange ? "desired" : "value"));
  atomic.ordering = LastWords(call).ordering(kKind != kStore, kKind != kLoad);
  if (gives_value) return emit_with_result(call.emitter, std::move(atomic));
  call.emitter.emit(std::move(atomic));
  return {};
}

Value lower_memory_fence(Call& call) {
  call.lowering.require_sequential("'memory_fence'");
  const LastWords words(call);
  if (words.has("relaxed") || words.has("acquire") || words.has("release"))
    refuse("a memory_fence always acquires and releases; only its scope can be chosen, with 'device'");
  call.emitter.emit(ir::MemoryFence{words.ordering(true, true).system});
  return {};
}

template <ir::Atomic::Kind kKind>
constexpr BuiltIn kAtomicRow{ir::atomic_name(kKind), lower_atomic<kKind>};

constexpr auto kAtomicBuiltIns = std::to_array<BuiltIn>({
    kAtomicRow<ir::Atomic::Kind::kLoad>,
    kAtomicRow<ir::Atomic::Kind::kStore>,
    kAtomicRow<ir::Atomic::Kind::kFetchAdd>,
    kAtomicRow<ir::Atomic::Kind::kExchange>,
    kAtomicRow<ir::Atomic::Kind::kCompareExchange>,
    {"memory_fence", lower_memory_fence},
});

}  // namespace

std::span<const BuiltIn> atomic_built_ins() { return kAtomicBuiltIns; }

}  // namespace flowverify::fv
