#include "steps.h"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace flowverify::judge {
namespace {

// What the code that comes next in an agent must wait for.
struct Frontier {
  StepSet finished;
  StepSet issued;

  void include(const Frontier& other) {
    finished |= other.finished;
    issued |= other.issued;
  }
};

// Where in the unrolled program an op stands.
struct Context {
  int rank = 0;
  int launch = 0;
  int crew = kNoId;
  int scratch = 0;  // tells the agents of outermost `parallel`s apart
  int party = kNoId;
  int member = 0;
  std::map<int, int> values;                        // of the variables that are known here
  std::map<int, size_t> loads;                      // the step that gives each of the others
  std::vector<std::pair<size_t, int>> assumptions;  // the values that loads must give for this code to run
  std::map<int, StepSet> tokens;

  int evaluate(const Number& number) const {
    int term = number.variable == kNoId ? 0 : values.at(number.variable) + number.turn;
    if (number.modulus != 0) term %= number.modulus;
    return number.constant + number.factor * term + number.per_launch * launch;
  }
};

class Unroller {
  using Kind = Op::Kind;

 public:
  explicit Unroller(const Protocol& protocol) : protocol_(protocol) {
    result_.parties.resize(1 + protocol.ranks.size(), Party());
  }

  // Throws std::length_error if there are too many steps.
  Unrolled run() {
    for (int rank = 0; rank < std::ssize(protocol_.ranks); ++rank) {
      Frontier frontier;
      so_far_ = {};
      for (int launch = 0; launch < protocol_.launches; ++launch) {
        const Context context{.rank = rank, .launch = launch};
        add_block(protocol_.ranks[rank], context, frontier);
        end_launch(context, frontier);
      }
    }
    return std::move(result_);
  }

 private:
  void add_block(const Block& block, Context context, Frontier& frontier) {
    for (const Op& op : block) {
      const size_t first = result_.steps.size();
      add_for_each_value(op, context, frontier);
      if (op.kind == Kind::kLoad) context.loads[op.id] = first;
      for (size_t step = first; step < result_.steps.size(); ++step) context.tokens[op.id].set(step);
    }
  }

  // An op that uses a received value is unrolled for every value that it could be.
  void add_for_each_value(const Op& op, Context context, Frontier& frontier) {
    for (const int id : {op.peer.variable, op.patch.column.variable, op.value.variable}) {
      if (id == kNoId || context.values.contains(id)) continue;
      if (id == kFirstMailSlot) {
        context.loads[id] = result_.steps.size();
        add_op({.kind = Kind::kLoad, .line = op.line}, context, frontier);
      }
      const size_t load = context.loads.at(id);
      if (has_body(op.kind)) stop_control_at(load, context, frontier);
      const Frontier before = frontier;
      for (int value = 0; value < kMailValues; ++value) {
        Context assumed = context;
        assumed.values[id] = value;
        assumed.assumptions.emplace_back(load, value);
        Frontier after = before;
        add_for_each_value(op, assumed, after);
        frontier.include(after);
      }
      return;
    }
    add_op(op, context, frontier);
  }

  void add_op(const Op& op, const Context& context, Frontier& frontier) {
    const int value = context.evaluate(op.value);
    Context inside = context;
    inside.values.erase(kFirstMailSlot);  // a statement of the body reads the slot anew
    switch (op.kind) {
      case Kind::kIf: return add_block(value == op.equals ? op.body : op.otherwise, inside, frontier);
      case Kind::kParallel: return add_agents(op, value, inside, frontier);
      case Kind::kFor:
        for (int i = 0; i < value; ++i) {
          inside.values[op.id] = i;
          add_block(op.body, inside, frontier);
        }
        return;
      case Kind::kBarrier: add_op({.kind = Kind::kQuiet, .line = op.line}, context, frontier); break;
      default: break;
    }

    // Its parts for several peers are issued in any order.
    Frontier before = frontier;
    if (protocol_.dataflow && op.kind == Kind::kQuiet) before.include(so_far_);
    for (const int target : targets_of(op, context)) {
      const size_t index = add_step(step_of(op, target, context), context, before);
      if (op.kind == Kind::kBarrier || op.kind == Kind::kSync) join_party(op, context, index);
      if (is_local(op.to)) writers_[tensor_of(op.to, op, target, context)].set(index);
      (is_signal(op.kind) ? so_far_.issued : so_far_.finished).set(index);
      if (protocol_.dataflow && op.kind != Kind::kQuiet && op.kind != Kind::kBarrier) continue;
      (op.async || is_signal(op.kind) ? frontier.issued : frontier.finished).set(index);
    }
  }

  // Even in dataflow order, all that follows a branch or a loop depends on the value that it reads. A step
  // stands for that, so that it is ruled out with the code around it.
  void stop_control_at(size_t load, const Context& context, Frontier& frontier) {
    frontier.finished.set(add_step({.after_finished = StepSet().set(load)}, context, frontier));
  }

  void add_agents(const Op& op, int count, Context context, Frontier& frontier) {
    const bool outermost = context.crew == kNoId;
    context.party = static_cast<int>(result_.parties.size());
    result_.parties.emplace_back(count);
    if (outermost) context.crew = context.party;
    const Frontier before = frontier;
    for (int agent = 0; agent < count; ++agent) {
      context.member = context.values[op.id] = agent;
      if (outermost) context.scratch = ++scratches_;
      Frontier after = before;
      add_block(op.body, context, after);
      frontier.include(after);
    }
  }

