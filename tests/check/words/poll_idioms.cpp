#include "idioms.h"

namespace flowverify::word_judge {
namespace {

Op in_flight_or_not(Draft& draft, Op transfer) {
  return draft.chance(50) ? async(std::move(transfer)) : transfer;
}

}  // namespace

// Two roles swap data in each launch through three buffers, and put the sentinel back in the last launch's.
// With two buffers, that is faulty from the second launch on.
Scene sentinel_exchange(Draft& draft) {
  Scene scene = draft.cast(2);
  const int sentinel = draft.program().first_polled_value;
  const int width = draft.launches() > 2 ? 1 : draft.between(1, 2);
  const int buffers = draft.one_of({2, 3, 3, 3});
  const std::array inboxes{draft.allocate(Memory::kPolled, scene[0].rank, buffers * width),
                           draft.allocate(Memory::kPolled, scene[1].rank, buffers * width)};
  for (int me = 0; me < 2; ++me) {
    const Slice inbox = pick_from(inboxes[me], by_launch(1), width);
    scene[me].add(
        in_flight_or_not(draft, put(by_launch(1, 1), pick_from(inboxes[1 - me], by_launch(1), width))));
    scene[me].add(assign(pick_from(inboxes[me], by_launch(1, -1), width), sentinel));
    scene[me].add(poll_for(inbox, other_than(sentinel)));
    if (draft.chance(40)) draft.expect(scene[me], inbox, by_launch(1, 1));
  }
  return scene;
}

// Each line holds a datum and the number of its step, which is sound only if pairs land together.
Scene flagged_lines(Draft& draft) {
  Scene scene = draft.cast(2);
  Role& sender = scene[0];
  Role& receiver = scene[1];
  const int steps = draft.launches() > 2 ? 1 : draft.between(1, 4 - draft.launches());
  const int slots = draft.between(1, 2);
  const Slice lines = draft.allocate(Memory::kPolled, receiver.rank, 2 * slots);
  const Slice head = draft.counter(sender.rank);
  for (int i = 0; i < steps; ++i) {
    const Number flag = by_launch(steps, i + 1);
    const Slice line = pick_from(lines, by_launch(steps, i), 2);
    sender.add(relaxed(draft.watch(sender, head, at_least(by_launch(steps, i + 1 - slots)))));
    sender.add(in_flight_or_not(draft, put(flag, line)));
    receiver.add(poll_for(part_of(line, 1), equal_to(flag)));
    draft.expect(receiver, part_of(line, 0), flag);
    receiver.add(relaxed(store(head, flag)));
  }
  return scene;
}

// Memory fences make polled elements a flag for other data. A reply may then free the put's source.
Scene polled_flag(Draft& draft) {
  Scene scene = draft.cast(2);
  Role& sender = scene[0];
  Role& receiver = scene[1];
  const Slice data = draft.window(draft.home_in(scene));
  const Slice flag = draft.allocate(Memory::kPolled, receiver.rank, draft.between(1, 3));
  const Slice source = draft.allocate(Memory::kBuffer, sender.rank, flag.count);
  draft.write(sender, data, 7);
  sender.add(assign(source, 1));
  sender.add(memory_fence(draft.scope()));
  sender.add(in_flight_or_not(draft, put(source, flag)));
  receiver.add(poll_for(flag, draft.one_of({equal_to(1), other_than(draft.program().first_polled_value)})));
  receiver.add(memory_fence(draft.scope()));
  draft.expect(receiver, data, 7);
  if (draft.chance(40)) return scene;
  const Slice reply = draft.counter(sender.rank);
  receiver.add(relaxed(draft.add(reply, 1)));
  sender.add(relaxed(draft.watch(sender, reply, at_least(1))));
  sender.add(assign(source, 2));
  return scene;
}

}  // namespace flowverify::word_judge
