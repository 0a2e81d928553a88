#include "frontend/outline.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <optional>
#include <set>

#include "frontend/fv/print/spelling.h"

namespace flowverify::frontend {
namespace {

// Puts each kind of statement into words. Those that only steer give nothing.
class Phraser {
 public:
  explicit Phraser(const ir::Program& program) : program_(program), spell_(program) {
    // A listing numbers the buffers that share a name, and those numbers differ from stage to stage.
    for (size_t id = 0; id < program.buffers.size(); ++id)
      spell_.buffers[id] = program.buffers[id].name.empty() ? "<temporary>" : program.buffers[id].name;
  }

  std::optional<WorkItem> operator()(const ir::Compute& compute) const {
    const auto operand_text = [&](const ir::Operand& input) { return operand(input); };
    const auto typed_text = [&](const ir::Region& output) {
      return name_of(program_.buffers[output.buffer].type);
    };
    return WorkItem{
        .noun = std::string(ir::operation(compute.operation).name),
        .phrases = {
            compute.inputs.empty() ? "" : "of " + fv::listed(compute.inputs, operand_text),
            "into " + fv::listed(compute.outputs, [&](const ir::Region& output) { return region(output); }),
            "in " + fv::listed(compute.outputs, typed_text),
            compute.attributes.empty() ? "" : fmt::format("with attributes {}", compute.attributes)}};
  }

  std::optional<WorkItem> operator()(const ir::Transfer& transfer) const {
    const char* const timing = transfer.async ? "that is async" : "that blocks";
    if (transfer.kind == ir::Transfer::Kind::kGet) {
      return message("get", {"of " + region(transfer.remote), "from " + peer(transfer.peer),
                             "into " + region(transfer.local), timing});
    }
    return message("put", {"of " + region(transfer.local), "into " + region(transfer.remote),
                           "to " + peer(transfer.peer),
                           transfer.kind == ir::Transfer::Kind::kPutAdd ? "that adds" : "that overwrites",
                           timing, queue(transfer.queue), atomic_unit(transfer.remote)});
  }

  std::optional<WorkItem> operator()(const ir::Signal& signal) const {
    return message("signal",
                   {"on " + counters(signal.counters), "to " + peer(signal.peer),
                    (signal.set ? "that sets " : "that adds ") + spell_.expr(signal.value),
                    order(signal.ordering, false, true), scope(signal.ordering.system), queue(signal.queue)});
  }

  std::optional<WorkItem> operator()(const ir::Wait& wait) const {
    return message(wait.any ? "wait_any" : "wait",
                   {awaited(wait.comparison) + spell_.expr(wait.value), "on " + counters(wait.counters),
                    (wait.reset ? "with " : "without ") + program_.language.reset,
                    wait.take ? "with take" : "without take",
                    order(wait.ordering, true, wait.reset || wait.take), scope(wait.ordering.system)});
  }

  std::optional<WorkItem> operator()(const ir::Atomic& atomic) const {
    const char* const verb = atomic.kind == ir::Atomic::Kind::kFetchAdd ? "that adds " : "that writes ";
    const std::optional<ir::Word>& word = atomic.word;
    const bool is_block_wide = word && word->sharing == ir::Word::Sharing::kNothing;
    return message((word ? "atomic " : "") + std::string(ir::atomic_name(atomic.kind)),
                   {"on " + (word ? spell_.word(*word) : counters(atomic.counter)),
                    word ? "" : "at " + peer(atomic.peer),
                    atomic.value == ir::kNone ? "" : verb + spell_.expr(atomic.value),
                    atomic.expected == ir::kNone ? "" : "that expects " + spell_.expr(atomic.expected),
                    order(atomic.ordering, atomic.reads(), atomic.writes()),
                    is_block_wide ? "at block scope" : scope(atomic.ordering.system)});
  }

  std::optional<WorkItem> operator()(const ir::Load& load) const {
    const auto until = [&](const ir::Load::Until& test) {
      return awaited(test.equal ? ir::Comparison::kEqual : ir::Comparison::kNotEqual) +
             spell_.expr(test.bits);
    };
    return message(load.until ? "poll" : "load",
                   {"of " + spell_.pointers(load.from), load.until ? until(*load.until) : "",
                    "into " + region(load.output),
                    fmt::format("in {}", name_of(program_.buffers[load.output.buffer].type)),
                    load.other ? "with other " + operand(*load.other) : "without other"});
  }

  std::optional<WorkItem> operator()(const ir::Store& store) const {
    const std::string_view combine = fv::combine_word(store.combine);
    return message("store",
                   {"of " + operand(store.value), "into " + spell_.pointers(store.to),
                    combine.empty() ? "that overwrites" : fmt::format("that is an atomic {}", combine),
                    combine.empty() ? "" : scope(store.system)});
  }

  std::optional<WorkItem> operator()(const ir::Copy& copy) const {
    constexpr std::array kTimings{"that is async", "that frees its source", "that blocks"};
    return message("transfer", {"of " + spell_.address(copy.from), "into " + spell_.address(copy.to),
                                fmt::format("with {} bytes", spell_.expr(copy.bytes)),
                                kTimings.at(static_cast<size_t>(copy.done))});
  }

  std::optional<WorkItem> operator()(const ir::ThreadBarrier& /*barrier*/) const {
    return message("thread barrier", {});
  }