  // The outputs are read as the launch ends. Signals and async transfers need only have been issued.
  void end_launch(const Context& context, Frontier& frontier) {
    if (protocol_.dataflow) frontier.include(so_far_);
    add_op({.kind = Kind::kCompute,
            .patch = {.rows = kRows, .columns = kColumns},
            .from = Memory::kOutput,
            .line = kEndOfLaunch},
           context, frontier);
    frontier.finished.set(result_.steps.size() - 1);
  }

  std::vector<int> targets_of(const Op& op, const Context& context) const {
    if (!has_peer(op.kind)) return {context.rank};
    std::vector<int> peers = peers_of(protocol_, context.rank, op.team);
    if (op.peer.constant == kEveryRank) return peers;
    return {peers.at(context.evaluate(op.peer))};
  }

  Step step_of(const Op& op, int target, const Context& context) {
    const bool uses_mail = op.kind == Kind::kMail || op.kind == Kind::kLoad;
    Step step{
        .kind = op.kind,
        .line = op.line,
        .rank = context.rank,
        .target = target,
        .word = uses_mail ? target * kMailSlots + op.index : (2 * target + op.team) * kCounters + op.index,
        .value = context.evaluate(op.value),
        .reset = op.reset,
        .touches = touches_of(op, target, context),
        .crew = context.crew};
    for (const int id : op.after) step.after_finished |= context.tokens.at(id);
    for (const Memory memory : {op.from, op.after_tensor}) {
      if (protocol_.dataflow && is_local(memory))
        step.after_finished |= writers_[tensor_of(memory, op, target, context)];
    }
    return step;
  }

  size_t add_step(Step step, const Context& context, const Frontier& frontier) {
    const size_t index = result_.steps.size();
    if (index == kMostSteps) throw std::length_error("too many steps");
    step.after_finished |= frontier.finished;
    step.after_issued |= frontier.issued;
    for (const auto& [load, assumed] : context.assumptions) {
      step.after_finished.set(load);
      for (int value = 0; value < kMailValues; ++value) {
        if (value != assumed) result_.steps[load].ruled_out[value].set(index);
      }
    }
    result_.steps.push_back(std::move(step));
    return index;
  }

  // Party 0 is all ranks, and party 1 + r is the team whose first rank is r.
  void join_party(const Op& op, const Context& context, size_t index) {
    Step& step = result_.steps[index];
    step.party = context.party;
    step.member = context.member;
    if (op.kind == Kind::kBarrier) {
      const std::vector<int> peers = peers_of(protocol_, context.rank, op.team);
      step.party = op.team ? 1 + peers.front() : 0;
      step.member = static_cast<int>(std::ranges::find(peers, context.rank) - peers.begin());
      result_.parties[step.party].resize(peers.size());
    }
    result_.parties.at(step.party)[step.member].set(index);
  }

  // The mailboxes are the tensors below 0.
  int tensor_of(Memory memory, const Op& op, int owner, const Context& context) {
    const int copy = memory == Memory::kWindow    ? static_cast<int>(op.team)
                     : memory == Memory::kScratch ? context.scratch
                                                  : context.launch;
    const std::tuple key(memory, memory == Memory::kWindow ? owner : context.rank, copy);
    return tensors_.try_emplace(key, static_cast<int>(tensors_.size())).first->second;
  }

  std::vector<Touch> touches_of(const Op& op, int target, const Context& context) {
    using Mode = Touch::Mode;
    if (op.kind == Kind::kMail || op.kind == Kind::kLoad)
      return {{-1 - target, 1U << op.index, op.kind == Kind::kMail ? Mode::kWrite : Mode::kRead}};

    std::bitset<kRows * kColumns> elements;
    for (int row = op.patch.row; row < op.patch.row + op.patch.rows; ++row) {
      for (int i = 0; i < op.patch.columns; ++i)
        elements.set(row * kColumns + context.evaluate(op.patch.column) + i * op.patch.step);
    }
    std::vector<Touch> touches;
    const auto touch = [&](Memory memory, int owner, Mode mode, bool from_issue = false) {
      if (memory != Memory::kFresh)
        touches.push_back({tensor_of(memory, op, owner, context), elements, mode, from_issue});
    };
    touch(op.from, context.rank, Mode::kRead, is_put(op.kind));
    touch(op.to, context.rank, Mode::kWrite);
    if (op.kind == Kind::kPut) touch(Memory::kWindow, target, Mode::kWrite);
    if (op.kind == Kind::kPutAdd) touch(Memory::kWindow, target, Mode::kAdd);
    if (op.kind == Kind::kGet) touch(Memory::kWindow, target, Mode::kRead);
    return touches;
  }

  const Protocol& protocol_;
  Unrolled result_;
  std::map<std::tuple<Memory, int, int>, int> tensors_;
  int scratches_ = 0;
  // These two are for dataflow order.
  Frontier so_far_;                 // all of the rank's steps, of which the signals need only be issued
  std::map<int, StepSet> writers_;  // of each local tensor
};

}  // namespace

std::optional<Unrolled> unroll(const Protocol& protocol) {
  try {
    return Unroller(protocol).run();
  } catch (const std::length_error&) {
    return std::nullopt;
  }
}

}  // namespace flowverify::judge
