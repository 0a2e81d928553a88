// The idioms in which a value that one actor sends decides what another does.

#include <algorithm>

#include "idioms.h"

namespace flowverify::judge {
namespace {

// Gives the value as the receiver can name it. Sometimes nothing makes the receiver wait for it.
Number send_value(Draft& draft, const Actor& from, const Actor& to, int value) {
  const int slot = draft.pick(kMailSlots);
  const bool async = !draft.dataflow() && draft.one_in(3);
  draft.emit(from, {.kind = Op::Kind::kMail, .peer = to.rank, .async = async, .index = slot, .value = value});
  if (async) draft.fence_or_quiet(from);
  if (!draft.one_in(8)) draft.handshake(from, to);
  if (slot == 0 && !draft.dataflow() && draft.one_in(2)) return variable(kFirstMailSlot);
  return variable(draft.emit(to, {.kind = Op::Kind::kLoad, .index = slot}));
}

}  // namespace

// The actor takes part in another idiom on the branch that it is meant to take, and strays on the other.
void branch_on_data(Draft& draft) {
  const Actor from = draft.anyone();
  const Actor to = draft.stranger_to(from);
  const int value = draft.pick(kMailValues);
  const bool matches = !draft.one_in(3);
  draft.note(Feature::kBranchOnData);
  Op branch{.kind = Op::Kind::kIf,
            .value = send_value(draft, from, to, value),
            .equals = matches ? value : (value + 1) % kMailValues};
  Actor taken = to;
  Actor not_taken = to;
  taken.block = matches ? &branch.body : &branch.otherwise;
  not_taken.block = matches ? &branch.otherwise : &branch.body;
  std::ranges::replace(draft.cast, to, taken);
  draft.one_of(std::array{push, push, barrier, share_local})(draft);
  std::ranges::replace(draft.cast, taken, to);
  stray(draft, not_taken);
  draft.emit(to, branch);
}

// One actor says how many items it wants, and the other sends them from a loop or from that many agents.
void count_from_data(Draft& draft) {
  const Actor asker = draft.anyone();
  const Actor sender = draft.stranger_to(asker);
  const int count = draft.pick(kMailValues);
  Region items = draft.region(kMailValues - 1);
  const Counter arrived = draft.counter_on(asker.rank);
  draft.note(Feature::kCountFromData);
  const Op repeat{.kind = !draft.dataflow() && draft.one_in(3) ? Op::Kind::kParallel : Op::Kind::kFor,
                  .value = send_value(draft, asker, sender, count),
                  .id = draft.new_id()};
  draft.emit_around(sender, repeat, [&](const Actor& inside) {
    draft.transfer(inside, Op::Kind::kPut, asker.rank, items.shifted(variable(repeat.id)), false);
    draft.add(inside, arrived, count);
  });
  draft.wait(asker, arrived);
  items.patch.columns = kMailValues - 1;
  draft.read(asker, items);
}

// One actor tells another where to send.
void peer_from_data(Draft& draft) {
  const Actor router = draft.anyone();
  const Actor sender = draft.stranger_to(router);
  const Actor receiver = draft.other_than(sender);
  const bool team = draft.within_team;
  const int position = draft.address(receiver.rank, team).constant;
  if (position >= kMailValues) return push(draft);
  const Region region = draft.region();
  const Counter arrived{receiver.rank, team, draft.counter_on(receiver.rank).index};
  draft.note(Feature::kPeerFromData);
  const int peers = static_cast<int>(peers_of(draft.result.protocol, sender.rank, team).size());
  const Number peer = modulo(send_value(draft, router, sender, position).variable, peers);
  const bool async = !draft.dataflow() && draft.one_in(2);
  draft.emit(sender,
             {.kind = Op::Kind::kPut, .team = team, .peer = peer, .patch = region.patch, .async = async});
  if (async) draft.fence_or_quiet(sender);
  draft.add(sender, arrived);
  sender.block->back().peer = peer;
  draft.wait(receiver, arrived);
  draft.read(receiver, {region.patch, team});
}

}  // namespace flowverify::judge
