#include "code.h"

#include <algorithm>
#include <array>

namespace flowverify::word_judge {
namespace {

// A number that depends on a variable can be any value below `limit`, as far as its modulus allows.
std::vector<int> possible_values(const Number& number, int launch, int limit) {
  if (number.variable == kNone) return {number.evaluate(0, launch)};
  const int begin = number.modulus == 0 ? 0 : number.constant;
  const int end = number.modulus == 0 ? limit : begin + number.modulus;
  std::vector<int> values;
  for (int value = begin; value < end; ++value) values.push_back(value);
  return values;
}

std::vector<int> possible_locations(const Instruction& instruction) {
  const Slice& slice = instruction.op.target;
  const int size = size_of(slice.memory);
  std::vector<int> locations;
  for (const int rank : possible_values(slice.rank, instruction.launch, kMostRanks)) {
    for (const int first : possible_values(slice.first, instruction.launch, size - slice.count + 1)) {
      for (int i = 0; i < slice.count; ++i)
        locations.push_back(location_of(slice.memory, rank, instruction.launch, first + i));
    }
  }
  return locations;
}

Mask possible_words(const Instruction& instruction) {
  Mask words = 0;
  if (!uses_counter(instruction.op.kind)) return words;
  for (const int word : possible_locations(instruction)) words |= bit(word);
  return words;
}

bool may_change_word(const Op& op) {
  return is_wait(op.kind) ? op.finish != Finish::kLeave : op.kind != Kind::kLoad;
}

std::vector<int> successors_of(const Instruction& instruction, int index) {
  if (instruction.op.kind == Kind::kEnd) return {};
  std::vector<int> successors = instruction.starts;
  if (instruction.jump > index) successors.push_back(instruction.jump);
  if (instruction.op.kind != Kind::kJump) successors.push_back(index + 1);
  return successors;
}

// The only jump backwards leads to a load, which the spin after it therefore counts as its own use.
void look_ahead(std::vector<Instruction>& instructions) {
  for (int index = static_cast<int>(instructions.size()) - 1; index >= 0; --index) {
    Instruction& instruction = instructions[index];
    instruction.uses_ahead = possible_words(instruction);
    if (may_change_word(instruction.op)) instruction.changes_ahead = instruction.uses_ahead;
    for (const int successor : successors_of(instruction, index)) {
      instruction.uses_ahead |= instructions[successor].uses_ahead;
      instruction.changes_ahead |= instructions[successor].changes_ahead;
    }
    if (instruction.op.kind == Kind::kBarrier) instruction.changes_ahead = 0;
    const bool ends_loop = index > 0 && (instruction.jump == index - 1 || instructions[index - 1].tries_once);
    if (ends_loop) instruction.uses_ahead |= possible_words(instructions[index - 1]);
  }
}

void classify_locations(Code& code) {
  std::array<Mask, kMostRanks> of_rank{};
  Mask shared = 0;
  for (const Instruction& instruction : code.instructions) {
    const Op& op = instruction.op;
    const Mask words = possible_words(instruction);
    if (op.kind == Kind::kStore || op.kind == Kind::kClear || op.kind == Kind::kSignalSet)
      code.stored |= words;
    if (op.scope == Scope::kDevice) code.scoped |= words;
    for (int rank = 0; rank < instruction.rank; ++rank) shared |= words & of_rank[rank];
    of_rank[instruction.rank] |= words;
    if (op.kind != Kind::kPoll) continue;
    for (const int cell : possible_locations(instruction)) code.polled.set(cell);
  }
  code.scoped &= shared;
}

class Flattener {
 public:
  explicit Flattener(const Program& program) : program_(program) {}

  Code run() {
    const int ranks = static_cast<int>(program_.ranks.size());
    code_.agents = ranks;
    for (int rank = 0; rank < ranks; ++rank) {
      code_.starts.push_back(next());
      Instruction where{.rank = rank, .agent = rank, .lineage = bit(rank), .crew = bit(ranks) - 1};
      const int first_free = code_.agents;
      for (; where.launch < program_.launches; ++where.launch) {
        add_block(program_.ranks[rank], where, first_free);
        add({.kind = Kind::kMemoryFence}, where);
      }
      add({.kind = Kind::kEnd}, where);
    }
    return std::move(code_);
  }