  std::optional<WorkItem> operator()(const ir::Poll& poll) const {
    return message("poll", {"of " + region(poll.window),
                            awaited(poll.equal ? ir::Comparison::kEqual : ir::Comparison::kNotEqual) +
                                operand(poll.value),
                            "into " + region(poll.output)});
  }

  std::optional<WorkItem> operator()(const ir::MemoryFence& fence) const {
    return message("memory_fence", {scope(fence.system)});
  }

  std::optional<WorkItem> operator()(const ir::Clear& clear) const {
    return message("clear", {"of " + region(clear.region)});
  }
  std::optional<WorkItem> operator()(const ir::Barrier& barrier) const {
    return message("barrier",
                   {spell_.groups[barrier.group].empty() ? "" : "of " + spell_.groups[barrier.group]});
  }
  std::optional<WorkItem> operator()(const ir::Fence& /*fence*/) const { return message("fence", {}); }
  std::optional<WorkItem> operator()(const ir::Quiet& /*quiet*/) const { return message("quiet", {}); }
  std::optional<WorkItem> operator()(const ir::Sync& /*sync*/) const { return message("sync", {}); }
  std::optional<WorkItem> operator()(const auto& /*steers*/) const { return std::nullopt; }

 private:
  static WorkItem message(std::string noun, std::vector<std::string> phrases) {
    return {.noun = std::move(noun), .communicates = true, .phrases = std::move(phrases)};
  }

  static std::string awaited(ir::Comparison comparison) {
    constexpr std::array kWords{"for at least ", "for ",           "for anything but ",
                                "for at most ",  "for more than ", "for less than "};
    return kWords.at(static_cast<size_t>(comparison));
  }

  static std::string order(const ir::Ordering& ordering, bool reads, bool writes) {
    const std::string_view word = fv::order_word(ordering, reads, writes);
    if (word == "relaxed") return "that is relaxed";
    if (!word.empty()) return fmt::format("that only {}s", word);
    return !writes ? "that acquires" : !reads ? "that releases" : "that acquires and releases";
  }

  static std::string scope(bool system) { return system ? "at system scope" : "at device scope"; }
  std::string queue(ir::ExprId id) const {
    return id == ir::kNone ? "in no queue" : "in queue " + spell_.expr(id);
  }

  std::string atomic_unit(const ir::Region& window) const {
    const int32_t bytes = program_.buffers[window.buffer].atomic_bytes;
    return bytes == 0 ? "that lands by elements" : fmt::format("that lands in units of {} bytes", bytes);
  }

  std::string operand(const ir::Operand& input) const {
    const auto* number = std::get_if<ir::Number>(&input);
    if (number == nullptr) return region(std::get<ir::Region>(input));
    return number->expr == ir::kNone ? fmt::to_string(number->literal) : spell_.expr(number->expr);
  }

  std::string region(const ir::Region& box) const { return spell_.region(box); }
  std::string peer(ir::ExprId id) const { return id == ir::kNone ? "all peers" : "peer " + spell_.expr(id); }

  // As findings name them: "arrived[0, 1]" rather than "arrived[0:1, 1:2]".
  std::string counters(ir::Region box) const {
    for (ir::Axis& axis : box.axes) {
      if (program_.exprs.constant_value(axis.extent) == 1) axis.extent = ir::kNone;
    }
    return region(box);
  }

  const ir::Program& program_;
  fv::Spelling spell_;
};

}  // namespace

bool names_elements(std::string_view phrase) {
  return phrase.starts_with("of ") || phrase.starts_with("into ") || phrase.starts_with("on ");
}

Outline::Outline(const ir::Program& program, bool by_line) : program(program) {
  const Phraser phraser(program);
  const std::vector<ir::Origin>& origins = program.provenance.origins;
  std::set<std::string_view> transfer_opcodes;
  std::map<std::pair<int32_t, int64_t>, std::set<std::string>> steps;  // of each of the compiler's operations
  for (ir::StatementId id = 0; id < std::ssize(program.statements); ++id) {
    std::optional<WorkItem> item = std::visit(phraser, program.statements[id].action);
    if (!item) continue;
    item->statement = id;
    if (const ir::Location& where = program.statements[id].where; by_line) {
      item->group = {program.files[where.file], where.line,
                     where.repeat == ir::kNone ? "" : program.repeats[where.repeat]};
    }
    item->group.kind = item->noun;
    if (item->communicates && !origins.empty()) transfer_opcodes.insert(origins[id].opcode);
    if (!origins.empty() && item->noun != "copy")
      steps[{origins[id].function, origins[id].id}].insert(item->noun);
    items.push_back(std::move(*item));
  }
  for (WorkItem& item : items) {
    groups[item.group].push_back(&item);
    // A copy, or the cast that is part of a put, is not what its opcode names.
    if (origins.empty() || item.noun == "copy") continue;
    const ir::Origin& origin = origins[item.statement];
    if (origin.opcode.empty() || transfer_opcodes.contains(origin.opcode)) continue;
    const bool is_one_step = steps[{origin.function, origin.id}].size() > 1;
    item.noun = is_one_step ? fmt::format("{} in {}", item.noun, origin.opcode) : origin.opcode;
  }
}

std::string Outline::place_of(const WorkItem& item) const {
  const ir::Location& where = program.statements[item.statement].where;
  const std::string& path = program.files[where.file];
  return fmt::format("{}:{}{}", path.substr(path.rfind('/') + 1), where.line,
                     where.repeat == ir::kNone ? "" : " (" + program.repeats[where.repeat] + ")");
}

}  // namespace flowverify::frontend
