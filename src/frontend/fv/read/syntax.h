#pragma once

// The tree of a `.fv` file. Its strings point into the file's text.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "frontend/fv/compile.h"
#include "frontend/fv/read/source.h"

namespace flowverify::fv {

inline bool is_atomic_name(std::string_view name) {
  return std::ranges::find(ir::kAtomicNames, name) != ir::kAtomicNames.end();
}

// An expression.
struct Node {
  enum class Kind : uint8_t {
    kOmitted,
    kInteger,
    kReal,
    kName,
    kString,
    kToken,        // $text
    kUnknown,      // ?
    kEllipsis,     // ...
    kUnary,        // text parts[0]
    kBinary,       // parts[0] text parts[1]
    kConditional,  // parts[1] if parts[0] else parts[2]
    kCall,         // text(parts...); x.f(y) is f(x, y)
    kAsync,        // async parts[0]
    kKeyword,      // text = parts[0], among the parts of a call
    kAt,           // parts[0] @ parts[1], in a transfer, a signal or an atomic
    kSubscript,    // parts[0][parts[1]...]
    kSlice,        // parts[0]:parts[1]:parts[2]
    kMember,       // parts[0].text
    kList,
  };
  Kind kind = Kind::kOmitted;
  int16_t depth = 1;
  Position at;
  std::string_view text;
  std::vector<Node> parts;

  bool given() const { return kind != Kind::kOmitted; }
  bool is_name(std::string_view name) const { return kind == Kind::kName && text == name; }
  bool is_negated() const { return kind == Kind::kUnary && text == "-"; }

  // Whether this is `x[i]` with an `i` that is an ordinary value, and so may be a tensor or list of indices.
  bool has_plain_index() const {
    if (kind != Kind::kSubscript || parts.size() != 2) return false;
    const Node& index = parts[1];
    return index.kind != Kind::kSlice && index.kind != Kind::kEllipsis && !index.is_name("None") &&
           !index.is_name("newaxis") && !index.is_negated();
  }
};

struct Clause;
using Clauses = std::vector<Clause>;

// A statement as written, which may become many ir::Statements. An absent part is kOmitted.
struct Clause {
  enum class Kind : uint8_t {
    kEvaluate,  // value
    kAssign,    // target, value
    kUpdate,    // target, value, with the operator in `text`
    kDeclare,   // name, type, value
    kWindow,    // name, type, value, bytes of an atomic unit, group
    kCounter,   // name or subscript, group
    kAlias,     // name, value
    kIf,        // condition
    kFor,       // name, begin, end, step
    kParallel,  // name, begin, end
    kWhile,     // condition
    kCall,      // of the body named in `text`
    kAssert,    // condition, message, with the condition as written in `text`
    kBreak,
    kContinue,
    kReturn,  // value
  };
  Kind kind = Kind::kEvaluate;
  bool barrier = false;   // of a kFor
  bool has_body = false;  // of a kCall
  Position at;
  std::string_view text;
  std::vector<Node> parts;
  std::vector<Node> after;
  std::vector<Node> gives;
  Clauses body;
  Clauses otherwise;
};

// A line outside all blocks.
struct Setting {
  enum class Kind : uint8_t { kParam, kRequire, kGroup, kLaunches, kInput, kTolerance };
  Kind kind = Kind::kParam;
  Position at;
  std::string_view name;  // of a kRequire, its condition as written
  Node value;             // of a kTolerance, a list of keywords
  Node low;               // these two are the range of a kParam, if it has one
  Node high;
};

struct Function {
  struct Formal {
    Position at;
    std::string_view name;
    ir::Argument::Role role = ir::Argument::Role::kIn;
    Node type;
  };
  Position at;
  std::string_view name;
  std::vector<Formal> formals;
  Clauses body;
};

// A kernel's file, together with all that it imports.
struct File {
  std::vector<Setting> settings;
  std::vector<Function> functions;
  std::set<std::string_view> function_names;  // known before the functions themselves are parsed
  Function kernel;
  ir::Order order = ir::Order::kSequential;
  bool is_explicit = false;  // the kernel is in the form that `print` writes
  bool uses_async = false;
  bool uses_parallel = false;
  std::optional<Function> reference;
  std::vector<Expectation> expected;
};

// Adds the declarations of `text` to `file`, and calls `import` where it meets one. `number` is the text's
// Position::file. Only the text with number 0 may have a kernel, and it must.
using OnImport = std::function<void(std::string_view path, Position at)>;
void parse_into(File& file, std::string_view text, int32_t number, const OnImport& import);

// Refuses recursion, and a file that would be too long with its functions inlined.
void check_inlining(const File& file);

}  // namespace flowverify::fv