 private:
  int next() const { return static_cast<int>(code_.instructions.size()); }
  Instruction& at(int index) { return code_.instructions[index]; }

  int add(const Op& op, Instruction where) {
    where.op = op;
    where.op.blocks.clear();
    if (stays_in_flight(op)) {
      if (code_.flights.size() == kMaskBits) throw TooLarge();
      where.flight = static_cast<int>(code_.flights.size());
      code_.flights.push_back(next());
    }
    code_.instructions.push_back(std::move(where));
    return next() - 1;
  }

  // The agents that a block starts are numbered from `first_free`. This gives the first number that it
  // leaves unused.
  int add_block(const Block& block, const Instruction& where, int first_free) {
    int unused = first_free;
    for (const Op& op : block) {
      if (op.kind == Kind::kParallel) {
        unused = std::max(unused, add_agents(op, where, first_free));
      } else if (op.kind == Kind::kIf) {
        unused = std::max(unused, add_branches(op, where, first_free));
      } else if (op.kind == Kind::kSpinBoth || op.kind == Kind::kSpinEither) {
        add_loop(op, where);
      } else {
        if (op.kind == Kind::kBarrier) add({.kind = Kind::kQuiet, .line = op.line}, where);
        add(op, where);
      }
    }
    return unused;
  }

  int add_agents(const Op& op, const Instruction& where, int first_free) {
    const int count = static_cast<int>(op.blocks.size());
    int unused = first_free + count;
    if (unused >= kMaskBits) throw TooLarge();
    code_.agents = std::max(code_.agents, unused);
    const int fork = add(op, where);
    Instruction inside = where;
    inside.crew = bit(unused) - bit(first_free);
    for (int i = 0; i < count; ++i) {
      inside.agent = first_free + i;
      inside.lineage = where.lineage | bit(inside.agent);
      at(fork).starts.push_back(next());
      unused = add_block(op.blocks[i], inside, unused);
      add({.kind = Kind::kEnd}, inside);
    }
    const int join = add({.kind = Kind::kJoin, .line = op.line}, where);
    at(fork).jump = join;
    at(join).crew = inside.crew;
    return unused;
  }

  int add_branches(const Op& op, const Instruction& where, int first_free) {
    const int branch = add(op, where);
    const int unused_if_true = add_block(op.blocks[0], where, first_free);
    const int skip = add({.kind = Kind::kJump}, where);
    at(branch).jump = next();
    const int unused_if_false = add_block(op.blocks[1], where, first_free);
    at(skip).jump = next();
    return std::max(unused_if_true, unused_if_false);
  }

  // Only a loop's last iteration is run, and those that change a word. The others would merely add to what
  // the agent knows, which can hide a fault but never cause one.
  void add_loop(const Op& op, const Instruction& where) {
    const int first = add(op.blocks[0][0], where);
    const int second = add(op.blocks[0][1], where);
    if (op.kind == Kind::kSpinBoth) {
      at(second).jump = first;
    } else {
      at(first).jump = next();
      at(first).tries_once = true;
    }
  }

  const Program& program_;
  Code code_;
};

}  // namespace

int location_of(Memory memory, int rank, int launch, int index) {
  if (memory == Memory::kCounter) return rank * kCounters + index;
  const int tensor = memory == Memory::kBuffer ? 2 + launch : memory == Memory::kPolled;
  return kWords + rank * kCellsOfRank + tensor * kElements + index;
}

Code flatten(const Program& program) {
  Code code = Flattener(program).run();
  code.first_polled_value = program.first_polled_value;
  code.atomic_pairs = program.atomic_pairs;
  look_ahead(code.instructions);
  classify_locations(code);
  return code;
}

}  // namespace flowverify::word_judge
