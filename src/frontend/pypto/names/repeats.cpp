#include "frontend/pypto/names/repeats.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

namespace flowverify::pypto {
namespace {

// One run of a line makes any number of views beside its real work, so a line's repeats are counted by the
// operations of the highest grade on it.
int grade_of(const Operation& operation) {
  if (operation.opcode == "VIEW" || operation.opcode == "NOP") return 0;
  return operation.opcode.starts_with("ASSEMBLE") ? 1 : 2;
}

// Numbers the operations that have the same line, the same note and the same opcode, in the order in which
// Python made them. PyPTO traces each side of a branch apart, so both sides start from the same numbers.
class RepeatCounter {
 public:
  struct Counted {
    const Function* function = nullptr;
    Operation* operation = nullptr;
    int32_t number = 0;
    const int32_t* count = nullptr;  // which is final once the walk has ended
  };

  explicit RepeatCounter(Bodies& bodies) : bodies_(bodies) {}

  void walk(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (const auto* loop = std::get_if<Step::Loop>(&step.action)) {
        walk(loop->body);
      } else if (const auto* branch = std::get_if<Step::Branch>(&step.action)) {
        walk_both_sides(*branch);
      } else if (const std::string& body = std::get<Step::Call>(step.action).body;
                 seen_.insert(body).second) {
        count_in(bodies_.find(body)->second.back());
      }
    }
  }

  const std::vector<Counted>& counted() const { return counted_; }

  // Whether Python went on to another line after this one, and then came back.
  bool is_revisited(const Line& line) const { return visits_.at({line.file, line.number}) > 1; }

 private:
  void set(int32_t& count, int32_t value) { journal_.emplace_back(&count, std::exchange(count, value)); }

  void walk_both_sides(const Step::Branch& branch) {
    const size_t start = journal_.size();
    walk(branch.then);
    std::vector<std::pair<int32_t*, int32_t>> reached;
    for (; journal_.size() > start; journal_.pop_back()) {
      const auto [count, before] = journal_.back();
      reached.emplace_back(count, std::exchange(*count, before));
    }
    walk(branch.otherwise);
    for (const auto& [count, value] : reached) {
      if (value > *count) set(*count, value);
    }
  }

  void count_in(Function& function) {
    std::vector<Operation*> written;
    std::map<std::pair<int32_t, int32_t>, int> grades;
    for (Operation& operation : function.operations) {
      if (operation.source.file == ir::kNone || operation.source.is_inherited) continue;
      written.push_back(&operation);
      int& grade = grades[{operation.source.file, operation.source.line}];
      grade = std::max(grade, grade_of(operation));
    }
    std::ranges::sort(written, {}, &Operation::magic);

    std::set<const int32_t*> windows;
    SourceLine previous;
    for (Operation* operation : written) {
      const SourceLine& source = operation->source;
      if (source.file != previous.file || source.line != previous.line)
        ++visits_[{function.files[source.file], source.line}];
      previous = source;
      if (grade_of(*operation) < grades[{source.file, source.line}]) continue;
      int32_t& count =
          counts_[{function.files[source.file], source.line, operation->unrolled, operation->opcode}];
      // One call makes a body that binds both a data window and its signals.
      if (operation->opcode != "BIND_TENSOR" || windows.insert(&count).second) set(count, count + 1);
      counted_.push_back({&function, operation, count - 1, &count});
    }
  }

  Bodies& bodies_;
  std::set<std::string_view> seen_;
  std::map<std::tuple<std::string_view, int32_t, std::string_view, std::string_view>, int32_t> counts_;
  std::vector<std::pair<int32_t*, int32_t>> journal_;  // each change to a count, with the value before it
  std::vector<Counted> counted_;
  std::map<std::pair<std::string_view, int32_t>, int32_t> visits_;
};

// Tells an operation from the others that write parts of the same tensor.
uint64_t edge_key(const Operation& operation) {
  const Magic input = operation.inputs.empty() ? 0 : operation.inputs[0];
  return static_cast<uint64_t>(operation.outputs[0]) << 32 ^ static_cast<uint64_t>(input);
}

}  // namespace

Repeats::Repeats(const Manifest& manifest, Bodies& first_stage, SourceFiles& sources) {
  RepeatCounter counter(first_stage);
  counter.walk(manifest.control);
  for (const auto& [function, operation, number, count] : counter.counted()) {
    // One matmul or one `a * b * c` makes several like operations, and to call those repeats would mislead.
    const auto is_one_calculation = [&, &made = *operation](const Line& line) {
      const PythonSource& text = sources[line.file];
      return !made.opcode.starts_with("SHMEM_") && !made.opcode.starts_with("ASSEMBLE") &&
             !counter.is_revisited(line) && text.statement_at(line.number) != nullptr &&
             !text.is_unrolled(line.number);
    };
    std::string label = operation->unrolled;
    if (*count > 1 && !is_one_calculation(line_in(function->files, operation->source)))
      label += fmt::format("{}repeat {} of {}", label.empty() ? "" : ", ", number + 1, *count);
    SourceLine& source = operation->source;
    if (label.empty()) {
      made_once_.emplace(source.line, function->files[source.file], operation->opcode);
      continue;
    }
    source.repeat =
        position_of({function->files[source.file], source.line, std::move(label), number, *count});
  }
  for (auto& [name, functions] : first_stage) spread_to_neighbours(functions.back());
}

