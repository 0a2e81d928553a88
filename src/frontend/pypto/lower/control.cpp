#include "frontend/pypto/lower/control.h"

#include "frontend/pypto/lower/body.h"

namespace flowverify::pypto {
namespace {

class ControlLowering {
 public:
  ControlLowering(Stage& stage, const Manifest& manifest, const Bodies& bodies, const FirstLines& lines,
                  const AuthorsWords& words)
      : stage_(stage), manifest_(manifest), bodies_(bodies), callees_(bodies), lines_(lines), words_(words) {
    declare_indices(manifest.control);
  }

  void lower_steps(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      const auto cause = std::make_shared<Cause>(Cause{.line = header_line(step)});
      stage_.writer.set_cause(cause);
      stage_.writer.attempt([&] {
        Action action = std::visit([&](const auto& each) { return Action(lowered(each)); }, step.action);
        if (auto* loop = std::get_if<ir::For>(&action)) loop->label = label_of(*loop, step);
        stage_.writer.set_cause(cause);
        stage_.writer.steer(std::move(action));
      });
    }
  }

 private:
  void declare_indices(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (const auto* loop = std::get_if<Step::Loop>(&step.action)) {
        if (!stage_.loop_indices.contains(loop->index)) {
          stage_.loop_indices[loop->index] = stage_.writer.new_scalar(loop->index);
        }
        declare_indices(loop->body);
      } else if (const auto* branch = std::get_if<Step::Branch>(&step.action)) {
        declare_indices(branch->then);
        declare_indices(branch->otherwise);
      }
    }
  }

  // A loop that always runs once only serves to make a body, so its index would tell the author nothing.
  std::string label_of(const ir::For& loop, const Step& step) {
    Algebra& algebra = stage_.writer.algebra();
    const bool once = algebra.value_of(loop.begin) == 0 && algebra.value_of(loop.end) == 1;
    return once ? "" : words_.header_of(step).index;
  }

  Line header_line(const Step& step) const {
    if (std::holds_alternative<Step::Call>(step.action)) return line_of(step);
    const ControlHeader& header = words_.header_of(step);
    return header.file.empty() ? line_of(step) : Line{header.file, header.line};
  }

  // The line of the first body that the steps run.
  Line line_of(const std::vector<Step>& steps) const {
    for (const Step& step : steps) {
      if (const Line line = line_of(step); !line.file.empty()) return line;
    }
    return {};
  }

  Line line_of(const Step& step) const {
    if (const auto* loop = std::get_if<Step::Loop>(&step.action)) return line_of(loop->body);
    if (const auto* branch = std::get_if<Step::Branch>(&step.action)) {
      const Line line = line_of(branch->then);
      return line.file.empty() ? line_of(branch->otherwise) : line;
    }
    const auto found = lines_.find(std::get<Step::Call>(step.action).body);
    return found == lines_.end() ? Line() : Line{found->second.file, found->second.number};
  }

  ExprId value(TermId term) {
    Symbols none;
    return lower(stage_, manifest_.terms, term, none);
  }

  ir::Block block(const std::vector<Step>& steps) {
    return stage_.writer.collect([&] { lower_steps(steps); });
  }

  ir::For lowered(const Step::Loop& loop) {
    return {stage_.loop_indices.at(loop.index),
            value(loop.begin),
            value(loop.end),
            value(loop.step),
            loop.barrier,
            block(loop.body)};
  }

  ir::If lowered(const Step::Branch& branch) {
    return {.condition = value(branch.condition),
            .then = block(branch.then),
            .otherwise = block(branch.otherwise),
            .role = ir::If::Role::kBranch};
  }

  // A body is lowered at its first call, when the bodies before it have shown what its slots hold.
  ir::Call lowered(const Step::Call& call) {
    if (const auto known = calls_.find(call.body); known != calls_.end()) return known->second;
    const Line line = stage_.writer.cause()->line;
    return calls_[call.body] = stage_.writer.new_body(
               lower_body(stage_, call.body, bodies_.find(call.body)->second, callees_, line));
  }

  Stage& stage_;
  const Manifest& manifest_;
  const Bodies& bodies_;
  Callees callees_;
  const FirstLines& lines_;
  const AuthorsWords& words_;
  std::map<std::string_view, ir::Call> calls_;
};

}  // namespace

FirstLines first_lines(const Bodies& bodies) {
  FirstLines lines;
  for (const auto& [name, functions] : bodies) {
    const Function& function = functions.back();
    SourceLine first;
    for (const Operation& operation : function.operations) {
      const SourceLine& source = operation.source;
      if (first.file == ir::kNone || (source.file == first.file && source.line < first.line)) first = source;
    }
    if (first.file != ir::kNone) lines[name] = {function.files[first.file], first.line};
  }
  return lines;
}

void lower_control(Stage& stage, const Manifest& manifest, const Bodies& bodies, const FirstLines& lines,
                   const AuthorsWords& words) {
  ControlLowering(stage, manifest, bodies, lines, words).lower_steps(manifest.control);
}

}  // namespace flowverify::pypto
