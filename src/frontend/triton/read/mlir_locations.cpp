// Aliases, and the locations that most of them stand for.

#include <fmt/core.h>

#include <algorithm>

#include "frontend/triton/read/mlir_terms.h"

namespace flowverify::triton::mlir {

TermReader::TermReader(Cursor& cursor, std::vector<Place>& places, Budget& budget)
    : cursor_(cursor), places_(places), budget_(budget), chains_(places, budget) {
  // No string spans lines, so a line that starts with `#name =` or `!name =` is a definition.
  const std::string_view text = cursor.text();
  for (cursor.move_to(0); !cursor.at_end();) {
    const size_t start = cursor.position();
    if (cursor.peek() == '#' || cursor.peek() == '!') {
      if (cursor.accept("#-}")) continue;
      const std::string_view name = cursor.name();
      if (cursor.accept('=')) {
        budget.spend_bytes(sizeof(Alias));
        if (!aliases_.emplace(name, Alias{.name_start = start, .start = cursor.position()}).second)
          cursor.fail_at(start, fmt::format("the alias {} is defined twice", excerpt(name)));
      }
    }
    cursor.move_to(std::min(text.find('\n', start), text.size()));
  }
  cursor.move_to(0);
}

// MLIR keeps names with a dot, and names with parameters, for dialects.
bool TermReader::is_alias(std::string_view name) const {
  return name.find('.') == std::string_view::npos && cursor_.peek() != '<';
}

TermReader::Alias& TermReader::alias_named(std::string_view name, size_t use) {
  const auto found = aliases_.find(name);
  if (found == aliases_.end())
    cursor_.fail_at(use, fmt::format("the alias {} is not defined", excerpt(name)));
  if (found->second.is_being_read)
    cursor_.fail_at(use, fmt::format("the alias {} is defined by itself", excerpt(name)));
  return found->second;
}

void TermReader::alias_definition() {
  const size_t start = cursor_.position();
  const std::string_view name = cursor_.name();
  cursor_.expect('=');
  const auto found = aliases_.find(name);
  if (found == aliases_.end() || found->second.name_start != start)
    cursor_.fail_at(start, "the definition of an alias must start a line");
  if (found->second.end == 0) {
    if (name.front() == '!') {
      expand(name, &Alias::type, [&] { return signed_type(); });
    } else if (cursor_.accept_word("loc")) {
      cursor_.move_to(start);
      location();
    } else {
      expand(name, &Alias::attribute, [&] { return attribute(); });
    }
  }
  cursor_.move_to(found->second.end);
}

PlaceId TermReader::optional_location() {
  if (!cursor_.accept_word("loc")) return kNoPlace;
  cursor_.expect('(');
  const PlaceId place = location();
  cursor_.expect(')');
  return place;
}

PlaceId TermReader::location() {
  if (cursor_.peek() == '#') {
    return expand(cursor_.name(), &Alias::place, [&] {
      if (cursor_.peek() == '#') return location();
      const size_t start = cursor_.position();
      const PlaceId place = optional_location();
      if (cursor_.position() == start) cursor_.fail_expecting("a location");
      return place;
    });
  }
  if (cursor_.accept_word("unknown")) return kNoPlace;
  const Cursor::Nested nested(cursor_);
  if (cursor_.accept_word("callsite")) {
    cursor_.expect('(');
    const PlaceId callee = location();
    if (!cursor_.accept_word("at")) cursor_.fail_expecting("`at`");
    const PlaceId caller = location();
    cursor_.expect(')');
    return chains_.called_from(callee, caller);
  }
  if (cursor_.accept_word("fused")) {
    if (cursor_.accept('<')) cursor_.skip_to('>');
    cursor_.expect('[');
    PlaceId first_known = kNoPlace;
    cursor_.list(']', [&] {
      const PlaceId part = location();
      if (first_known == kNoPlace) first_known = part;
    });
    return first_known;
  }
  if (cursor_.peek() != '"') cursor_.fail_expecting("a location");
  std::string name = cursor_.string();
  if (cursor_.accept(':')) return file_location(std::move(name));
  if (!cursor_.accept('(')) return kNoPlace;
  const PlaceId named = location();
  cursor_.expect(')');
  return named;
}

// Reads `line`, `line:column`, `line:column to :column` or `line:column to line:column`.
PlaceId TermReader::file_location(std::string file) {
  places_.push_back({.file = std::move(file), .line = static_cast<int32_t>(cursor_.count())});
  budget_.spend(places_.back());
  if (cursor_.accept(':')) cursor_.count();
  if (cursor_.accept_word("to")) {
    if (cursor_.at_digit()) cursor_.count();
    cursor_.expect(':');
    cursor_.count();
  }
  return static_cast<PlaceId>(places_.size() - 1);
}

}  // namespace flowverify::triton::mlir
