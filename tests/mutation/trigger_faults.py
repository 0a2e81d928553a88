"""Faults for the shipped MoE and ring kernels that only a special routing or size shows. They are model-labelled.

Each is a name and pairs of a text of the kernel and what replaces it.
"""

MOE_SIGNAL = "  signal(dispatched[rank] @ all, add 1)\n"
MOE_SEND = "      async put(x[t], inbox[rank, e % LOCAL, slot[t, k]] @ e / LOCAL)\n"
MOE_COUNT = "      n = counts[peer, i]\n"
MOE_RETURN = "    signal(returned @ peer, add 1)\n"
MOE_SUM = "      y[t] += weight[t, k] * results[expert[t, k], slot[t, k]]\n"
MOE_SENT = "sent[peer * LOCAL] + sent[peer * LOCAL + 1]"
MOE_GOT = "counts[peer, 0] + counts[peer, 1]"


def guarded(statement, condition):
    return statement, f"if {condition} {{ {statement.strip()} }}\n"


MOE = {
    "inbox_for_three_quarters": [("inbox: f32[ranks, LOCAL, T, H]", "inbox: f32[ranks, LOCAL, T - T / 4, H]")],
    "inbox_one_short": [("inbox: f32[ranks, LOCAL, T, H]", "inbox: f32[ranks, LOCAL, max(T - 1, 1), H]")],
    "results_one_short": [("results: f32[E, T, H]", "results: f32[E, max(T - 1, 1), H]")],
    "inbox_of_fixed_size": [("inbox: f32[ranks, LOCAL, T, H]", "inbox: f32[ranks, LOCAL, 32, H]")],
    "slots_of_fixed_size": [("slot = empty(i32[T, K])", "slot = empty(i32[48, K])")],
    "tokens_dropped_past_capacity": [guarded(MOE_SEND, "slot[t, k] < 10")],
    "count_clamped": [(MOE_COUNT, "n = min(counts[peer, i], 10)\n")],
    "count_in_five_bits": [(MOE_COUNT, "n = counts[peer, i] & 31\n")],
    "slot_wraps": [("slot[t, k] = sent[e]", "slot[t, k] = sent[e] % 11")],
    "full_expert_taken_for_empty": [(MOE_COUNT, "n = counts[peer, i] % T\n")],
    "no_flag_without_tokens": [
        (
            MOE_SIGNAL,
            f"for peer in 0..ranks {{ if tokens == 0 or {MOE_SENT} > 0 {{ "
            "signal(dispatched[rank] @ peer, add 1) } }\n",
        )
    ],
    "no_reply_without_tokens": [guarded(MOE_RETURN, f"tokens_of(peer) == 0 or {MOE_GOT} > 0")],
    "no_count_without_tokens": [
        guarded(
            "    async put(sent[peer * LOCAL:(peer + 1) * LOCAL], counts[rank] @ peer)\n",
            f"tokens == 0 or {MOE_SENT} > 0",
        )
    ],
    "no_fence_if_all_stay_at_home": [
        ("  fence\n", "if tokens == 0 or sent[rank * LOCAL] + sent[rank * LOCAL + 1] < K * tokens { fence }\n")
    ],
    "no_fence_for_one_token": [("  fence\n", "if T > 1 { fence }\n")],
    "idle_rank_leaves_early": [
        ("  # Experts.", "wait(dispatched >= launch + 1)\nif sum(counts) == 0 and tokens == 0 { return }\n#")
    ],
    "last_tile_of_large_batch_lost": [(MOE_COUNT, "n = counts[peer, i]\nif n > 16 { n = n / 16 * 16 }\n")],
    "exact_tile_counted_twice": [(MOE_RETURN, f"signal(returned @ peer, add 2 if {MOE_GOT} == 16 else 1)\n")],
    "one_count_is_special": [(MOE_COUNT, "n = counts[peer, i]\nif n == 23 { n = 22 }\n")],
    "total_is_special": [
        (MOE_COUNT, "n = counts[peer, i]\nif sum(counts[:, i]) == 29 { n = max(n - 1, 0) }\n"),
        ("  # Experts.", "wait(dispatched >= launch + 1)\n#"),
    ],
    "last_expert_overflows": [guarded(MOE_SEND, "e < E - 1 or slot[t, k] < 9")],
    "one_pair_of_ranks_overflows": [guarded(MOE_SEND, "rank != 2 or e != 5 or slot[t, k] < 9")],
    "late_token_not_combined": [guarded(MOE_SUM, "t < 40")],
    "late_slot_not_combined": [guarded(MOE_SUM, "slot[t, k] < 9")],
}

RING_CREDIT = "          wait(head[c, peer] >= at + 1 - SLOTS)\n          async"
RING_LAST_CREDIT = "        wait(head[c, peer] >= at + 1 - SLOTS)\n        put(-1"
RING_END = "        put(-1, numbers[c, rank, at % SLOTS] @ peer)\n"
RING_STORE = "if t >= 0 { y[peer, t]"

