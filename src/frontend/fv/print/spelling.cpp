#include "frontend/fv/print/spelling.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <unordered_map>

#include "frontend/fv/lower/operators.h"
#include "frontend/fv/read/expression_parser.h"

namespace flowverify::fv {
namespace {

using enum ir::ExprKind;

constexpr int kTightest = 100;

// An expression is a graph, which as text could be exponentially long.
constexpr size_t kLongestExpr = 1 << 16;

class Namer {
 public:
  Namer() {
    for (const char* word :
         {"add",  "after",     "all",      "and",    "async",       "barrier", "break", "by",   "continue",
          "elif", "else",      "False",    "false",  "fence",       "for",     "gives", "if",   "in",
          "inf",  "interlock", "parallel", "launch", "nan",         "newaxis", "None",  "not",  "or",
          "pi",   "quiet",     "rank",     "ranks",  "reset",       "return",  "set",   "step", "sync",
          "True", "true",      "while",    "world",  "memory_fence"}) {
      uses_[word] = 1;
    }
    for (const DType type : all_dtypes()) uses_[std::string(name_of(type))] = 1;
  }

  std::string operator()(std::string name, std::string_view fallback) {
    std::erase_if(name, [](char character) { return character == '<' || character == '>'; });
    std::replace_if(name.begin(), name.end(), std::not_fn(is_name_character), '_');
    if (name.empty() || (name[0] >= '0' && name[0] <= '9')) name.insert(0, fallback);
    std::string unique = name;
    while (!uses_.try_emplace(unique, 1).second) unique = fmt::format("{}_{}", name, ++uses_[name]);
    return unique;
  }

