// Sizes up inlining from the call graph, so that a file that would explode is refused before any of it is
// done.

#include <unordered_map>

#include "base/limits.h"
#include "frontend/fv/read/syntax.h"

namespace flowverify::fv {
namespace {

class InlinedSize {
 public:
  explicit InlinedSize(const File& file) {
    for (const Function& function : file.functions) functions_[function.name] = {&function};
  }

  int64_t of(const Clauses& clauses) {
    int64_t size = 0;
    for (const Clause& clause : clauses) {
      enter(clause.at);
      size +=
          1 + of(clause.parts) + of(clause.after) + of(clause.gives) + of(clause.body) + of(clause.otherwise);
      leave(clause.at, size);
    }
    return size;
  }

  int64_t of(const Node& node) {
    enter(node.at);
    const int64_t size = 1 + of(node.parts) + (node.kind == Node::Kind::kCall ? of_callee(node) : 0);
    leave(node.at, size);
    return size;
  }

 private:
  static constexpr int64_t kUnseen = -1;
  static constexpr int64_t kOpen = -2;
  struct Entry {
    const Function* function = nullptr;
    int64_t size = kUnseen;
    int height = 0;
  };

  int64_t of(const std::vector<Node>& nodes) {
    int64_t size = 0;
    for (const Node& node : nodes) size += of(node);
    return size;
  }

  int64_t of_callee(const Node& call) {
    const auto found = functions_.find(call.text);
    if (found == functions_.end()) return 0;
    Entry& entry = found->second;
    if (entry.size == kOpen) fail(call.at, "'{}' calls itself, but functions are inlined", call.text);
    if (entry.size == kUnseen) {
      entry.size = kOpen;
      const int outer = std::exchange(deepest_, depth_);
      int64_t size = of(entry.function->body);
      for (const Function::Formal& formal : entry.function->formals) size += of(formal.type);
      entry.size = size;
      entry.height = std::exchange(deepest_, outer) - depth_;
    }
    reach(call.at, depth_ + entry.height);
    return entry.size;
  }

  void reach(Position at, int depth) {
    // Blocks and expressions may each nest to the limit.
    if (depth > 2 * limits::kNesting) {
      fail(at, "with its functions inlined, this is nested more than {} deep", 2 * limits::kNesting);
    }
    deepest_ = std::max(deepest_, depth);
  }

  void enter(Position at) { reach(at, ++depth_); }

  void leave(Position at, int64_t size) {
    --depth_;
    if (size > limits::kStatements) {
      fail(at, "with its functions inlined, the program has more than {} terms", limits::kStatements);
    }
  }

  std::unordered_map<std::string_view, Entry> functions_;
  int depth_ = 0;
  int deepest_ = 0;
};

}  // namespace

void check_inlining(const File& file) {
  InlinedSize size(file);
  size.of(file.kernel.body);
  if (file.reference) size.of(file.reference->body);
  int64_t header = 0;
  const auto add = [&](const Node& node) {
    header += size.of(node);
    if (header > limits::kStatements)
      fail(node.at, "the declarations have more than {} terms", limits::kStatements);
  };
  for (const Setting& setting : file.settings) {
    for (const Node* part : {&setting.value, &setting.low, &setting.high}) add(*part);
  }
  for (const Function::Formal& formal : file.kernel.formals) add(formal.type);
}

}  // namespace flowverify::fv
