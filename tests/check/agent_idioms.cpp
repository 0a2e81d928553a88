// The idioms in which the agents of one rank work together.

#include <algorithm>

#include "idioms.h"

namespace flowverify::judge {
namespace {

using Fill = std::function<void(const Actor&)>;

// `fill` is also given the id of the op's index.
void emit_counted(Draft& draft, const Actor& actor, Op::Kind kind, int count,
                  const std::function<void(const Actor&, int)>& fill) {
  const int id = draft.new_id();
  const int size_before = draft.size();
  draft.emit_around(actor, {.kind = kind, .value = count, .id = id},
                    [&](const Actor& inside) { fill(inside, id); });
  draft.repeats += (count - 1) * (draft.size() - size_before) / 2;
}

void only_in_agent(Draft& draft, const Actor& actor, int agent, const Fill& fill) {
  draft.emit_around(
      actor,
      {.kind = Op::Kind::kIf, .value = variable(actor.parallel), .equals = agent, .id = draft.new_id()},
      fill);
}

// Agents that each run code of their own, which `fill` writes.
void emit_distinct_agents(Draft& draft, const Actor& parent, int count,
                          const std::function<void(const std::vector<Actor>&)>& fill) {
  draft.emit_around(parent, {.kind = Op::Kind::kParallel, .value = count, .id = draft.new_id()},
                    [&](const Actor& each) {
                      std::vector<Block> blocks(count);
                      std::vector<Actor> agents(count, each);
                      for (int agent = 0; agent < count; ++agent) agents[agent].block = &blocks[agent];
                      fill(agents);
                      *each.block = blocks.back();
                      for (int agent = count - 2; agent >= 0; --agent) {
                        *each.block = {{.kind = Op::Kind::kIf,
                                        .value = variable(each.parallel),
                                        .equals = agent,
                                        .body = blocks[agent],
                                        .otherwise = *each.block}};
                      }
                    });
}

// An actor of the rank that has the most.
Actor one_of_many(Draft& draft) {
  const auto colleagues = [&](const Actor& actor) {
    return std::ranges::count(draft.cast, actor.rank, &Actor::rank);
  };
  return draft.colleague_of(*std::ranges::max_element(draft.cast, {}, colleagues));
}

void wait_for_all(Draft& draft, const Actor& actor, const Counter& counter) {
  draft.wait_at_least(actor, counter, draft.levels[counter]);
}

void announce(Draft& draft, const Actor& from, const Counter& arrived) {
  draft.note(Feature::kCoveredByAnotherAgent);
  draft.fence_or_quiet(from);
  draft.add(from, arrived);
}

}  // namespace

// Replaces one of the cast by the agents that it starts, for the length of an idiom or two.
void split_into_agents(Draft& draft) {
  const Actor parent = draft.anyone();
  emit_distinct_agents(draft, parent, draft.one_in(3) ? 3 : 2, [&](const std::vector<Actor>& agents) {
    const std::vector<Actor> cast = draft.cast;
    std::erase(draft.cast, parent);
    draft.cast.insert(draft.cast.end(), agents.begin(), agents.end());
    if (draft.cast.size() < 6 && draft.one_in(3)) {
      split_into_agents(draft);
    } else {
      draft.one_of(std::array{delegate, delegate, relay, relay, scramble, scramble, scramble,
                              cover_signal_to_all, share_local, share_local, push, add_idiom})(draft);
    }
    if (draft.size() < 12 && draft.one_in(3)) add_idiom(draft);
    draft.cast = cast;
  });
}

// One agent starts a transfer, the next covers it, and a third relies on that. They need not differ.
void delegate(Draft& draft) {
  Actor actor = one_of_many(draft);
  const auto pass_on = [&] {
    const Actor next = draft.colleague_of(actor);
    if (next == actor) return;
    draft.note(Feature::kCoveredByAnotherAgent);
    draft.handshake(actor, next);
    actor = next;
  };
  const Actor peer = draft.one_in(6) ? draft.colleague_of(actor) : draft.stranger_to(actor);
  const Region region = draft.region();
  const Memory local = draft.local_tensor(actor);
  const Op::Kind kind = draft.one_in(4) ? Op::Kind::kGet : Op::Kind::kPut;
  draft.transfer(actor, kind, peer.rank, region, true, local);
  pass_on();
  draft.fence_or_quiet(actor);
  pass_on();
  if (kind == Op::Kind::kGet || draft.one_in(6)) return draft.write(actor, region, local);
  if (draft.one_in(4)) return draft.transfer(actor, Op::Kind::kPut, peer.rank, region, draft.one_in(2));
  draft.handshake(actor, peer);
  draft.read(peer, region);
}

// Puts, then a fence or quiet, then a signal, where several agents may do each stage. The next stage waits
// for all of them or for any one, so a put can be covered for sure without any one fence being sure to cover
// it.
void relay(Draft& draft) {
  const Actor first = one_of_many(draft);
  const Actor receiver = draft.stranger_to(first);
  const Region region = draft.region();
  std::vector<Actor> colleagues = draft.cast;
  std::erase_if(colleagues, [&](const Actor& actor) { return actor.rank != first.rank; });
  const auto stage = [&](const Fill& work) {
    const int start = draft.pick(colleagues.size());
    const int workers = 1 + draft.pick(2);
    for (int i = 0; i < workers; ++i) work(colleagues[(start + i) % colleagues.size()]);
  };
  const auto wait_for_stage = [&](const Actor& actor, const Counter& counter) {
    draft.wait_at_least(actor, counter, draft.one_in(2) ? 1 : draft.levels[counter]);
  };
  const Counter issued = draft.counter_on(first.rank);
  const Counter covered = draft.counter_on(first.rank);
  const Counter arrived = draft.counter_on(receiver.rank);
  draft.note(Feature::kCoveredByAnotherAgent);
  stage([&](const Actor& actor) {
    draft.transfer(actor, Op::Kind::kPutAdd, receiver.rank, region, true);
    draft.add(actor, issued);
  });
  stage([&](const Actor& actor) {
    wait_for_stage(actor, issued);
    draft.fence_or_quiet(actor);
    draft.add(actor, covered);
  });
  const Actor last = draft.one_of(colleagues);
  wait_for_stage(last, covered);
  draft.add(last, arrived);
  wait_for_all(draft, receiver, arrived);
  draft.read(receiver, region);
}

// Transfers, fences, quiets and hand-offs among the agents of one rank, with no plan behind them. All are
// about one region, so that whatever order they happen to give shows in the set of races.
void scramble(Draft& draft) {
  const Actor first = one_of_many(draft);
  const Actor receiver = draft.stranger_to(first);
  const Region region = draft.region();
  const Memory local = draft.local_tensor(first);
  const std::array counters{draft.counter_on(first.rank), draft.counter_on(first.rank)};
  const Counter arrived = draft.counter_on(receiver.rank);
  const auto wait_for_some = [&](const Actor& actor, const Counter& counter) {
    if (draft.levels[counter] > 0) draft.wait_at_least(actor, counter, 1 + draft.pick(draft.levels[counter]));
  };
  const auto transfer = [&](const Actor& actor) {
    const Op::Kind kind =
        draft.one_of(std::array{Op::Kind::kPut, Op::Kind::kPut, Op::Kind::kPutAdd, Op::Kind::kGet});
    const int peer = draft.one_in(4) ? actor.rank : receiver.rank;
    const bool async = !draft.one_in(4);
    draft.transfer(actor, kind, peer, region, async, draft.one_in(2) ? local : Memory::kFresh);
  };
  Actor actor = first;
  transfer(actor);
  for (int left = 4 + draft.pick(5); left > 0; --left) {
    switch (draft.pick(9)) {
      case 0: transfer(actor); break;
      case 1:
      case 2: draft.fence_or_quiet(actor); break;
      case 3: draft.add(actor, arrived); break;
      case 4: draft.write(actor, region, draft.one_in(2) ? local : Memory::kWindow); break;
      case 5: actor = draft.colleague_of(actor); break;
      default:
        const Counter counter = draft.one_of(counters);
        draft.add(actor, counter);
        actor = draft.colleague_of(actor);
        wait_for_some(actor, counter);
    }
  }
  draft.add(actor, arrived);
  wait_for_some(receiver, arrived);
  draft.read(receiver, region);
}

// One agent signals every rank and another covers that, after which a peer may clear its counter. The parts
// of the signal are issued in any order, so it is not enough to have seen the part for the agent's own rank.
void cover_signal_to_all(Draft& draft) {
  const Actor sender = one_of_many(draft);
  const Actor helper = draft.colleague_of(sender);
  const Actor peer = draft.stranger_to(sender);
  const Counter own = draft.counter_on(sender.rank);
  const Counter theirs{peer.rank, own.team, own.index};
  draft.emit(sender,
             {.kind = Op::Kind::kAdd, .team = own.team, .peer = kEveryRank, .index = own.index, .value = 1});
  for (const int rank : peers_of(draft.result.protocol, sender.rank, own.team))
    ++draft.levels[{rank, own.team, own.index}];
  if (draft.one_in(2)) {
    wait_for_all(draft, helper, own);
  } else {
    draft.handshake(sender, helper);
  }
  draft.fence_or_quiet(helper);
  draft.handshake(helper, peer);
  draft.clear(peer, theirs);
}

// Each agent sends a column. When all have, as a counter, a sync or the end of the `parallel` tells, one
// covers them all and signals.
void last_block_signals(Draft& draft) {
  const Actor sender = draft.anyone();
  const Actor receiver = draft.stranger_to(sender);
  const bool nested = draft.one_in(5);
  const int agents = nested ? 2 : 2 + draft.pick(2);
  Region region = draft.region(agents);
  const Counter arrived = draft.counter_on(receiver.rank);
  const int meeting = draft.pick(4);
  emit_counted(draft, sender, Op::Kind::kParallel, agents, [&](const Actor& agent, int index) {
    const Region column = region.shifted(variable(index));
    const Memory source = draft.one_in(2) ? Memory::kFresh : draft.local_tensor(agent);
    if (source != Memory::kFresh) draft.write(agent, column, source);
    if (nested) {
      emit_counted(draft, agent, Op::Kind::kParallel, 2, [&](const Actor& inner, int) {
        draft.transfer(inner, Op::Kind::kPutAdd, receiver.rank, column, true, source);
      });
    } else {
      draft.transfer(agent, Op::Kind::kPut, receiver.rank, column, true, source);
    }
    if (meeting == 0) return;
    const Counter done = draft.counter_on(sender.rank);
    if (meeting == 1) {
      draft.note(Feature::kSync);
      draft.emit(agent, {.kind = Op::Kind::kSync});
    } else {
      draft.add(agent, done, agents);
    }
    only_in_agent(draft, agent, draft.pick(agents), [&](const Actor& last) {
      if (meeting != 1) wait_for_all(draft, last, done);
      announce(draft, last, arrived);
    });
  });
  if (meeting == 0) announce(draft, sender, arrived);
  wait_for_all(draft, receiver, arrived);
  region.patch.columns = agents;
  draft.read(receiver, region);
}

// A sender and a receiver share a queue with fewer slots than items. They are two agents of one rank, or the
// agents of two ranks that send to each other.
void ring_queue(Draft& draft) {
  const Actor one = draft.anyone();
  const Actor other = draft.one_in(2) ? one : draft.stranger_to(one);
  const int slots = 1 + draft.pick(2);
  const int items = slots + 1;
  const Region ring = draft.region(slots + 1);
  const bool async = draft.one_in(2);
  struct Queue {
    Counter tail;  // on the receiver
    Counter head;  // on the sender
    int sent_before;
    int taken_before;
  };
  const auto queue_between = [&](const Actor& sender, const Actor& receiver) {
    const Counter tail = draft.counter_on(receiver.rank);
    const Counter head = draft.counter_on(sender.rank);
    return Queue{tail, head, draft.levels[tail], draft.levels[head]};
  };
  const auto send_and_receive = [&](const Actor& parent, const Queue& out, const Queue& in) {
    emit_distinct_agents(draft, parent, 2, [&](const std::vector<Actor>& agents) {
      emit_counted(draft, agents[0], Op::Kind::kFor, items, [&](const Actor& sender, int item) {
        draft.wait_at_least(sender, out.head, variable(item, out.taken_before + 1 - slots));
        draft.transfer(sender, Op::Kind::kPut, out.tail.rank, ring.shifted(modulo(item, slots)), async);
        if (async) draft.fence_or_quiet(sender);
        draft.add(sender, out.tail, items);
      });
      emit_counted(draft, agents[1], Op::Kind::kFor, items, [&](const Actor& receiver, int item) {
        draft.wait_at_least(receiver, in.tail, variable(item, in.sent_before + 1));
        draft.read(receiver, ring.shifted(modulo(item, slots)));
        draft.add(receiver, in.head, items);
      });
    });
  };
  draft.note(Feature::kRingQueue);
  const Queue forth = queue_between(one, other);
  if (one == other) return send_and_receive(one, forth, forth);
  const Queue back = queue_between(other, one);
  send_and_receive(one, forth, back);
  send_and_receive(other, back, forth);
}

// In each round every agent writes its own tile and reads its neighbour's. They meet in between, with a sync
// or on a counter that only grows.
void rotate_tiles(Draft& draft) {
  const Actor parent = draft.anyone();
  const int agents = 2 + draft.pick(2);
  const int rounds = 1 + draft.pick(2);
  const Region tiles = draft.region(agents);
  const Memory memory = draft.one_in(4) ? Memory::kWindow : draft.local_tensor(parent);
  const bool by_hand = !draft.one_in(3);
  const int meetings = rounds == 1 || draft.one_in(5) ? 1 : 2;  // in a round
  const Counter counter = draft.counter_on(parent.rank);
  const int level = draft.levels[counter];
  draft.note(by_hand ? Feature::kGrowingBarrier : Feature::kSync);
  if (is_local(memory)) draft.note(Feature::kLocalsOfAgents);
  emit_counted(draft, parent, Op::Kind::kParallel, agents, [&](const Actor& agent, int index) {
    emit_counted(draft, agent, Op::Kind::kFor, rounds, [&](const Actor& actor, int round) {
      const auto meet = [&](int nth) {
        if (!by_hand) return static_cast<void>(draft.emit(actor, {.kind = Op::Kind::kSync}));
        Number arrivals = variable(round, level + nth * agents);
        arrivals.factor = meetings * agents;
        draft.add(actor, counter, agents * rounds);
        draft.wait_at_least(actor, counter, arrivals);
      };
      draft.write(actor, tiles.shifted(variable(index)), memory);
      meet(1);
      draft.read(actor, tiles.shifted(modulo(index, agents, 1)), memory);
      if (meetings == 2) meet(2);
    });
  });
}

}  // namespace flowverify::judge
