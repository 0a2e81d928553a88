#pragma once

// Writes the program of one stage of a recording. It notes which of PyPTO's operations each statement came
// from, and turns faults in the graph into statements. An expression enters the program only when a statement
// uses it, so that two graphs which do the same give the same bytes.

#include <fmt/core.h>

#include <functional>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "frontend/pypto/lower/algebra.h"
#include "frontend/pypto/names/authors_words.h"
#include "ir/builder.h"

namespace flowverify::pypto {

using Tokens = std::vector<ir::TokenId>;
using ir::Action;

void append(Tokens& tokens, const Tokens& more);

// The graph is well formed, but cannot be right. This fails its stage.
class GraphFault : public std::runtime_error {
 public:
  GraphFault(FindingKind kind, const std::string& message) : std::runtime_error(message), kind(kind) {}
  FindingKind kind;
};

// For operands that do not fit their operation or each other.
template <class... Args>
[[noreturn]] void misfit(fmt::format_string<Args...> format, Args&&... args) {
  throw GraphFault(FindingKind::kOutOfBounds, fmt::format(format, std::forward<Args>(args)...));
}

// What a statement came from.
struct Cause {
  Line line;
  ir::Origin origin;
  mutable bool billed = false;  // its cycles go to the first statement that does its work
};
using CausePtr = std::shared_ptr<const Cause>;

class StageWriter : ir::Builder {
 public:
  explicit StageWriter(ir::Program start) : Builder(std::move(start)) {}

  using Builder::collect;
  using Builder::new_scalar;
  using Builder::new_token;
  using Builder::program;

  bool adds_probes = false;  // see probes.h

  // In a program of several kernels, these go before the names of the bodies and of the source files of the
  // kernel at hand.
  void set_prefixes(std::string of_bodies, std::string of_files) {
    body_prefix_ = std::move(of_bodies);
    file_prefix_ = std::move(of_files);
  }

  ir::Call new_body(ir::Body body);

  Algebra& algebra() { return algebra_; }

  // Must come before anything of a kernel is written.
  void use_words(const AuthorsWords& words);
  const TensorNames& names() const { return words_->names(); }

  ir::BufferId buffer(ir::Buffer buffer) { return new_buffer(std::move(buffer)); }

  // Whatever uses this load will come after these tokens.
  void guard_load(ExprId load, Tokens after) { load_guards_[load] = std::move(after); }

  bool reads_elements(ExprId id);  // of a tensor

  const CausePtr& cause() const { return cause_; }
  void set_cause(CausePtr cause) { cause_ = std::move(cause); }

  // `steer` adds a statement as it is given. `work` and `compute` add one that gives a new token, and return
  // that.
  void steer(Action action, Tokens after = {}, Tokens gives = {});
  ir::TokenId work(Action action, Tokens after);
  ir::TokenId compute(std::string_view operation, std::vector<ir::Operand> inputs,
                      std::vector<ir::Region> outputs, Tokens after, const ir::Attributes& attributes = {});
  // Adds statements that were collected earlier.
  void splice(const ir::Block& block) {
    current_block().insert(current_block().end(), block.begin(), block.end());
  }
  // The same dependencies in a few tokens.
  Tokens shortened(Tokens tokens);

  // As `collect`, but the block starts by emptying the tokens that its statements give.
  ir::Block collect_body(const std::function<void()>& fill);

  // Runs `lower`, and turns what it finds wrong or unsupported into part of the program.
  void attempt(const std::function<void()>& lower);
  void unsupported(const std::string& what);

  // Counts operations as they are inlined, and refuses too many.
  void charge(size_t operations);

 private:
  struct Adopted {
    ExprId id = ir::kNone;  // in the program
    int64_t size = 0;       // as a tree
    std::vector<ExprId> loads;
  };
  const Adopted& adopt(ExprId id);
  ir::Location location();

  std::string body_prefix_;
  std::string file_prefix_;
  const AuthorsWords* words_ = nullptr;
  int32_t first_repeat_ = 0;  // of the kernel at hand, in Program::repeats
  Algebra algebra_;
  CausePtr cause_ = std::make_shared<Cause>();
  Tokens given_;  // in the body at hand
  int64_t charged_ = 0;
  std::unordered_map<ExprId, Adopted> adopted_;
  std::unordered_map<ExprId, Tokens> load_guards_;
  std::vector<bool> reads_elements_;  // of the algebra's first expressions
  std::set<std::string> unsupported_;
};

}  // namespace flowverify::pypto
