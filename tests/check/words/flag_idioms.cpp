#include "idioms.h"

namespace flowverify::word_judge {
namespace {

// Any way to take a word that has one writer from 0 to `value`.
Op raise_to(Draft& draft, const Slice& word, int value) {
  switch (draft.below(5)) {
    case 0: return signal_set(word, value);
    case 1: return compare_exchange(word, 0, value);
    case 2: return draft.set(word, value);
    default: return draft.add(word, value);
  }
}

// Any test that 0 fails and `value` meets.
Test telling_from_zero(Draft& draft, int value) {
  const Comparison beyond_zero = value > 0 ? Comparison::kAbove : Comparison::kBelow;
  return draft.one_of(
      {equal_to(value), other_than(0), value > 0 ? at_least(value) : at_most(value), Test{beyond_zero, 0}});
}

void pass_message(Draft& draft, Role& sender, Role& receiver, const Slice& data, bool writes) {
  const Slice flag = draft.counter(draft.chance(80) ? receiver.rank : sender.rank);
  const int value = draft.one_of({1, 1, 2, -1});
  const Op raise = raise_to(draft, flag, value);
  writes ? draft.publish(sender, data, 7, raise) : draft.release(sender, raise);
  draft.await(receiver, flag, telling_from_zero(draft, value));
}

// The slots of all roles, in two sets that the rounds use in turn.
Slice slot_in(const Slice& slots, int role, Number round) {
  return pick_from(part_of(slots, 2 * role, 2), round);
}

}  // namespace

Scene message_passing(Draft& draft) {
  Scene scene = draft.cast(2);
  const int home = draft.home_in(scene);
  const Slice data = draft.window(home, draft.between(1, 2));
  pass_message(draft, scene[0], scene[1], data, true);
  draft.chance(75) ? draft.expect(scene[1], data, 7) : draft.write(scene[1], data, 8);
  return scene;
}

Scene relay(Draft& draft) {
  Scene scene = draft.cast(3);
  const Slice data = draft.window(draft.home_in(scene));
  pass_message(draft, scene[0], scene[1], data, true);
  pass_message(draft, scene[1], scene[2], data, false);
  draft.expect(scene[2], data, 7);
  return scene;
}

// The second role only updates the flag, with no order of its own.
Scene release_sequence(Draft& draft) {
  Scene scene = draft.cast(3);
  const Slice data = draft.window(scene[2].rank);
  const Slice flag = draft.counter(scene[2].rank);
  if (draft.chance(50)) {
    draft.publish(scene[0], data, 7, draft.add(flag, 1));
    scene[1].add(relaxed(draft.add(flag, 1)));
  } else {
    draft.publish(scene[0], data, 7, draft.set(flag, 1));
    scene[1].add(relaxed(spin(load(flag), equal_to(1))));
    scene[1].add(relaxed(draft.one_of(
        {fetch_add(flag, 1), signal_add(flag, 1), exchange(flag, 2), compare_exchange(flag, 1, 2)})));
  }
  draft.await(scene[2], flag, draft.reaching(2));
  draft.expect(scene[2], data, 7);
  return scene;
}

Scene counted_wait(Draft& draft) {
  const int senders = draft.between(2, 3);
  Scene scene = draft.cast(senders + 1);
  Role& receiver = scene.back();
  const Slice data = draft.window(receiver.rank, senders);
  const Slice count = draft.counter(receiver.rank);
  const int step = draft.one_of({1, 1, 2, -1});
  for (int i = 0; i < senders; ++i) draft.publish(scene[i], part_of(data, i), 7, draft.add(count, step));
  const int total = step * senders;
  draft.await(receiver, count, draft.one_of({equal_to(total), step > 0 ? at_least(total) : at_most(total)}));
  draft.expect(receiver, data, 7);
  return scene;
}

// A ring with a growing tail and head. The head may be relaxed, since it follows only reads. A signal
// leaves its put in flight, so a `fence` keeps the next put to that slot behind it.
Scene credits(Draft& draft) {
  Scene scene = draft.cast(2);
  Role& sender = scene[0];
  Role& receiver = scene[1];
  const int rounds = draft.launches() > 2 ? 1 : draft.between(2, 4 - draft.launches());
  const Slice ring = draft.window(receiver.rank, draft.between(1, 2));
  const Slice tail = draft.counter(receiver.rank);
  const Slice head = draft.counter(sender.rank);
  const bool adds = sender.rank != receiver.rank && draft.chance(60);
  for (int i = 0; i < rounds; ++i) {
    const Number done = by_launch(rounds, i + 1);
    const Slice slot = pick_from(ring, by_launch(rounds, i));
    const Op room = draft.watch(sender, head, draft.reaching(by_launch(rounds, i + 1 - ring.count)));
    draft.chance(50) ? sender.add(relaxed(room)) : draft.acquire(sender, room);
    if (adds) sender.add(fence());
    draft.publish(sender, slot, done, adds ? draft.add(tail, 1) : draft.set(tail, done));
    draft.await(receiver, tail, draft.reaching(done));
    draft.expect(receiver, slot, done);
    const Op credit = adds ? draft.add(head, 1) : draft.set(head, done);
    draft.chance(50) ? receiver.add(relaxed(credit)) : draft.release(receiver, credit);
  }
  return scene;
}

Scene reset_ping_pong(Draft& draft) {
  Scene scene = draft.cast(2);
  const Slice data = draft.window(draft.home_in(scene));
  const std::array flags{draft.counter(scene[0].rank), draft.counter(scene[1].rank)};
  const int turns = draft.launches() > 1 ? 2 : draft.between(2, 4);
  for (int turn = 0; turn < turns; ++turn) {
    Role& receiver = scene[1 - turn % 2];
    const Slice& flag = flags[1 - turn % 2];
    draft.publish(scene[turn % 2], data, turn, raise_to(draft, flag, 1));
    const Finish finish = draft.one_of({Finish::kReset, Finish::kTake, Finish::kLeave});
    draft.acquire(receiver, wait_for(flag, at_least(1), finish));
    if (finish == Finish::kLeave)
      receiver.add(draft.one_of({clear(flag), store(flag, 0), fetch_add(flag, -1)}));
    draft.expect(receiver, data, turn);
  }
  return scene;
}

// Nobody waits for the first signal, so only the `quiet` keeps it away from the clear.
Scene wiped_counter(Draft& draft) {
  Scene scene = draft.cast(2);
  const Slice wiped = draft.counter(scene[1].rank);
  const Slice arrived = draft.counter(scene[1].rank);
  const Slice cleared = draft.counter(scene[0].rank);
  scene[0].add(signal_add(wiped, 1));
  scene[0].add(quiet());
  draft.release(scene[0], draft.add(arrived, 1));
  draft.await(scene[1], arrived, draft.reaching(by_launch(1, 1)));
  scene[1].add(clear(wiped));
  draft.release(scene[1], draft.add(cleared, 1));
  draft.await(scene[0], cleared, draft.reaching(by_launch(1, 1)));
  if (draft.launches() > 1) return scene;
  const Slice data = draft.window(scene[1].rank);
  draft.publish(scene[0], data, 7, draft.add(wiped, 1));
  draft.await(scene[1], wiped, draft.reaching(1));
  draft.expect(scene[1], data, 7);
  return scene;
}

// Each role raises the other's flag once it is down, and then lowers its own once it is up.
Scene hand_shake(Draft& draft) {
  Scene scene = draft.cast(2);
  const Slice slots = draft.window(draft.home_in(scene), 4);
  const std::array flags{draft.counter(scene[0].rank), draft.counter(scene[1].rank)};
  const int rounds = draft.launches() > 1 ? 1 : draft.between(1, 2);
  for (int i = 0; i < rounds; ++i) {
    const Number round = by_launch(rounds, i);
    for (int me = 0; me < 2; ++me) {
      draft.write(scene[me], slot_in(slots, me, round), round);
      draft.release(scene[me], spin(compare_exchange(flags[1 - me], 0, 1), equal_to(0)));
      draft.acquire(scene[me], spin(compare_exchange(flags[me], 1, 0), equal_to(1)));
      draft.expect(scene[me], slot_in(slots, 1 - me, round), round);
    }
  }
  return scene;
}

// Two shared words take turns. The roles count each up to 2 in one round, and down to 0 in a later one.
Scene add_and_subtract_barrier(Draft& draft) {
  Scene scene = draft.cast(2);
  const Slice slots = draft.window(draft.home_in(scene), 4);
  const Slice words = draft.counter(draft.home_in(scene), 2);
  const int rounds = draft.between(2, 4);
  for (int round = 0; round < rounds; ++round) {
    const Slice word = part_of(words, round % 2);
    const bool rises = round < 2;
    for (int me = 0; me < 2; ++me) {
      if (round % 3 == 0) draft.write(scene[me], slot_in(slots, me, round), round);
      draft.release(scene[me], draft.add(word, rises ? 1 : -1));
      draft.await(scene[me], word, draft.one_of({equal_to(rises ? 2 : 0), rises ? at_least(2) : at_most(0)}));
      if (round % 3 == 0) draft.expect(scene[me], slot_in(slots, 1 - me, round), round);
    }
  }
  return scene;
}

// All roles add to one word, and wait for a count that grows with each round.
Scene growing_barrier(Draft& draft) {
  const int rounds = draft.launches() > 1 ? 1 : draft.between(1, 2);
  const int roles = rounds * draft.launches() > 2 ? 2 : draft.between(2, 3);
  Scene scene = draft.cast(roles);
  const Slice slots = draft.window(draft.home_in(scene), 2 * roles);
  const Slice arrived = draft.counter(draft.home_in(scene));
  for (int i = 0; i < rounds; ++i) {
    const Number round = by_launch(rounds, i);
    for (int me = 0; me < roles; ++me) {
      draft.publish(scene[me], slot_in(slots, me, round), round, draft.add(arrived, 1));
      draft.await(scene[me], arrived, draft.reaching(by_launch(rounds * roles, (i + 1) * roles)));
      draft.expect(scene[me], slot_in(slots, (me + 1) % roles, round), round);
    }
  }
  return scene;
}

// Each role stores the round's number modulo 3 for the other, in one word or in two that take turns.
Scene modulo_barrier(Draft& draft) {
  Scene scene = draft.cast(2);
  const Slice slots = draft.window(draft.home_in(scene), 4);
  const std::array words{draft.counter(scene[0].rank, 2), draft.counter(scene[1].rank, 2)};
  const int rounds = draft.launches() > 1 ? 1 : draft.between(2, 3);
  const bool one_word = draft.chance(40);
  for (int i = 0; i < rounds; ++i) {
    const Number round = by_launch(rounds, i);
    const Number side = one_word ? Number(0) : round;
    const Number phase = one_word ? wrapped(by_launch(rounds, i + 1), 3) : wrapped(round, 3, 1);
    for (int me = 0; me < 2; ++me) {
      draft.publish(scene[me], slot_in(slots, me, round), round,
                    draft.set(pick_from(words[1 - me], side), phase));
      const Test passed = one_word ? other_than(wrapped(round, 3)) : equal_to(phase);
      draft.await(scene[me], pick_from(words[me], side), passed);
      draft.expect(scene[me], slot_in(slots, 1 - me, round), round);
    }
  }
  return scene;
}

// Some agents issue puts, and another sends their number after them, as -count - 1.
Scene count_behind_queue(Draft& draft) {
  const int senders = draft.between(1, 2);
  const int rank = draft.below(draft.ranks());
  Scene scene(senders + 1, Role{rank});
  Role receiver = draft.cast(2)[0];
  const Slice data = draft.window(receiver.rank, senders);
  const Slice count = draft.counter(receiver.rank);
  const Slice issued = draft.counter(rank);
  const int queue = draft.one_of({0, 0, 1, kNone});
  for (int i = 0; i < senders; ++i) {
    scene[i].add(on_queue(queue, async(put(7, part_of(data, i)))));
    scene[i].add(scoped(Scope::kDevice, draft.add(issued, 1)));
  }
  scene.back().add(scoped(Scope::kDevice, wait_for(issued, at_least(senders))));
  if (queue == kNone) scene.back().add(draft.one_of({fence(), quiet()}));
  scene.back().add(on_queue(queue, signal_add(count, -senders - 1)));
  const int seen = draft.new_variable();
  receiver.add(keep(seen, draft.watch(receiver, count, other_than(0))));
  draft.expect(receiver, pick_from(data, variable(seen, -1, -2)), 7);
  scene.push_back(receiver);
  return scene;
}

// One agent writes and another raises the flag, with only a `sync` or the end of a `parallel` between them.
// The receiving side is split likewise, and memory fences may stand on either side of the meeting.
Scene meeting_agents(Draft& draft) {
  Scene scene = draft.cast(2);
  const Slice data = draft.window(scene[1].rank);
  const Slice flag = draft.counter(scene[1].rank);
  Role sender{scene[0].rank};
  Role receiver{scene[1].rank};
  draft.publish(sender, data, 7, raise_to(draft, flag, 1));
  draft.await(receiver, flag, at_least(1));
  draft.expect(receiver, data, 7);
  for (const int side : {0, 1}) {
    const Block& ops = side == 0 ? sender.ops : receiver.ops;
    const auto cut = ops.begin() + draft.between(1, static_cast<int>(ops.size()) - 1);
    Block before(ops.begin(), cut);
    Block after(cut, ops.end());
    const int style = draft.below(3);
    if (style == 0) {
      before.push_back(sync_agents());
      after.insert(after.begin(), sync_agents());
      scene[side].add(parallel({before, after}));
    } else {
      scene[side].ops = style == 1 ? before : Block{parallel({before, {}})};
      scene[side].add(parallel({{}, after}));
    }
  }
  return scene;
}

}  // namespace flowverify::word_judge
