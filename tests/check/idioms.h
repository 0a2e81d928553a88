#pragma once

// The idioms that protocols are made of. Each adds ops for some of the draft's cast, and is mostly sound when
// it stands alone.

#include "draft.h"

namespace flowverify::judge {

// Any one of them.
void add_idiom(Draft& draft);

// One op that belongs to no idiom.
void stray(Draft& draft, const Actor& actor);

// In agent_idioms.cpp. These are for sequential order.
void split_into_agents(Draft& draft);
void delegate(Draft& draft);
void relay(Draft& draft);
void scramble(Draft& draft);
void cover_signal_to_all(Draft& draft);
void last_block_signals(Draft& draft);
void ring_queue(Draft& draft);
void rotate_tiles(Draft& draft);

// In steered_idioms.cpp.
void branch_on_data(Draft& draft);
void count_from_data(Draft& draft);
void peer_from_data(Draft& draft);

// In idioms.cpp.
void push(Draft& draft);
void share_local(Draft& draft);
void barrier(Draft& draft);

}  // namespace flowverify::judge
