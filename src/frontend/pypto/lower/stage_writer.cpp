#include "frontend/pypto/lower/stage_writer.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/sorted.h"
#include "frontend/pypto/lower/opcodes/table.h"
#include "frontend/pypto/recording.h"
#include "ir/visit.h"

namespace flowverify::pypto {
namespace {

constexpr size_t kFewTokens = 4;
constexpr int64_t kMaxExprSize = 100'000;

}  // namespace

void append(Tokens& tokens, const Tokens& more) { tokens.insert(tokens.end(), more.begin(), more.end()); }

ir::Call StageWriter::new_body(ir::Body body) {
  body.name.insert(0, body_prefix_);
  return Builder::new_body(std::move(body));
}

void StageWriter::use_words(const AuthorsWords& words) {
  words_ = &words;
  first_repeat_ = static_cast<int32_t>(program.repeats.size());
  words.describe_language(program);
}

const StageWriter::Adopted& StageWriter::adopt(ExprId id) {
  if (const auto known = adopted_.find(id); known != adopted_.end()) return known->second;
  ir::Expr node = algebra_.exprs()[id];
  Adopted result{.size = 1};
  if (node.kind == ir::ExprKind::kLoad) result.loads.push_back(id);
  for (ExprId* operand : {&node.a, &node.b, &node.c}) {
    if (*operand == ir::kNone) continue;
    const Adopted& part = adopt(*operand);
    *operand = part.id;
    result.size += part.size;
    pypto::append(result.loads, part.loads);
  }
  if (result.size > kMaxExprSize) refuse("a scalar expression has more than {} operators", kMaxExprSize);
  sort_without_repeats(result.loads);
  result.id = program.exprs.make(node);
  return adopted_[id] = std::move(result);
}

// An expression's operands come before it.
bool StageWriter::reads_elements(ExprId id) {
  const auto reads = [&](ExprId operand) { return operand != ir::kNone && reads_elements_[operand]; };
  while (std::ssize(reads_elements_) <= id) {
    const ir::Expr& node = algebra_.exprs()[static_cast<ExprId>(reads_elements_.size())];
    reads_elements_.push_back(node.kind == ir::ExprKind::kLoad || reads(node.a) || reads(node.b) ||
                              reads(node.c));
  }
  return reads(id);
}

ir::Location StageWriter::location() {
  const std::string_view file = cause_->line.file.empty() ? kManifest : cause_->line.file;
  const int32_t repeat = cause_->line.repeat;
  return {file_number(file_prefix_ + std::string(file)), cause_->line.number,
          repeat == ir::kNone ? repeat : first_repeat_ + repeat};
}

void StageWriter::steer(Action action, Tokens after, Tokens gives) {
  const auto adopt_in_place = [&](ExprId& id) {
    const Adopted& adopted = adopt(id);
    for (const ExprId load : adopted.loads) pypto::append(after, load_guards_[load]);
    id = adopted.id;
  };
  ir::for_each_expr(action, adopt_in_place);
  ir::Origin origin = cause_->origin;
  origin.cycles = 0;  // `work` gives them to one statement
  Builder::append({std::move(action), location(), std::move(after), std::move(gives)}, std::move(origin));
}

ir::TokenId StageWriter::work(Action action, Tokens after) {
  const bool is_join =
      std::holds_alternative<ir::Join>(action) || std::holds_alternative<ir::Handover>(action);
  given_.push_back(new_token());
  steer(std::move(action), std::move(after), {given_.back()});
  if (!is_join && !std::exchange(cause_->billed, true)) {
    program.provenance.origins.back().cycles = cause_->origin.cycles;
  }
  return given_.back();
}

ir::TokenId StageWriter::compute(std::string_view operation, std::vector<ir::Operand> inputs,
                                 std::vector<ir::Region> outputs, Tokens after,
                                 const ir::Attributes& attributes) {
  const ir::OperationId id = ir::operation_named(operation).value();
  const ir::Operation& row = ir::operation(id);
  if (std::ssize(inputs) < row.min_inputs || std::ssize(inputs) > row.max_inputs) {
    misfit("it has the wrong number of inputs");
  }
  ir::Compute compute{id, std::move(inputs), std::move(outputs), ir::attributes_of(row, attributes)};
  return work(std::move(compute), std::move(after));
}

Tokens StageWriter::shortened(Tokens tokens) {
  sort_without_repeats(tokens);
  return tokens.size() <= kFewTokens ? tokens : Tokens{work(ir::Join{}, std::move(tokens))};
}

ir::Block StageWriter::collect_body(const std::function<void()>& fill) {
  return collect([&] {
    const CausePtr entry = cause_;
    fill();
    if (given_.empty()) return;
    cause_ = entry;
    steer(ir::Rebind{}, {}, std::exchange(given_, {}));
    ir::Block& block = current_block();
    std::rotate(block.begin(), block.end() - 1, block.end());
  });
}

void StageWriter::attempt(const std::function<void()>& lower) {
  const CausePtr cause = cause_;
  const auto about = [&](const std::exception& error) {
    cause_ = cause;
    const std::string& opcode = cause->origin.opcode;
    const bool named = opcode.empty() || std::string_view(error.what()).find(opcode) != std::string::npos;
    return named ? std::string(error.what()) : fmt::format("{}: {}", opcode, error.what());
  };
  try {
    lower();
  } catch (const GraphFault& fault) {
    steer(ir::Fail{fault.kind, about(fault)});
  } catch (const UnsupportedForm& form) {
    unsupported(about(form));
  }
}

void StageWriter::unsupported(const std::string& what) {
  if (unsupported_.insert(what).second) program.unsupported.push_back({what, location()});
}

void StageWriter::charge(size_t operations) {
  charged_ += static_cast<int64_t>(operations);
  if (charged_ > limits::kStatements) {
    refuse("it has more than {} operations with its calls inlined", limits::kStatements);
  }
}

}  // namespace flowverify::pypto