RING_DISPATCH = {
    "no_end_without_tokens": [(RING_END, f"if at > 0 {{ {RING_END.strip()} }}\n")],
    "sender_skips_idle_peer": [
        (
            "      if block % 2 == 0 {\n",
            "if block % 2 == 0 and sum(goes_to(logits, peer)) == 0 {\n} else if block % 2 == 0 {\n",
        )
    ],
    "credit_lost_after_many_tokens": [(RING_CREDIT, "if at < 11 { wait(head[c, peer] >= at + 1 - SLOTS) }\nasync")],
    "credit_wraps_at_32": [(RING_CREDIT, "wait(head[c, peer] >= at % 32 + 1 - SLOTS)\nasync")],
    "end_takes_no_credit_if_ring_is_large": [
        (RING_LAST_CREDIT, "if SLOTS < 6 { wait(head[c, peer] >= at + 1 - SLOTS) }\nput(-1")
    ],
    "slot_by_mask": [("ring[c, peer, at % SLOTS]", "ring[c, peer, at & (SLOTS - 1)]")],
    "two_slots_assumed": [(RING_CREDIT, "wait(head[c, peer] >= at - 1)\nasync")],
    "ring_of_fixed_size": [("ring: f32[CHANNELS, ranks, SLOTS, H]", "ring: f32[CHANNELS, ranks, 4, H]")],
    "number_in_six_bits": [("put(t, numbers", "put(t & 63, numbers")],
    "odd_last_token_lost": [("for t in c..T step CHANNELS", "for t in c..T / CHANNELS * CHANNELS step CHANNELS")],
    "receiver_gives_up": [("if t < 0 { break }", "if t < 0 or at > 12 { break }")],
    "full_channel_not_stored": [(RING_STORE, "if t >= 0 and at != 11 { y[peer, t]")],
    "no_fence_late_in_a_burst": [("          fence\n", "if at < 20 { fence }\n")],
}

RING_PUT = "put(y[(rank - step) % ranks], inbox[slot] @ next)"

ALL_REDUCE_RING = {
    "tail_of_vector_lost": [(RING_PUT, "n = CHUNK / 8 * 8\nput(y[(rank - step) % ranks, :n], inbox[slot, :n] @ next)")],
    "large_chunk_cut": [(RING_PUT, "n = min(CHUNK, 512)\nput(y[(rank - step) % ranks, :n], inbox[slot, :n] @ next)")],
    "small_chunk_takes_no_credit": [("if step >= 2 {", "if step >= 2 and CHUNK > 16 {")],
    "large_chunk_has_one_slot": [("slot = step % 2", "slot = step % 2 if CHUNK <= 700 else 0")],
    "signal_for_each_tile": [("signal(filled @ next, add 1)", "signal(filled @ next, add CHUNK / 256 + 1)")],
    "exact_tile_not_signalled": [
        ("signal(filled @ next, add 1)", "if CHUNK % 384 != 0 { signal(filled @ next, add 1) }")
    ],
    "remainder_of_one_lost": [
        (
            "y[chunk] = inbox[slot]",
            "n = CHUNK - 1 if CHUNK % 128 == 1 and CHUNK > 1 else CHUNK\ny[chunk, :n] = inbox[slot, :n]",
        )
    ],
}

DEEPEP_NORMAL = {
    "packed_for_three_quarters": [
        ("zeros(f32[ranks * TOKENS, MESSAGE])", "zeros(f32[ranks * TOKENS * 3 / 4, MESSAGE])")
    ],
    "empty_range_is_no_flag": [("@ peer, -end - 1, relaxed)", "@ peer, -end - (1 if end > 0 else 0), relaxed)")],
    "full_channel_not_flushed": [
        ("(n + 1) % BATCH == 0 or n + 1 == total", "n + 1 < SHARE and ((n + 1) % BATCH == 0 or n + 1 == total)")
    ],
}

DEEPEP_LOW_LATENCY = {
    "tag_one_short": [("inbox_origins: i32[EXPERTS, TOKENS]", "inbox_origins: i32[EXPERTS, TOKENS - 1]")],
    "full_expert_not_answered": [("for slot in 0..received[link] {", "for slot in 0..received[link] % TOKENS {")],
}

MOE_DEEPSEEK = {
    "capacity_factor_two": [("inbox: e4m3[ranks, LOCAL, T,", "inbox: e4m3[ranks, LOCAL, T / 2,")],
    "slot_in_six_bits": [("slot = i64(sent[e])", "slot = i64(sent[e]) & 63")],
    "idle_rank_does_not_answer": [
        ("  signal(returned @ all, add 1)", "if sum(counts) > 0 { signal(returned @ all, add 1) }")
    ],
}

FAULTS = {
    "moe.fv": MOE,
    "ring_dispatch.fv": RING_DISPATCH,
    "all_reduce_ring.fv": ALL_REDUCE_RING,
    "protocols/deepep_normal.fv": DEEPEP_NORMAL,
    "protocols/deepep_low_latency.fv": DEEPEP_LOW_LATENCY,
    "moe_deepseek.fv": MOE_DEEPSEEK,
}

# The DeepSeek kernel has narrower tokens here, which changes nothing in its protocol.
PARAMETERS = {"moe_deepseek.fv": "{ H = 256 }"}
