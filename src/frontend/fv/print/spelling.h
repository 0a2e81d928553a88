#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "ir/program.h"

namespace flowverify::fv {

// How a program's names, expressions and regions are written. Every name is legal and unique.
class Spelling {
 public:
  explicit Spelling(const ir::Program& program);

  std::string kernel;
  std::vector<std::string> buffers;
  std::vector<std::string> scalars;
  std::vector<std::string> bodies;
  std::vector<std::string> groups;  // "" for one that has all the ranks in order

  // The IR does not say how many dimensions a buffer has, so whoever walks the program keeps this current.
  std::vector<int> dimensions;

  std::string expr(ir::ExprId id, int lowest_precedence = 0) const;
  std::string exprs(const std::vector<ir::ExprId>& ids) const;
  std::string region(const ir::Region& region) const;

  // `.fv` has no pointers, so these are only for reading. "&inbox@1 + 64" is byte 64 of rank 1's inbox.
  std::string address(ir::ExprId id) const;
  std::string pointers(const ir::Pointers& lanes) const;
  std::string word(const ir::Word& word) const;

 private:
  void write(ir::ExprId id, int lowest_precedence, std::string& out) const;
  void write_load(const ir::Expr& load, std::string& out) const;
  std::string axis(const ir::Axis& axis) const;

  bool is_whole(const ir::Region& region) const;

  const ir::Program& program_;
  std::vector<std::vector<int64_t>> shapes_;  // of each buffer that only ever has one, else empty
};

std::string tokens_text(const std::vector<ir::TokenId>& tokens);  // "$1, $2"
std::string one_line(std::string text);                           // with spaces for control characters

// "relaxed", "acquire" or "release", or nothing if an operation that reads or writes like this has all the
// order that it can have.
std::string_view order_word(const ir::Ordering& ordering, bool reads, bool writes);

// "add", "maximum" and so on. It is empty for a plain store.
inline std::string_view combine_word(ir::Store::Combine combine) {
  constexpr std::array<std::string_view, 7> kWords{"", "add", "maximum", "minimum", "and", "or", "xor"};
  return kWords.at(static_cast<size_t>(combine));
}

// "a, b, c"
template <class Items, class Spell>
std::string listed(const Items& items, Spell spell) {
  std::string text;
  std::string_view separator;
  for (const auto& item : items) {
    text.append(separator).append(spell(item));
    separator = ", ";
  }
  return text;
}

}  // namespace flowverify::fv
