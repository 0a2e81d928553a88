#pragma once

// Reads the terms that an operation is described with: types, attributes and locations.

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "frontend/triton/read/mlir.h"
#include "frontend/triton/read/mlir_budget.h"
#include "frontend/triton/read/mlir_cursor.h"

namespace flowverify::triton::mlir {

using Attributes = decltype(Operation::attributes);

class TermReader {
 public:
  // Finds every alias first, since MLIR prints most locations after their uses.
  TermReader(Cursor& cursor, std::vector<Place>& places, Budget& budget);

  Type type();
  std::vector<Type> types();  // a list in parentheses, or one type
  Attribute attribute();
  void dictionary(Attributes& into);
  PlaceId optional_location();
  void alias_definition();  // checks the one that the cursor stands at, and passes it

 private:
  struct Alias {
    size_t name_start = 0;
    size_t start = 0;  // of what it stands for
    size_t end = 0;    // known once it has been read
    bool is_being_read = false;
    std::optional<Type> type;
    std::optional<Attribute> attribute;
    std::optional<PlaceId> place;
  };

  // What the alias `name`, which was just read, stands for. It is read once, by `read`, and kept in `slot`.
  template <class Term, class Read>
  const Term& expand(std::string_view name, std::optional<Term> Alias::*slot, const Read& read) {
    const size_t use = name.data() - cursor_.text().data();
    Alias& alias = alias_named(name, use);
    std::optional<Term>& term = alias.*slot;
    if (term) return *term;
    const Cursor::Nested nested(cursor_);
    alias.is_being_read = true;
    cursor_.move_to(alias.start);
    const Term& result = term.emplace(read());
    alias.end = cursor_.position();
    alias.is_being_read = false;
    cursor_.move_to(use + name.size());
    return result;
  }
  Alias& alias_named(std::string_view name, size_t use);
  bool is_alias(std::string_view name) const;

  // These give a kOther without its text, and keep the sign of integers.
  Type signed_type();
  Type dialect_type();
  Type shaped_type(Type::Kind kind);

  Attribute hash_attribute();
  std::vector<int64_t> numbers_of_attribute();
  std::vector<int64_t> dense();
  void dense_literals(std::vector<std::string_view>& into);
  std::vector<int64_t> numbers_of(const std::vector<std::string_view>& literals, const Type& type) const;
  std::string_view literal();

  PlaceId location();
  PlaceId file_location(std::string file);

  Cursor& cursor_;
  std::vector<Place>& places_;
  Budget& budget_;
  CallChains chains_;
  std::unordered_map<std::string_view, Alias> aliases_;
};

}  // namespace flowverify::triton::mlir
