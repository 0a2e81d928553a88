#pragma once

// PyPTO's scalar expressions, before their symbols have a meaning.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace flowverify::frontend {
class Json;
class JsonCursor;
}  // namespace flowverify::frontend

namespace flowverify::pypto {

using frontend::Json;
using frontend::JsonCursor;

using TermId = int32_t;

// In PyPTO's order.
enum class Operator : uint8_t {
  kPlus,
  kMinus,
  kNot,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kRem,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kMin,
  kMax,
  kCall,
  kMinOfMany,
  kMaxOfMany,
  kAnd,
  kOr,
};

struct Term {
  enum class Kind : uint8_t { kConstant, kSymbol, kOperator, kParameter };
  Kind kind = Kind::kConstant;
  Operator op = Operator::kPlus;
  TermId end = 0;     // its operands follow it, up to here
  int64_t value = 0;  // a constant, the number of a symbol, or a position in a call's arguments
};

// A position among a function's incasts or outcasts, which an expression reads.
struct PortRead {
  bool outcast = false;
  int64_t position = 0;
};

// Terms in prefix order.
class Terms {
 public:
  const Term& operator[](TermId id) const { return terms_[id]; }
  TermId size() const { return static_cast<TermId>(terms_.size()); }
  std::vector<TermId> operands(TermId id) const;
  std::span<const std::string> symbols() const { return symbols_; }  // each once
  std::string_view symbol(TermId id) const;                          // empty if it is none
  std::string_view callee(TermId id) const;                          // likewise
  std::optional<PortRead> port_read(TermId id) const;

  TermId leaf(Term::Kind kind, int64_t value);
  TermId parse(const Json& list);
  std::vector<TermId> parse_each(const Json& lists);

  // When PyPTO cuts out a leaf it points the reads in attributes at the leaf's ports, and gives them an
  // address. This does the same for those in tensors' offsets, which it leaves pointing at the root's.
  void repoint_port_reads();

 private:
  void parse_term(JsonCursor& items, int depth);

  std::vector<Term> terms_;
  std::vector<std::string> symbols_;
  std::unordered_map<std::string, int64_t> numbers_;
};

}  // namespace flowverify::pypto
