// What lies outside the kernel's body: settings, groups and arguments.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/suggest.h"
#include "frontend/fv/lower/built_in_call.h"
#include "frontend/fv/lower/lowering.h"
#include "frontend/fv/lower/scalars.h"
#include "frontend/fv/lower/unused_results.h"

namespace flowverify::fv {
namespace {

void require_argument(const Function& kernel, const Setting& setting, ir::Argument::Role excluded) {
  std::vector<std::string_view> names;
  for (const Function::Formal& formal : kernel.formals) {
    if (formal.role != excluded) names.push_back(formal.name);
  }
  if (std::find(names.begin(), names.end(), setting.name) != names.end()) return;
  fail(setting.at, "the kernel has no {} named '{}'{}",
       excluded == ir::Argument::Role::kIn ? "output" : "input", setting.name,
       did_you_mean(setting.name, names));
}

}  // namespace

Lowering::Lowering(const File& file, const std::deque<SourceFile>& sources, const Options& options)
    : file_(file), options_(options) {
  ir::Program& program = emitter.program;
  program.ranks = options.ranks;
  for (const SourceFile& source : sources) emitter.file_number(source.path);  // as in Position::file
  std::vector<int32_t> everyone(options.ranks);
  std::iota(everyone.begin(), everyone.end(), 0);
  program.groups = {{"world", {everyone}}};
  program.groups.insert(program.groups.end(), options.groups.begin(), options.groups.end());

  define({}, "rank", Scalar{emitter.make({.kind = ir::ExprKind::kRank})});
  define({}, "ranks", Scalar{emitter.constant(options.ranks)});
  define({}, "launch", Scalar{emitter.make({.kind = ir::ExprKind::kLaunch})});
  define({}, "world", GroupName{0});
  for (size_t i = 0; i < options.groups.size(); ++i) {
    define({}, options.groups[i].name, GroupName{static_cast<int32_t>(i + 1)});
  }
  for (const Function& function : file.functions) functions_[function.name] = &function;
}

void Lowering::define(Position at, std::string_view name, Value value) {
  if (scopes_.find(name)) fail(at, "'{}' is already defined", name);
  scopes_.bind(name, {std::move(value), Variable::Hold::kFixed});
}

const Setting* Lowering::settle(Compiled& compiled) {
  for (const Setting& setting : file_.settings) {
    const bool met = located(setting.value.given() ? setting.value.at : setting.at, [&] {
      switch (setting.kind) {
        case Setting::Kind::kRequire: return as_constant(emitter, value(setting.value), "a requirement") != 0;
        case Setting::Kind::kParam: parameter(setting, compiled); break;
        case Setting::Kind::kGroup: declare_group(setting); break;
        case Setting::Kind::kInput: compiled.inputs.push_back(input_hint(setting)); break;
        case Setting::Kind::kTolerance: compiled.tolerances.push_back(tolerance_hint(setting)); break;
        case Setting::Kind::kLaunches: {
          const int64_t count = as_constant(emitter, value(setting.value), "the number of launches");
          if (count < 1 || count > limits::kLaunches)
            refuse("launches must be 1 to {}, not {}", limits::kLaunches, count);
          compiled.launches = static_cast<int>(count);
          compiled.says_launches = true;
        }
      }
      return true;
    });
    if (!emitter.program.statements.empty())
      fail(setting.at, "only constants can be used outside the kernel");
    if (!met) return &setting;
  }
  return nullptr;
}

void Lowering::parameter(const Setting& setting, Compiled& compiled) {
  Value result = value(setting.value);
  if (setting.low.given() && !result.as<Scalar>()) fail(setting.low.at, "only an integer can have a range");
  if (result.as<TypeName>() || result.as<List>()) {
    return define(setting.at, setting.name, hold(emitter, setting.name, result).value);
  }
  Parameter used{std::string(setting.name)};
  if (const auto* real = result.as<Real>()) {
    used.value = real->value;
  } else {
    used.value = as_constant(emitter, result, "a parameter that is no float");
  }
  for (const Parameter& given : options_.parameters) {
    if (given.name != used.name) continue;
    if (result.as<Real>()) {
      used.value = std::visit([](auto number) { return static_cast<double>(number); }, given.value);
      result = Real{std::get<double>(used.value)};
    } else if (const auto* whole = std::get_if<int64_t>(&given.value)) {
      used.value = *whole;
      result = Scalar{emitter.constant(*whole), result.as<Scalar>()->type};
    } else {
      refuse("'{}' is an integer, but was set to {}", used.name, std::get<double>(given.value));
    }
  }
  if (setting.low.given()) compiled.ranges.push_back(range_of(setting, std::get<int64_t>(used.value)));
  define(setting.at, setting.name, result);
  compiled.parameters.push_back(std::move(used));
}

frontend::RangedParameter Lowering::range_of(const Setting& setting, int64_t value_in_force) {
  const auto bound = [&](const Node& node) {
    constexpr int64_t kLargest = int64_t{1} << 48;
    const int64_t number =
        located(node.at, [&] { return as_constant(emitter, value(node), "a range's bound"); });
    if (number < -kLargest || number > kLargest) fail(node.at, "a range must lie between -2^48 and 2^48");
    return number;
  };
  frontend::RangedParameter range{std::string(setting.name), value_in_force, bound(setting.low),
                                  bound(setting.high)};
  if (range.low >= range.high) {
    fail(setting.low.at, "{}..{} holds no value, since a range leaves out its upper bound", range.low,
         range.high);
  }
  return range;
}

void Lowering::declare_group(const Setting& setting) {
  const auto is_this = [&](const ir::Group& group) { return group.name == setting.name; };
  if (std::any_of(options_.groups.begin(), options_.groups.end(), is_this)) return;
  if (!setting.value.given()) {
    refuse("the group '{0}' has no parts; write 'group {0} = rank / 2', or give them in a TOML case",
           setting.name);
  }
  std::vector<ir::Group>& groups = emitter.program.groups;
  groups.push_back({std::string(setting.name), partition(setting.value)});
  define(setting.at, setting.name, GroupName{static_cast<int32_t>(groups.size() - 1)});
}

std::vector<std::vector<int32_t>> Lowering::partition(const Node& node) {
  std::vector<std::vector<int32_t>> parts;
  if (node.kind == Node::Kind::kList) {
    std::vector<bool> placed(options_.ranks);
    for (const Node& part : node.parts) {
      if (part.kind != Node::Kind::kList || part.parts.empty()) fail(part.at, "a part is a list of ranks");
      parts.emplace_back();
      for (const Node& item : part.parts) {
        const int64_t rank = as_constant(emitter, value(item), "a rank");
        if (rank < 0 || rank >= options_.ranks)
          fail(item.at, "there is no rank {} among {}", rank, options_.ranks);
        if (placed[rank]) fail(item.at, "rank {} is in the group twice", rank);
        placed[rank] = true;
        parts.back().push_back(static_cast<int32_t>(rank));
      }
    }
    const auto missing = std::find(placed.begin(), placed.end(), false);
    if (missing != placed.end()) refuse("rank {} is in no part of the group", missing - placed.begin());
    return parts;
  }

  std::map<int64_t, std::vector<int32_t>> by_key;
  const Value symbolic = scopes_.find("rank")->value;
  for (int32_t rank = 0; rank < options_.ranks; ++rank) {
    scopes_.find("rank")->value = Scalar{emitter.constant(rank)};
    by_key[as_constant(emitter, value(node), "the key of a rank's part")].push_back(rank);
  }
  scopes_.find("rank")->value = symbolic;
  parts.reserve(by_key.size());
  for (auto& entry : by_key) parts.push_back(std::move(entry.second));
  return parts;
}

InputHint Lowering::input_hint(const Setting& setting) {
  require_argument(file_.kernel, setting, ir::Argument::Role::kOut);
  const Node& node = setting.value;
  const bool uniform = node.text == "uniform";
  if (node.kind != Node::Kind::kCall || (!uniform && node.text != "normal")) {
    refuse("expected uniform(low, high) or normal(mean, std); a TOML case has other distributions");
  }
  Call call(*this, node);
  InputHint hint{std::string(setting.name),
                 uniform ? InputHint::Distribution::kUniform : InputHint::Distribution::kNormal,
                 number(call.need(uniform ? "low" : "mean"), "this"),
                 number(call.need(uniform ? "high" : "std"), "this")};
  call.finish();
  if (!std::isfinite(hint.b - hint.a) || (uniform ? hint.a >= hint.b : hint.b < 0)) {
    refuse("{}({}, {}) has no values", node.text, hint.a, hint.b);
  }
  return hint;
}

ToleranceHint Lowering::tolerance_hint(const Setting& setting) {
  if (!setting.name.empty()) require_argument(file_.kernel, setting, ir::Argument::Role::kIn);
  ToleranceHint hint{std::string(setting.name)};
  for (const Node& part : setting.value.parts) {
    std::optional<double>* named = part.kind == Node::Kind::kKeyword ? hint.bounds.named(part.text) : nullptr;
    if (named == nullptr) fail(part.at, "expected 'rtol = ...', 'atol = ...' or 'rms = ...'");
    const double bound = number(part.parts[0], "a tolerance");
    if (!std::isfinite(bound) || bound < 0) fail(part.at, "a tolerance cannot be {}", bound);
    *named = bound;
  }
  return hint;
}

void Lowering::declare_argument(const Function::Formal& formal) {
  if (scopes_.find(formal.name)) refuse("'{}' is already defined", formal.name);
  const TypeName declared = type(formal.type);
  const Shape sizes = declared.shape.value_or(Shape{});
  ir::Argument argument{.name = std::string(formal.name), .role = formal.role};
  for (const ir::ExprId size : sizes) {
    argument.shape.push_back(size == ir::kNone ? ir::kUnknownSize
                                               : as_constant(emitter, Scalar{size}, "an argument's size"));
  }
  require_fits(emitter, declared.type, sizes);
  argument.buffer = emitter.add_buffer({.name = argument.name, .type = declared.type}, !is_explicit());
  const bool pinned = formal.role != ir::Argument::Role::kIn || is_explicit();
  scopes_.bind(formal.name, {whole_box(emitter, argument.buffer, sizes),
                             pinned ? Variable::Hold::kPinned : Variable::Hold::kBorrowed});
  emitter.program.arguments.push_back(std::move(argument));
}

ir::Program Lowering::program(const Clauses& body) {
  emitter.infers_types = !is_explicit();
  emitter.has_async = file_.uses_async && !in_reference_;
  emitter.has_agents = file_.uses_parallel && !in_reference_;
  scopes_.enter_function();
  for (const Function::Formal& formal : file_.kernel.formals) {
    located(formal.at, [&] { declare_argument(formal); });
    if (emitter.program.buffers.size() > emitter.program.arguments.size()) {
      fail(formal.at, "an argument's type must be constant");
    }
  }
  written_.resize(emitter.program.arguments.size());
  clauses(body);
  drop_unused_results(emitter.program);
  if (!in_reference_) emitter.program.folded = folding_.finish(emitter.program);
  return std::move(emitter.program);
}

ir::Program Lowering::kernel() {
  emitter.program.name = file_.kernel.name;
  emitter.program.order = file_.order;
  return program(file_.kernel.body);
}

ir::Program Lowering::reference(std::vector<bool>& written) {
  emitter.program.name = "reference";
  in_reference_ = true;
  ir::Program result = program(file_.reference->body);
  written = written_;
  return result;
}

}  // namespace flowverify::fv
