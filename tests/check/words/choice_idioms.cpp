#include "idioms.h"

namespace flowverify::word_judge {
namespace {

void update_total(Draft& draft, Role& role, const Slice& total) {
  const int old = draft.read(role, total);
  draft.write(role, total, variable(old, 1, 1));
}

// An exchange would wipe out the name of the owner, if the lock holds one.
Op take_lock(Draft& draft, const Slice& lock, int owner, bool names_owner) {
  const Op attempt = spin(
      !names_owner && draft.chance(50) ? exchange(lock, 1) : compare_exchange(lock, 0, owner), equal_to(0));
  return draft.chance(30) ? spin_both(spin(load(lock), equal_to(0)), attempt) : attempt;
}

int draw_ticket(Draft& draft, Role& role, const Slice& next) {
  const int ticket = draft.new_variable();
  const Order order = draft.one_of({Order::kRelaxed, Order::kAcquireRelease});
  role.add(keep(ticket, ordered(order, scoped(draft.scope(), fetch_add(next, 1)))));
  return ticket;
}

// Gives an op any order, and perhaps a memory fence after it.
void add_in_any_strength(Draft& draft, Role& role, Op op) {
  op.order = draft.one_of({Order::kRelaxed, Order::kRelaxed, Order::kAcquireRelease});
  role.add(scoped(draft.scope(), std::move(op)));
  if (draft.chance(15)) role.add(memory_fence(draft.scope()));
}

}  // namespace

// Two items are taken by one role or by two. Each giver has written its own slot, which only a role that has
// taken both items may read.
Scene semaphore(Draft& draft) {
  const int givers = draft.between(1, 2);
  Scene scene = draft.cast(givers + 1);
  const int home = scene.back().rank;
  const Slice items = draft.counter(home);
  const Slice data = draft.window(home, givers);
  for (int i = 0; i < givers; ++i) draft.publish(scene[i], part_of(data, i), 7, draft.add(items, 2 / givers));
  const int takers = draft.between(1, 2);
  if (takers == 2) scene.push_back({home});
  const int bite = takers == 1 ? draft.between(1, 2) : 1;
  for (int i = 0; i < 2 / bite; ++i)
    draft.acquire(scene[givers + i % takers], wait_for(items, at_least(bite), Finish::kTake));
  if (takers == 1 || givers == 1) draft.expect(scene.back(), data, 7);
  return scene;
}

Scene spin_lock(Draft& draft) {
  Scene scene = draft.cast(draft.launches() > 1 ? 2 : draft.between(2, 3));
  const Slice lock = draft.counter(draft.home_in(scene));
  const Slice total = draft.window(draft.home_in(scene));
  const bool names_owner = draft.chance(25);
  int owner = 1;
  for (Role& role : scene) {
    draft.acquire(role, take_lock(draft, lock, owner, names_owner));
    update_total(draft, role, total);
    draft.release(role, draft.chance(75) ? draft.set(lock, 0) : fetch_add(lock, -owner));
    owner += names_owner;
  }
  return scene;
}

Scene ticket_lock(Draft& draft) {
  Scene scene = draft.cast(draft.launches() > 1 ? 2 : draft.between(2, 3));
  const Slice words = draft.counter(draft.home_in(scene), 2);
  const Slice total = draft.window(draft.home_in(scene));
  const Slice serving = part_of(words, 1);
  const bool adds = draft.chance(50);
  for (Role& role : scene) {
    const int ticket = draw_ticket(draft, role, part_of(words, 0));
    draft.await(role, serving, equal_to(variable(ticket)));
    update_total(draft, role, total);
    draft.release(role, adds ? draft.add(serving, 1) : draft.set(serving, variable(ticket, 1, 1)));
  }
  return scene;
}

// A ticket picks the slot that its holder writes, or the rank that it writes to.
Scene tickets(Draft& draft) {
  const int holders = draft.between(2, 3);
  Scene scene = draft.cast(holders);
  const Slice next = draft.counter(draft.home_in(scene));
  const Slice slots = draft.window(draft.home_in(scene), holders);
  const bool picks_rank = draft.chance(30);
  for (Role& role : scene) {
    const int ticket = draw_ticket(draft, role, next);
    Slice slot = pick_from(slots, variable(ticket));
    if (picks_rank) slot.rank = wrapped(variable(ticket), draft.ranks());
    draft.write(role, slot, 7);
  }
  return scene;
}

Scene last_arriver(Draft& draft) {
  const int writers = draft.between(2, 3);
  Scene scene = draft.cast(writers);
  const Slice arrived = draft.counter(draft.home_in(scene));
  const Slice tiles = draft.window(draft.home_in(scene), writers);
  Role outsider{draft.below(draft.ranks())};
  const Slice ready = draft.counter(outsider.rank);
  for (int i = 0; i < writers; ++i) {
    draft.write(scene[i], part_of(tiles, i), 7);
    const int place = draft.new_variable();
    draft.acquire_and_release(scene[i], keep(place, fetch_add(arrived, 1)));
    const Block tell =
        draft.chance(50) ? Block{store(ready, 1)} : Block{memory_fence(), relaxed(store(ready, 1))};
    scene[i].add(branch(variable(place), equal_to(writers - 1), tell));
  }
  outsider.add(draft.watch(outsider, ready, at_least(1)));
  draft.expect(outsider, tiles, 7);
  scene.push_back(outsider);
  return scene;
}

// Only the first role to change the word writes the data. The others may wait for it and then read.
Scene election(Draft& draft) {
  Scene scene = draft.cast(draft.between(2, 3));
  const Slice words = draft.counter(draft.home_in(scene), 2);
  const Slice data = draft.window(draft.home_in(scene));
  const Slice winner = part_of(words, 0);
  int name = 0;
  for (Role& role : scene) {
    const int old = draft.new_variable();
    ++name;
    add_in_any_strength(draft, role,
                        keep(old, draft.one_of({compare_exchange(winner, 0, name), exchange(winner, 1),
                                                exchange(winner, name)})));
    Role first{role.rank};
    Role later{role.rank};
    draft.publish(first, data, 7, draft.set(part_of(words, 1), 1));
    if (draft.chance(60)) {
      draft.await(later, part_of(words, 1), other_than(0));
      draft.expect(later, data, 7);
    }
    role.add(branch(variable(old), equal_to(0), first.ops, later.ops));
  }
  return scene;
}

Scene server(Draft& draft) {
  const int clients = draft.between(2, 3);
  Scene scene = draft.cast(clients + 1);
  Role& host = scene.back();
  const Slice asked = draft.counter(host.rank, clients);
  const Slice requests = draft.window(host.rank, clients);
  const Slice answered = draft.counter(draft.home_in(scene), clients);
  const bool answers = draft.chance(40);
  for (int i = 0; i < clients; ++i) {
    draft.publish(scene[i], part_of(requests, i), 7, draft.add(part_of(asked, i), 1));
    if (answers) draft.await(scene[i], part_of(answered, i), at_least(1));
  }
  const Finish finish = answers || draft.chance(60) ? Finish::kTake : Finish::kLeave;
  const int turns = answers ? clients : draft.between(1, clients);
  for (int turn = 0; turn < turns; ++turn) {
    const int client = draft.new_variable();
    draft.acquire(host, keep(client, wait_any(asked, at_least(1), finish)));
    draft.expect(host, pick_from(requests, variable(client)), 7);
    if (answers) draft.release(host, draft.add(pick_from(answered, variable(client)), 1));
  }
  return scene;
}

// The reader takes whatever count it sees, and reads the last slot that this count vouches for.
Scene kept_count(Draft& draft) {
  Scene scene = draft.cast(2);
  const Slice slots = draft.window(scene[1].rank, draft.between(2, 3));
  const Slice count = draft.counter(scene[1].rank);
  for (int i = 0; i < slots.count; ++i)
    draft.publish(scene[0], part_of(slots, i), i + 1,
                  draft.chance(50) ? fetch_add(count, 1) : draft.set(count, i + 1));
  const int seen = draft.new_variable();
  draft.acquire(scene[1],
                keep(seen, draft.chance(40) ? load(count) : draft.watch(scene[1], count, at_least(1))));
  Role reader{scene[1].rank};
  draft.expect(reader, pick_from(slots, variable(seen, 1, -1)), variable(seen));
  scene[1].add(branch(variable(seen), other_than(0), reader.ops));
  return scene;
}

// After a loop that ends on either flag, the reader has to look which of them is up.
Scene loop_on_two_words(Draft& draft) {
  Scene scene = draft.cast(3);
  Role& reader = scene[2];
  const Slice flags = draft.counter(draft.home_in(scene), 2);
  const Slice data = draft.window(reader.rank, 2);
  const bool needs_both = draft.chance(50);
  for (int i = 0; i < 2; ++i) {
    if (i == 0 || needs_both || draft.chance(75))
      draft.publish(scene[i], part_of(data, i), 7, draft.set(part_of(flags, i), 1));
  }
  const Op first = spin(load(part_of(flags, 0)), other_than(0));
  const Op second = spin(load(part_of(flags, 1)), other_than(0));
  draft.acquire(reader, needs_both ? spin_both(first, second) : spin_either(first, second));
  const int is_up = draft.new_variable();
  if (!needs_both) draft.acquire(reader, keep(is_up, load(part_of(flags, 1))));
  draft.expect(reader, needs_both ? data : pick_from(data, variable(is_up)), 7);
  return scene;
}

// Each role raises its flag, and enters if the other's is down. That is sound only if both look by updating.
Scene store_buffering(Draft& draft) {
  Scene scene = draft.cast(2);
  const Slice flags = draft.counter(draft.home_in(scene), 2);
  const Slice data = draft.window(draft.home_in(scene));
  const bool updates = draft.chance(60);
  for (int me = 0; me < 2; ++me) {
    const Slice mine = part_of(flags, me);
    const Slice theirs = part_of(flags, 1 - me);
    const int seen = draft.new_variable();
    add_in_any_strength(draft, scene[me], updates ? fetch_add(mine, 1) : store(mine, 1));
    add_in_any_strength(
        draft, scene[me],
        keep(seen, updates ? fetch_add(theirs, 2) : draft.one_of({load(theirs), fetch_add(theirs, 0)})));
    scene[me].add(branch(wrapped(variable(seen), 2), equal_to(0), {put(7, data)}));
  }
  return scene;
}

// Two roles write two words, and a third asserts that it never sees one random pair of values. Often it can.
Scene coherence(Draft& draft) {
  Scene scene = draft.cast(3);
  const Slice words = draft.counter(draft.home_in(scene), 2);
  const auto any_word = [&] { return part_of(words, draft.chance(35)); };
  const int writes = draft.between(2, 4);
  for (int value = 1; value <= writes; ++value) {
    Role& writer = scene[draft.below(draft.chance(80) ? 2 : 3)];
    const Slice word = any_word();
    add_in_any_strength(draft, writer, draft.chance(75) ? draft.set(word, value) : fetch_add(word, 1));
  }
  const std::array seen{draft.new_variable(), draft.new_variable()};
  for (const int kept : seen) add_in_any_strength(draft, scene[2], keep(kept, load(any_word())));
  const Op never = assert_that(variable(seen[1]), other_than(draft.between(0, writes)));
  scene[2].add(branch(variable(seen[0]), equal_to(draft.between(1, writes)), {never}));
  return scene;
}

}  // namespace flowverify::word_judge
