#pragma once

// The idioms of real kernels. Each is sound as it is made, unless its comment says otherwise.

#include "draft.h"

namespace flowverify::word_judge {

// Flags and counts, whose readers have no choice to make.
Scene message_passing(Draft& draft);
Scene relay(Draft& draft);
Scene release_sequence(Draft& draft);
Scene counted_wait(Draft& draft);
Scene credits(Draft& draft);
Scene reset_ping_pong(Draft& draft);
Scene wiped_counter(Draft& draft);
Scene hand_shake(Draft& draft);
Scene add_and_subtract_barrier(Draft& draft);
Scene growing_barrier(Draft& draft);
Scene modulo_barrier(Draft& draft);
Scene count_behind_queue(Draft& draft);
Scene meeting_agents(Draft& draft);

// Reads that can go more than one way.
Scene semaphore(Draft& draft);
Scene spin_lock(Draft& draft);
Scene ticket_lock(Draft& draft);
Scene tickets(Draft& draft);
Scene last_arriver(Draft& draft);
Scene election(Draft& draft);
Scene server(Draft& draft);
Scene kept_count(Draft& draft);
Scene loop_on_two_words(Draft& draft);
Scene store_buffering(Draft& draft);
Scene coherence(Draft& draft);

// Data that is its own flag.
Scene sentinel_exchange(Draft& draft);
Scene flagged_lines(Draft& draft);
Scene polled_flag(Draft& draft);

// A few ops of any kind on very little storage. These are often faulty.
Scene noise(Draft& draft);

}  // namespace flowverify::word_judge
