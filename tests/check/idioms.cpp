// The idioms that need neither agents nor received values, though they use agents if the cast has any.

#include "idioms.h"

#include <algorithm>

namespace flowverify::judge {
namespace {

// A transfer that has landed, or is fenced, before the actor's next signal to that peer.
void complete_transfer(Draft& draft, const Actor& actor, Op::Kind kind, int peer, const Region& region) {
  const bool async = !draft.dataflow() && draft.one_in(2);
  Memory local = Memory::kFresh;
  if (draft.one_in(3)) local = draft.one_in(3) ? Memory::kWindow : draft.local_tensor(actor);
  draft.transfer(actor, kind, peer, region, async, local);
  if (async && kind == Op::Kind::kGet) draft.emit(actor, {.kind = Op::Kind::kQuiet});
  if (async && kind != Op::Kind::kGet) draft.fence_or_quiet(actor);
}

void notify(Draft& draft) {
  const Actor from = draft.anyone();
  draft.handshake(from, draft.one_in(8) ? from : draft.other_than(from));
}

void pull(Draft& draft) {
  const Actor owner = draft.anyone();
  const Actor reader = draft.other_than(owner);
  const Region region = draft.region();
  draft.write(owner, region);
  draft.handshake(owner, reader);
  complete_transfer(draft, reader, Op::Kind::kGet, owner.rank, region);
  if (draft.one_in(2)) draft.handshake(reader, owner);
}

// Several senders on one counter. The wait may ask for fewer than all.
void gather(Draft& draft) {
  const Actor to = draft.anyone();
  const Counter counter = draft.counter_on(to.rank);
  const bool flag = draft.one_in(5);
  const int raised = draft.levels[counter] + 1;
  const Region region = draft.region();
  for (const Actor& from : draft.cast) {
    if (draft.one_in(4)) continue;
    if (!draft.one_in(3)) complete_transfer(draft, from, Op::Kind::kPutAdd, to.rank, region);
    if (flag) draft.levels[counter] = raised - 1;
    draft.signal(from, counter, flag);
  }
  if (draft.one_in(4)) {
    draft.wait_at_least(to, counter, draft.levels[counter] - 1);
  } else {
    draft.wait(to, counter);
  }
  if (!draft.one_in(4)) draft.read(to, region);
  if (draft.one_in(3)) draft.handshake(to, draft.other_than(to));
}

// Rounds on one counter that only grows, with or without replies.
void stream(Draft& draft) {
  const Actor from = draft.anyone();
  const Actor to = draft.other_than(from);
  const Counter counter = draft.counter_on(to.rank);
  const bool set = draft.one_in(4);
  const bool replies = draft.one_in(3);
  const int rounds = 2 + draft.pick(2);
  const Region slots = draft.region(rounds);
  for (int round = 0; round < rounds; ++round) {
    const Region slot = slots.shifted(replies ? 0 : round);
    complete_transfer(draft, from, Op::Kind::kPut, to.rank, slot);
    draft.signal(from, counter, set);
    draft.wait(to, counter, replies);
    draft.read(to, slot);
    if (replies) draft.handshake(to, from);
  }
}

// A barrier made by hand, on a counter that later ones may use again.
void exchange(Draft& draft) {
  const int ranks = static_cast<int>(draft.cast.size());
  if (draft.has_agents() || ranks == kMostRanks) return gather(draft);  // too many orders of the signals
  const int index = draft.one_in(3) ? draft.pick(kCounters) : 0;
  for (const Actor& actor : draft.cast) {
    if (draft.one_in(3)) {
      const Op::Kind kind = draft.one_in(2) ? Op::Kind::kPut : Op::Kind::kGet;
      const int peer = draft.other_than(actor).rank;
      draft.transfer(actor, kind, peer, draft.region(), false);
    }
    const Counter counter{actor.rank, draft.within_team, index};
    draft.emit(
        actor,
        {.kind = Op::Kind::kAdd, .team = counter.team, .peer = kEveryRank, .index = index, .value = 1});
    draft.levels[counter] += ranks;
    draft.wait(actor, counter, draft.one_in(3));
    draft.repeats += ranks - 1;
  }
}

void put_before_barrier(Draft& draft) {
  const Actor from = draft.anyone();
  const Actor to = draft.other_than(from);
  const Region region = draft.region();
  draft.transfer(from, Op::Kind::kPut, to.rank, region, draft.one_in(2));
  barrier(draft);
  draft.read(to, region);
}

void recycle(Draft& draft) {
  const Actor actor = draft.anyone();
  if (draft.one_in(2)) barrier(draft);
  draft.clear(actor, draft.counter_on(actor.rank));
  draft.handshake(actor, draft.other_than(actor));
}

void fetch_into_output(Draft& draft) {
  const Actor actor = draft.anyone();
  const int peer = draft.other_than(actor).rank;
  draft.note(Feature::kGetIntoOutput);
  draft.transfer(actor, Op::Kind::kGet, peer, draft.region(), true, Memory::kOutput);
  const Actor finisher = draft.colleague_of(actor);
  if (finisher != actor) draft.handshake(actor, finisher);
  if (!draft.one_in(4)) draft.emit(finisher, {.kind = draft.one_in(6) ? Op::Kind::kFence : Op::Kind::kQuiet});
}

// A launch ends with a put or a credit in flight, and the next one uses what it lands on.
void carry_over(Draft& draft) {
  if (draft.size() > 3) return pull(draft);  // most other idioms are faulty when they are launched twice
  const Actor from = draft.anyone();
  const Actor to = draft.stranger_to(from);
  draft.note(Feature::kInFlightAcrossLaunches);
  draft.result.protocol.launches = 2;
  draft.repeats += 8;
  const bool credit = draft.dataflow() || draft.one_in(2);
  const Counter credits = draft.counter_on(to.rank);
  const Region region = draft.region();
  if (!draft.one_in(4)) draft.fence_or_quiet(from);
  draft.handshake(from, to);
  if (credit) draft.clear(to, credits);
  if (!credit) draft.read(to, region);
  draft.handshake(to, from);
  if (credit) return draft.add(from, credits);
  const Memory source = draft.local_tensor(from);
  draft.write(from, region, source);
  draft.transfer(from, Op::Kind::kPut, to.rank, region, true, source);
}

void stray_of_anyone(Draft& draft) { stray(draft, draft.anyone()); }

void within_one_team(Draft& draft) {
  const std::vector<int> team = draft.one_of(draft.result.protocol.teams);
  const std::vector<Actor> cast = draft.cast;
  std::erase_if(draft.cast, [&](const Actor& actor) { return std::ranges::count(team, actor.rank) == 0; });
  draft.within_team = true;
  add_idiom(draft);
  draft.within_team = false;
  draft.cast = cast;
}

}  // namespace

void push(Draft& draft) {
  const Actor from = draft.anyone();
  const Actor to = draft.other_than(from);
  const Region region = draft.region();
  complete_transfer(draft, from, draft.one_in(4) ? Op::Kind::kPutAdd : Op::Kind::kPut, to.rank, region);
  const Actor via = draft.one_in(4) ? draft.other_than(from) : to;
  draft.handshake(from, via);
  if (via != to) draft.handshake(via, to);
  if (draft.one_in(4)) {
    draft.write(to, region);
  } else {
    draft.read(to, region);
  }
  if (draft.one_in(2)) draft.handshake(to, from);
}

// A few uses of one part of a local tensor, by the agents of one rank in turn.
void share_local(Draft& draft) {
  Actor actor = draft.anyone();
  const Region region = draft.region();
  const Memory memory = draft.local_tensor(actor);
  if (draft.dataflow()) draft.note(Feature::kLocalsInDataflow);
  for (int left = 2 + draft.pick(3); left > 0; --left) {
    const int use = draft.pick(6);
    if (use < 2) {
      draft.write(actor, region, memory);
    } else if (use < 4) {
      draft.read(actor, region, memory);
    } else {
      const int peer = draft.stranger_to(actor).rank;
      draft.transfer(actor, use == 4 ? Op::Kind::kPut : Op::Kind::kGet, peer, region, false, memory);
    }
    const Actor next = draft.colleague_of(actor);
    if (next == actor || left == 1) continue;
    draft.note(Feature::kLocalsOfAgents);
    if (!draft.one_in(6)) draft.handshake(actor, next);
    actor = next;
  }
}

void barrier(Draft& draft) {
  if (draft.has_agents()) return notify(draft);
  for (const Actor& actor : draft.cast)
    draft.emit(actor, {.kind = Op::Kind::kBarrier, .team = draft.within_team});
}

void stray(Draft& draft, const Actor& actor) {
  const auto kind = static_cast<Op::Kind>(draft.pick(static_cast<size_t>(Op::Kind::kBarrier)));
  if (kind == Op::Kind::kFence || kind == Op::Kind::kQuiet) return draft.fence_or_quiet(actor);
  const int peer = draft.anyone().rank;
  const Region region{draft.any_patch(), draft.within_team};
  if (is_put(kind) || kind == Op::Kind::kGet)
    return draft.transfer(actor, kind, peer, region, draft.one_in(2));
  const Memory memory = draft.one_in(2) ? Memory::kWindow : draft.local_tensor(actor);
  if (kind == Op::Kind::kCompute) return draft.read(actor, region, memory);
  if (kind == Op::Kind::kClear) return draft.write(actor, region, memory);
  draft.emit(actor, {.kind = kind,
                     .team = region.team,
                     .peer = draft.address(peer, region.team),
                     .index = draft.pick(kCounters),
                     .value = draft.pick(3)});
}

void add_idiom(Draft& draft) {
  using Idiom = void (*)(Draft&);
  constexpr std::array<Idiom, 16> kAnyOrder{push,           push,
                                            pull,           gather,
                                            notify,         stream,
                                            exchange,       barrier,
                                            recycle,        stray_of_anyone,
                                            share_local,    put_before_barrier,
                                            branch_on_data, count_from_data,
                                            peer_from_data, carry_over};
  constexpr std::array<Idiom, 9> kSequential{split_into_agents, split_into_agents,  split_into_agents,
                                             split_into_agents, last_block_signals, last_block_signals,
                                             ring_queue,        rotate_tiles,       fetch_into_output};
  if (!draft.result.protocol.teams.empty() && !draft.within_team && !draft.one_in(3))
    return within_one_team(draft);
  if (draft.size() == 0 && draft.one_in(25)) return carry_over(draft);
  if (draft.dataflow() && draft.one_in(6)) return share_local(draft);
  if (!draft.dataflow() && draft.one_in(draft.has_agents() ? 8 : 2)) return draft.one_of(kSequential)(draft);
  draft.one_of(kAnyOrder)(draft);
}

}  // namespace flowverify::judge