 private:
  std::unordered_map<std::string, int> uses_;
};

bool is_world(const ir::Group& group) {
  return group.parts.size() == 1 && std::is_sorted(group.parts[0].begin(), group.parts[0].end());
}

std::vector<std::vector<int64_t>> fixed_shapes(const ir::Program& program) {
  std::vector<std::vector<int64_t>> shapes(program.buffers.size());
  std::vector<bool> bound(program.buffers.size());
  const auto bind = [&](ir::BufferId buffer, std::vector<int64_t> shape) {
    shapes[buffer] = bound[buffer] ? std::vector<int64_t>() : std::move(shape);
    bound[buffer] = true;
  };
  for (const ir::Argument& argument : program.arguments) bind(argument.buffer, argument.shape);
  for (const ir::Statement& statement : program.statements) {
    if (const auto* alias = std::get_if<ir::Alias>(&statement.action)) bind(alias->buffer, {});
    const auto* declare = std::get_if<ir::Declare>(&statement.action);
    if (!declare) continue;
    std::vector<int64_t> shape;
    for (const ir::ExprId size : declare->shape.value_or(std::vector<ir::ExprId>())) {
      shape.push_back(program.exprs.constant_value(size).value_or(ir::kUnknownSize));
    }
    bind(declare->buffer, std::move(shape));
  }
  return shapes;
}

std::string_view function_of(const ir::Expr& node) {
  switch (node.kind) {
    case kNarrow: return name_of(static_cast<DType>(node.value));
    case kDiv: return "trunc_div";
    case kRem: return "trunc_mod";
    case kWrappingAdd: return "wrapping_add";
    case kWrappingSub: return "wrapping_subtract";
    case kWrappingMul: return "wrapping_multiply";
    case kSignExtend: return "sign_extend";
    default: return symbol_of(node.kind);
  }
}

}  // namespace

std::string tokens_text(const std::vector<ir::TokenId>& tokens) {
  return listed(tokens, [](ir::TokenId token) { return fmt::format("${}", token); });
}

std::string_view order_word(const ir::Ordering& ordering, bool reads, bool writes) {
  const bool acquires = reads && ordering.acquires;
  const bool releases = writes && ordering.releases;
  if (acquires == reads && releases == writes) return "";
  return acquires ? "acquire" : releases ? "release" : "relaxed";
}

std::string one_line(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
  return text;
}

Spelling::Spelling(const ir::Program& program)
    : buffers(program.buffers.size()),
      dimensions(program.buffers.size()),
      program_(program),
      shapes_(fixed_shapes(program)) {
  kernel = Namer()(program.name, "k");
  Namer unique;
  for (const ir::Argument& argument : program.arguments) {
    buffers[argument.buffer] = unique(argument.name, "argument");
    dimensions[argument.buffer] = static_cast<int>(argument.shape.size());
  }
  for (const ir::Group& group : program.groups)
    groups.push_back(is_world(group) ? "" : unique(group.name, "g"));
  scalars = program.scalars;
  for (const ir::Statement& statement : program.statements) {
    const auto* loop = std::get_if<ir::For>(&statement.action);
    if (loop != nullptr && loop->label && !loop->label->empty()) scalars[loop->index] = *loop->label;
  }
  for (std::string& name : scalars) name = unique(name, "s");
  for (size_t id = 0; id < buffers.size(); ++id) {
    const std::string& name = program.buffers[id].name;
    if (buffers[id].empty()) buffers[id] = unique(name.empty() ? std::to_string(id) : name, "t");
  }
  Namer unique_body;
  for (const ir::Body& body : program.bodies) bodies.push_back(unique_body(body.name, "body"));
}

void Spelling::write_load(const ir::Expr& load, std::string& out) const {
  out += buffers[load.value];
  if (load.a == ir::kNone) {
    const std::vector<std::string_view> zeros(dimensions[load.value], "0");
    if (!zeros.empty()) out += fmt::format("[{}]", listed(zeros, std::identity()));
    return;
  }
  for (ir::ExprId list = load.a; list != ir::kNone; list = program_.exprs[list].b) {
    out += list == load.a ? "[" : ", ";
    write(program_.exprs[list].a, 0, out);
  }
  out += ']';
}

void Spelling::write(ir::ExprId id, int lowest_precedence, std::string& out) const {
  if (out.size() > kLongestExpr) {
    out += "...";
    return;
  }
  const ir::Expr& node = program_.exprs[id];
  switch (node.kind) {
    case kConstant:
      out += node.value == std::numeric_limits<int64_t>::min() ? fmt::format("({} - 1)", node.value + 1)
                                                               : std::to_string(node.value);
      return;
    case kScalar: out += scalars[node.value]; return;
    case kRank: out += groups[node.value].empty() ? "rank" : groups[node.value] + ".rank"; return;
    case kLaunch: out += "launch"; return;
    case kDim: out += fmt::format("{}.shape[{}]", buffers[node.value], expr(node.a)); return;
    case kLoad: return write_load(node, out);
    case kNot: out += '!'; return write(node.a, kTightest, out);
    default: break;
  }

  const int precedence = precedence_of(function_of(node));
  const bool is_call = precedence == 0 && node.kind != kSelect;
  const bool brackets = is_call || precedence < lowest_precedence;
  if (is_call) out += function_of(node);
  if (brackets) out += '(';
  if (node.kind == kSelect) {
    write(node.b, 1, out);
    write(node.a, 1, out += " if ");
    write(node.c, 0, out += " else ");
  } else if (is_call) {
    write(node.a, 0, out);
    if (node.b != ir::kNone) write(node.b, 0, out += ", ");
  } else {
    write(node.a, precedence + (precedence == precedence_of("==") ? 1 : 0), out);
    write(node.b, precedence + 1, out += fmt::format(" {} ", symbol_of(node.kind)));
  }
  if (brackets) out += ')';
}

std::string Spelling::expr(ir::ExprId id, int lowest_precedence) const {
  std::string text;
  write(id, lowest_precedence, text);
  return text;
}

std::string Spelling::exprs(const std::vector<ir::ExprId>& ids) const {
  return listed(ids, [&](ir::ExprId id) { return expr(id); });
}

std::string Spelling::axis(const ir::Axis& axis) const {
  if (axis.extent == ir::kNone) return expr(axis.offset);
  const auto known = [&](ir::ExprId id) { return program_.exprs.constant_value(id); };
  const bool strided = axis.step != ir::kNone && known(axis.step) != 1;
  const int sum = precedence_of("+");
  const ir::Expr& extent = program_.exprs[axis.extent];

  std::optional<int64_t> span = known(axis.extent);
  if (strided && span) span = known(axis.step) ? ir::apply(kMul, *span, *known(axis.step)) : std::nullopt;
  std::string end = span ? std::to_string(*span) : expr(axis.extent, sum + 1);
  if (strided && !span) end += " * " + expr(axis.step, kTightest);
  if (span && known(axis.offset) && ir::apply(kAdd, *known(axis.offset), *span)) {
    end = std::to_string(*known(axis.offset) + *span);
  } else if (!strided && extent.kind == kSub && extent.b == axis.offset) {
    end = expr(extent.a);
  } else if (known(axis.offset) != 0) {
    end = fmt::format("{} + {}", expr(axis.offset, sum), end);
  }
  return fmt::format("{}:{}{}", expr(axis.offset), end, strided ? ":" + expr(axis.step) : "");
}

bool Spelling::is_whole(const ir::Region& region) const {
  const auto known = [&](ir::ExprId id) { return program_.exprs.constant_value(id); };
  const auto covers = [&](const ir::Axis& axis, int64_t size) {
    return size >= 0 && known(axis.offset) == 0 && known(axis.extent) == size && axis.step == ir::kNone;
  };
  const std::vector<int64_t>& shape = shapes_[region.buffer];
  return region.axes.empty() || (region.frame.empty() && std::equal(region.axes.begin(), region.axes.end(),
                                                                    shape.begin(), shape.end(), covers));
}

std::string Spelling::address(ir::ExprId id) const {
  // A pointer is an allocation's address with offsets added, so the address is the leftmost term.
  const ir::Expr& node = program_.exprs[id];
  if (node.kind == kAdd || node.kind == kWrappingAdd)
    return fmt::format("{} + {}", address(node.a), expr(node.b, precedence_of("+") + 1));
  const std::vector<ir::Allocation>& all = program_.address_space.allocations;
  const auto next = std::ranges::upper_bound(all, node.value, {}, &ir::Allocation::address);
  if (node.kind != kConstant || next == all.begin()) return expr(id, precedence_of("+"));
  const ir::Allocation& home = *(next - 1);
  const int64_t offset = node.value - home.address;
  const std::vector<int64_t>& shape = shapes_[home.buffer];
  if (offset > std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies())) return expr(id);
  const std::string start = fmt::format("&{}@{}", buffers[home.buffer], home.rank);
  return offset == 0 ? start : fmt::format("{} + {}", start, offset);
}

std::string Spelling::pointers(const ir::Pointers& lanes) const {
  std::string text = address(lanes.base);
  if (lanes.offsets) text += " + " + region(*lanes.offsets);
  if (!lanes.shape.empty()) text += fmt::format(", shape=[{}]", exprs(lanes.shape));
  if (!lanes.strides.empty()) text += fmt::format(", strides=[{}]", exprs(lanes.strides));
  if (lanes.mask) text += ", mask=" + region(*lanes.mask);
  return fmt::format("lanes({})", text);
}

std::string Spelling::word(const ir::Word& word) const {
  return fmt::format("word{}({})", 8 * word.bytes, address(word.address));
}

std::string Spelling::region(const ir::Region& region) const {
  std::string text = buffers[region.buffer];
  if (!region.frame.empty()) text = fmt::format("view({}, [{}])", text, exprs(region.frame));
  if (is_whole(region)) return text;
  return fmt::format("{}[{}]", text, listed(region.axes, [&](const ir::Axis& one) { return axis(one); }));
}

}  // namespace flowverify::fv
