#include "in_memory.h"

#include <algorithm>

#include "frontend/triton/lower/words.h"

namespace flowverify::word_judge {
namespace {

constexpr int64_t kWordBytes = 4;
constexpr int64_t kRankStride = int64_t{1} << 40;
constexpr int64_t kBufferStride = int64_t{1} << 32;

struct HasNoWordForm {};

class Mover {
 public:
  Mover(ir::Program program, uint8_t first_byte)
      : first_byte_(first_byte), shift_(first_byte * int64_t{0x01010101}) {
    emit_.builder = ir::Builder(std::move(program));
    ir::Program& own = emit_.builder.program;
    own.provenance.origins.resize(own.statements.size());
    for (int32_t rank = 0; rank < own.ranks; ++rank) {
      for (ir::BufferId id = 0; id < std::ssize(own.buffers); ++id) {
        if (own.buffers[id].kind == ir::Buffer::Kind::kCounters)
          own.address_space.allocations.push_back({rank * kRankStride + (id + 1) * kBufferStride, id, rank});
      }
    }
  }

  ir::Program move() {
    ir::Program& own = emit_.builder.program;
    const std::vector<ir::Statement> statements = own.statements;  // which grow
    for (size_t id = 0; id < statements.size(); ++id) {
      emit_.where = statements[id].where;
      const ir::Action& old = statements[id].action;
      ir::Block block =
          emit_.builder.collect([&] { std::visit([&](const auto& action) { replace(action); }, old); });
      if (!block.empty())
        own.statements[id].action = ir::If{.condition = emit_.constant(1), .then = std::move(block)};
    }
    for (const ir::Allocation& allocation : own.address_space.allocations) {
      own.buffers[allocation.buffer] = {own.buffers[allocation.buffer].name, ir::Buffer::Kind::kWindow,
                                        DType::kU8};
      own.buffers[allocation.buffer].element_bytes = kWordBytes;
    }
    return std::move(own);
  }

 private:
  ir::ExprId plus(ir::ExprId a, int64_t b) {
    return a == ir::kNone ? a : emit_.binary(ir::ExprKind::kAdd, a, emit_.constant(b));
  }
  ir::ExprId times(ir::ExprId a, int64_t b) { return emit_.binary(ir::ExprKind::kMul, a, emit_.constant(b)); }
  bool is_counters(ir::BufferId id) const {
    return emit_.builder.program.buffers[id].kind == ir::Buffer::Kind::kCounters;
  }
  ir::ExprId own_rank() { return emit_.exprs().make({.kind = ir::ExprKind::kRank}); }

  ir::Word word_at(const ir::Region& counter, ir::ExprId peer) {
    if (counter.axes.size() != 1 || peer == ir::kNone ||
        (counter.axes[0].extent != ir::kNone && emit_.exprs().constant_value(counter.axes[0].extent) != 1))
      throw HasNoWordForm{};
    const ir::ExprId offset =
        plus(times(counter.axes[0].offset, kWordBytes), (counter.buffer + 1) * kBufferStride);
    return {.address = emit_.binary(ir::ExprKind::kAdd, times(peer, kRankStride), offset),
            .bytes = kWordBytes};
  }

  void keep_result(ir::ScalarId result, ir::ExprId seen) {
    if (result != ir::kNone) emit_.append(ir::Assign{result, plus(seen, -shift_)});
  }

  template <class Other>
  void replace(const Other& /*action*/) {}

  void replace(const ir::Declare& declare) {
    if (is_counters(declare.buffer))
      emit_.append(
          ir::Declare{declare.buffer, std::vector{times(declare.shape->front(), kWordBytes)}, first_byte_});
  }

  void replace(const ir::Clear& clear) {
    if (is_counters(clear.region.buffer)) throw HasNoWordForm{};
  }

  void replace(const ir::Atomic& atomic) {
    const ir::Atomic moved{
        .kind = atomic.kind,
        .value = plus(atomic.value, atomic.kind == ir::Atomic::Kind::kFetchAdd ? 0 : shift_),
        .expected = plus(atomic.expected, shift_),
        .ordering = atomic.ordering,
        .word = word_at(atomic.counter, atomic.peer)};
    keep_result(atomic.result, triton::read_word(emit_, moved));
  }

  void replace(const ir::Signal& signal) {
    // As in NVSHMEM, even a relaxed signal on a word announces the puts that a fence holds it behind.
    const auto is_fence = [](const ir::Statement& other) {
      return std::holds_alternative<ir::Fence>(other.action);
    };
    if (signal.queue != ir::kNone ||
        (!signal.ordering.releases && std::ranges::any_of(emit_.builder.program.statements, is_fence)))
      throw HasNoWordForm{};
    ir::Word word = word_at(signal.counters, signal.peer);
    word.timing = ir::Word::Timing::kLater;
    emit_.append(ir::Atomic{.kind = signal.set ? ir::Atomic::Kind::kStore : ir::Atomic::Kind::kFetchAdd,
                            .value = plus(signal.value, signal.set ? shift_ : 0),
                            .ordering = signal.ordering,
                            .word = word});
  }

  void replace(const ir::Wait& wait) {
    if (wait.reset || wait.take || wait.any) throw HasNoWordForm{};
    const auto is_over = [&](ir::ExprId seen) {
      return triton::compared(emit_, seen, wait.comparison, plus(wait.value, shift_));
    };
    keep_result(wait.result,
                triton::spin(emit_, {.ordering = wait.ordering, .word = word_at(wait.counters, own_rank())},
                             is_over));
  }

  triton::Emitter emit_;
  uint8_t first_byte_;
  int64_t shift_;
};

}  // namespace

std::optional<ir::Program> with_words_for_counters(ir::Program program, uint8_t first_byte) {
  try {
    return Mover(std::move(program), first_byte).move();
  } catch (const HasNoWordForm&) {
    return std::nullopt;
  }
}

}  // namespace flowverify::word_judge
