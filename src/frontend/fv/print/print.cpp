#include "frontend/fv/print/print.h"

#include <fmt/core.h>

#include <array>

#include "frontend/fv/print/statement_text.h"

namespace flowverify::fv {
namespace {

constexpr size_t kCommentColumn = 80;

class Printer {
 public:
  explicit Printer(const ir::Program& program)
      : program_(program),
        spell_(program),
        texts_(spell_statements(program, spell_)),
        printed_(program.bodies.size()) {}

  std::string run() && {
    header();
    ++depth_;
    if (dataflow()) line("order dataflow");
    line("explicit");
    for (const ir::Argument& argument : program_.arguments) {
      if (argument.same_as == ir::kNone) continue;
      line(fmt::format("# {} is the same memory as {}", spell_.buffers[argument.buffer],
                       spell_.buffers[program_.arguments[argument.same_as].buffer]));
    }
    for (const ir::Unsupported& gap : program_.unsupported) {
      line(fmt::format("unsupported({})", one_line(gap.what)), place(gap.where));
    }
    out_ += '\n';
    block(program_.main);
    return std::move(out_) + "}\n";
  }

 private:
  bool dataflow() const { return program_.order == ir::Order::kDataflow; }

  void line(std::string_view text, std::string_view comment = {}) {
    const size_t start = out_.size();
    out_.append(2 * depth_, ' ').append(text);
    if (!comment.empty()) {
      out_.resize(std::max(out_.size(), start + kCommentColumn), ' ');
      out_.append("  # ").append(comment);
    }
    out_ += '\n';
  }

  void header() {
    line(fmt::format("require ranks == {}", program_.ranks));
    const auto part_text = [](const std::vector<int32_t>& part) {
      return fmt::format("[{}]", listed(part, [](int32_t rank) { return std::to_string(rank); }));
    };
    for (size_t id = 0; id < program_.groups.size(); ++id) {
      if (spell_.groups[id].empty()) continue;
      line(fmt::format("group {} = [{}]", spell_.groups[id], listed(program_.groups[id].parts, part_text)));
    }
    const auto argument_text = [&](const ir::Argument& argument) {
      const auto size_text = [](int64_t size) {
        return size == ir::kUnknownSize ? "?" : std::to_string(size);
      };
      return fmt::format("{} {}: {}[{}]",
                         std::array{"in", "out", "inout"}.at(static_cast<size_t>(argument.role)),
                         spell_.buffers[argument.buffer], name_of(program_.buffers[argument.buffer].type),
                         listed(argument.shape, size_text));
    };
    line(fmt::format("\nkernel {}({}) {{", spell_.kernel, listed(program_.arguments, argument_text)));
  }

  std::string place(const ir::Location& where) const {
    const std::string& path = program_.files[where.file];
    if (where.line == 0) return "";
    const std::string repeat = where.repeat == ir::kNone ? "" : ", " + program_.repeats[where.repeat];
    return one_line(fmt::format("at {}:{}{}", path.substr(path.rfind('/') + 1), where.line, repeat));
  }

  // The place where it changes, and the compiler's name for the statement.
  std::string comment(ir::StatementId id) {
    std::string text = place(program_.statements[id].where);
    if (!text.empty() && std::exchange(last_place_, text) == text) text.clear();
    const auto& origins = program_.provenance.origins;
    if (origins.empty() || origins[id].opcode.empty()) return text;
    return fmt::format("{}{}({})", text, text.empty() ? "" : " ", one_line(origins[id].opcode));
  }

  std::string dependencies(const ir::Statement& statement) const {
    std::string text;
    if (!dataflow() || std::holds_alternative<ir::Rebind>(statement.action)) return text;
    if (!statement.after.empty()) text += " after " + tokens_text(statement.after);
    if (!statement.gives.empty()) text += " gives " + tokens_text(statement.gives);
    return text;
  }

  // A Declare and the Compute, Poll or Load that fills its buffer read as one statement: `t: f32[4] = add(a,
  // b)`.
  bool fills(ir::StatementId first, ir::StatementId second) const {
    const ir::Statement& statement = program_.statements[first];
    const auto* declare = std::get_if<ir::Declare>(&statement.action);
    if (!declare || declare->fill || !dependencies(statement).empty() ||
        program_.buffers[declare->buffer].kind != ir::Buffer::Kind::kLocal) {
      return false;
    }
    const ir::Action& next = program_.statements[second].action;
    return (std::holds_alternative<ir::Compute>(next) || std::holds_alternative<ir::Poll>(next) ||
            std::holds_alternative<ir::Load>(next)) &&
           texts_[second].starts_with(spell_.buffers[declare->buffer] + " = ");
  }

  void block(const ir::Block& ids) {
    for (size_t i = 0; i < ids.size(); ++i) {
      if (i + 1 < ids.size() && fills(ids[i], ids[i + 1])) {
        const std::string& declaration = texts_[ids[i]];
        std::string& text = texts_[ids[++i]];
        text.replace(0, text.find(' '), declaration);
      }
      statement(ids[i]);
    }
  }

  void nested(const ir::Block& ids) {
    ++depth_;
    block(ids);
    --depth_;
  }

  const ir::Block* first_block(const ir::Statement& statement) {
    if (const auto held = ir::blocks_in(statement); !held.empty()) return held.front();
    const auto* call = std::get_if<ir::Call>(&statement.action);
    if (!call || printed_[call->body]) return nullptr;
    printed_[call->body] = true;
    return &program_.bodies[call->body].block;
  }

  void statement(ir::StatementId id) {
    const ir::Statement& statement = program_.statements[id];
    if (std::holds_alternative<ir::Rebind>(statement.action) && (!dataflow() || statement.gives.empty()))
      return;
    const ir::Block* inner = first_block(statement);
    line(texts_[id] + dependencies(statement) + (inner ? " {" : ""), comment(id));
    if (!inner) return;
    nested(*inner);
    if (const auto* branch = std::get_if<ir::If>(&statement.action); branch && !branch->otherwise.empty()) {
      line("} else {");
      nested(branch->otherwise);
    }
    line("}");
  }

  const ir::Program& program_;
  Spelling spell_;
  std::vector<std::string> texts_;
  std::vector<bool> printed_;  // for each body; a later call only names it
  std::string out_;
  std::string last_place_;
  size_t depth_ = 0;
};

}  // namespace

std::string print(const ir::Program& program) { return Printer(program).run(); }

std::vector<std::string> statement_texts(const ir::Program& program) {
  Spelling spelling(program);
  return spell_statements(program, spelling);
}

}  // namespace flowverify::fv
