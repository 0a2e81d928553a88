#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>

#include "frontend/pypto/chip/rules.h"

namespace flowverify::pypto::chip {
namespace {

bool converts_type(const Step& transfer) {
  const std::string& opcode = transfer.operation->opcode;
  const std::vector<Input>& inputs = transfer.inputs;
  if (opcode == "SHMEM_PUT") return inputs.size() > 2 && inputs[1].tile.raw->type != inputs[2].tile.raw->type;
  return opcode == "SHMEM_GET" && inputs.size() > 1 && !transfer.outputs.empty() &&
         inputs[1].tile.raw->type != transfer.outputs[0].raw->type;
}

// The library code behind a SHMEM operation has flags of its own. It uses id 0, and one that converts its
// element type also uses id 1 between three pairs of pipes.
bool is_borrowed_by(const Step& step, const Flag& flag) {
  if (!step.operation->opcode.starts_with("SHMEM_") || flag.kind != Flag::Kind::kPlain ||
      flag.from.core != step.start.core)
    return false;
  using enum PipeKind;
  const std::pair pipes(flag.from.kind, flag.to.kind);
  const bool is_in_conversion =
      pipes == std::pair(kMte2, kV) || pipes == std::pair(kV, kMte3) || pipes == std::pair(kMte3, kS);
  return flag.id == 0 || (flag.id == 1 && is_in_conversion && converts_type(step));
}

// Follows each flag through the list of steps.
class FlagLedger {
 public:
  FlagLedger(const Leaf& leaf, Faults& faults) : leaf_(leaf), faults_(faults) {}

  void enter(size_t index) {
    const Step& step = leaf_.steps[index];
    if (step.kind == Step::Kind::kInstruction) return check_borrowed(index);
    for (const Flag& flag : step.flags) {
      if (!exists(flag))
        report(FindingKind::kDeadlock, "no such flag", index,
               fmt::format("names {}, which the chip does not have", name_of(flag)));
      Account& account = accounts_[flag];
      if (step.kind == Step::Kind::kWait) {
        wait(account, flag, index);
      } else {
        set(account, index);
      }
    }
  }

  void close() {
    for (const auto& [flag, account] : accounts_) {
      if (!account.pending.empty()) {
        report_leftover(flag, account.pending.back());
      } else if (account.second_set) {
        report(FindingKind::kDeadlock, "set twice", *account.second_set,
               fmt::format(
                   "sets {} before its last set has been waited for, so one of the two waits may never end",
                   name_of(flag)));
      }
    }
  }

 private:
  struct Account {
    std::deque<size_t> pending;  // the sets that no wait has consumed
    int early_waits = 0;         // the waits whose sets are listed later
    std::optional<size_t> second_set;
  };

  void set(Account& account, size_t index) {
    if (account.early_waits > 0) {
      --account.early_waits;
      return;
    }
    if (!account.pending.empty() && !account.second_set) account.second_set = index;
    account.pending.push_back(index);
  }

  void wait(Account& account, const Flag& flag, size_t index) {
    if (!account.pending.empty()) return account.pending.pop_front();
    ++account.early_waits;
    if (flag.kind != Flag::Kind::kPlain || flag.to.kind != PipeKind::kS) return;
    report(
        FindingKind::kDeadlock, "scalar wait", index,
        fmt::format(
            "waits for {} before its set has been issued, and it is this pipe that issues every instruction",
            name_of(flag)));
  }

  void check_borrowed(size_t index) {
    if (!leaf_.steps[index].operation->opcode.starts_with("SHMEM_")) return;
    for (const auto& [flag, account] : accounts_) {
      if (account.pending.empty() || !is_borrowed_by(leaf_.steps[index], flag)) continue;
      report(FindingKind::kRace, "borrowed flag", index,
             fmt::format("uses {} for itself, while {} has it set", name_of(flag),
                         name_of(*leaf_.steps[account.pending.front()].operation)));
    }
  }

  // Nothing clears a core's flags, so the harm is done to the leaf that runs there next.
  void report_leftover(const Flag& flag, size_t index) {
    report(FindingKind::kLeftoverSignal, "leftover", index,
           fmt::format("sets {}, and it is still set when the leaf ends", name_of(flag)));
    report(FindingKind::kRace, "stale flag", index,
           fmt::format("leaves {} set, so the next leaf on this core that waits for it will go on too early",
                       name_of(flag)));
  }

  void report(FindingKind kind, std::string_view rule, size_t index, const std::string& what) {
    faults_.add({kind, rule, name_of(leaf_.steps[index]) + " " + what, {party_of(leaf_, index)}});
  }

  const Leaf& leaf_;
  Faults& faults_;
  std::map<Flag, Account> accounts_;
};

Fault hang_at(const Leaf& leaf, size_t index) {
  const Step& wait = leaf.steps[index];
  const auto count = [&](const Flag& flag, Step::Kind kind) {
    return std::ranges::count_if(leaf.steps, [&](const Step& step) {
      return step.kind == kind && std::ranges::count(step.flags, flag) > 0;
    });
  };
  const auto unset = std::ranges::find_if(wait.flags, [&](const Flag& flag) {
    return count(flag, Step::Kind::kSet) < count(flag, Step::Kind::kWait);
  });
  const Flag& flag = unset == wait.flags.end() ? wait.flags.front() : *unset;
  return {FindingKind::kDeadlock,
          "hang",
          fmt::format("{} waits for ever for {}", name_of(wait), name_of(flag)),
          {party_of(leaf, index)},
          {unset == wait.flags.end()
               ? "the set that it needs comes after a wait that cannot end either"
               : fmt::format("sets of that flag in the leaf: {}; waits for it: {}",
                             count(flag, Step::Kind::kSet), count(flag, Step::Kind::kWait))}};
}

}  // namespace

bool check_nothing_hangs(const Leaf& leaf, const StepOrder& order, Faults& faults) {
  for (size_t index = 0; index < leaf.steps.size(); ++index) {
    if (leaf.steps[index].kind != Step::Kind::kWait || order.finishes(index)) continue;
    faults.add(hang_at(leaf, index));
    return false;
  }
  return true;
}

void check_flags_are_used_in_turn(const Leaf& leaf, Faults& faults) {
  FlagLedger ledger(leaf, faults);
  for (size_t index = 0; index < leaf.steps.size(); ++index) ledger.enter(index);
  ledger.close();
}

}  // namespace flowverify::pypto::chip
