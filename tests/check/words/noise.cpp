#include "noise.h"

#include "idioms.h"

namespace flowverify::word_judge {
namespace {

Op random_use_of(Draft& draft, const Slice& word) {
  const int value = draft.one_of({1, 1, 1, 2, 0, -1});
  const Test test = random_test(draft);
  Op op = draft.one_of({signal_add(word, value), signal_add(word, 1), signal_set(word, value), clear(word),
                        load(word), load(word), store(word, value), store(word, value),
                        fetch_add(word, value), fetch_add(word, 1), exchange(word, value),
                        compare_exchange(word, draft.below(2), value), wait_for(word, test),
                        wait_for(word, at_least(1), Finish::kTake), spin(load(word), test)});
  op.order = draft.one_of({Order::kAcquireRelease, Order::kRelaxed, Order::kAcquire, Order::kRelease});
  op.scope = draft.chance(5) ? Scope::kDevice : draft.scope();
  op.queue = draft.one_of({kNone, kNone, 0});
  return op;
}

Op random_access_to(Draft& draft, const Slice& data) {
  const Slice local{Memory::kBuffer, 0, 0, data.count};
  Op op = draft.one_of({put(1, data), put(local, data), get(data, local), read_from(data), assign(data, 2)});
  op.async = draft.chance(40);
  op.queue = draft.one_of({kNone, 0});
  return op;
}

}  // namespace

Test random_test(Draft& draft) {
  return {static_cast<Comparison>(draft.below(6)), draft.one_of({0, 1, 1, 2})};
}

Op random_op(Draft& draft, const Slice& word, const Slice& data) {
  const int dice = draft.below(10);
  if (dice < 7) return random_use_of(draft, word);
  if (dice < 9) return random_access_to(draft, data);
  return draft.one_of({memory_fence(), memory_fence(Scope::kDevice), fence(), quiet()});
}

Scene noise(Draft& draft) {
  Scene scene = draft.cast(draft.between(2, 3));
  const Slice words = draft.counter(draft.home_in(scene), 2);
  const Slice data = draft.window(draft.home_in(scene), 2);
  for (int ops = draft.between(3, 7); ops > 0; --ops) {
    Role& role = scene[draft.below(static_cast<int>(scene.size()))];
    const Slice word = part_of(words, draft.chance(35));
    role.add(random_op(draft, word, part_of(data, draft.below(2))));
  }
  return scene;
}

}  // namespace flowverify::word_judge