int32_t Repeats::position_of(Repeat repeat) {
  const auto [known, is_new] =
      by_line_file_and_label_.try_emplace({repeat.line, repeat.file, repeat.label}, repeats_.size());
  if (is_new) repeats_.push_back(std::move(repeat));
  return known->second;
}

bool Repeats::is_of_line(int32_t repeat, const Function& function, const Operation& operation) const {
  const SourceLine& source = operation.source;
  return repeat != ir::kNone && source.file != ir::kNone && repeats_[repeat].line == source.line &&
         repeats_[repeat].file == function.files[source.file];
}

// A pass that replaces an operation keeps the tensor that it made, so tensors lead from stage to stage.
void Repeats::carry_over(const Function& earlier, Function& later) const {
  if (repeats_.empty()) return;
  std::unordered_map<uint64_t, int32_t> by_edge;
  std::unordered_map<Magic, int32_t> by_result;  // kNone where several repeats write the tensor
  for (const Operation& operation : earlier.operations) {
    const int32_t repeat = operation.source.repeat;
    if (repeat == ir::kNone || operation.outputs.empty()) continue;
    by_edge.emplace(edge_key(operation), repeat);
    int32_t& only = by_result.try_emplace(operation.outputs[0], repeat).first->second;
    if (only != repeat) only = ir::kNone;
  }
  for (Operation& operation : later.operations) {
    SourceLine& source = operation.source;
    if (source.file == ir::kNone || operation.outputs.empty()) continue;
    const auto take_from = [&](const auto& table, const auto& key) {
      const auto found = table.find(key);
      if (found != table.end() && is_of_line(found->second, later, operation)) source.repeat = found->second;
      return source.repeat != ir::kNone;
    };
    if (!operation.unrolled.empty() &&
        take_from(by_line_file_and_label_,
                  std::tie(source.line, later.files[source.file], operation.unrolled)))
      continue;
    if (!take_from(by_edge, edge_key(operation))) take_from(by_result, operation.outputs[0]);
  }
  spread_to_neighbours(later);
}

// What feeds an operation from its own line belongs to its repeat. That is settled before what it feeds,
// since one repeat's result may be the next one's operand.
void Repeats::spread_to_neighbours(Function& function) const {
  std::vector<const Operation*> known;
  std::unordered_multimap<Magic, Operation*> makers;
  std::unordered_multimap<Magic, Operation*> readers;
  std::set<int32_t> lines;
  for (const Operation& operation : function.operations) {
    if (operation.source.repeat == ir::kNone) continue;
    known.push_back(&operation);
    lines.insert(operation.source.line);
  }
  for (Operation& operation : function.operations) {
    if (operation.source.repeat != ir::kNone || !lines.contains(operation.source.line) ||
        operation.source.file == ir::kNone)
      continue;
    if (made_once_.contains(
            std::tie(operation.source.line, function.files[operation.source.file], operation.opcode)))
      continue;
    for (const Magic tensor : operation.outputs) makers.emplace(tensor, &operation);
    for (const Magic tensor : operation.inputs) readers.emplace(tensor, &operation);
  }
  if (makers.empty() && readers.empty()) return;
  // By magic, since a pass that only reorders operations must not change their repeats.
  std::ranges::sort(known, {}, &Operation::magic);

  const auto spread = [&](auto& neighbours, std::vector<Magic> Operation::*side) {
    std::set<std::pair<Magic, int32_t>> tried;  // a tensor, for a line
    for (size_t next = 0; next < known.size(); ++next) {
      const Operation& from = *known[next];
      for (const Magic tensor : from.*side) {
        const auto [begin, end] = neighbours.equal_range(tensor);
        if (begin == end || !tried.emplace(tensor, from.source.line).second) continue;
        for (auto at = begin; at != end; ++at) {
          Operation& to = *at->second;
          if (to.source.repeat != ir::kNone || !is_of_line(from.source.repeat, function, to)) continue;
          to.source.repeat = from.source.repeat;
          known.push_back(&to);
        }
      }
    }
  };
  spread(makers, &Operation::inputs);
  spread(readers, &Operation::outputs);
}

}  // namespace flowverify::pypto
