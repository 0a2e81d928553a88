#include "cases/toml_field.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/limits.h"
#include "base/suggest.h"

namespace flowverify::cases {
namespace {

std::string place_of(const toml::source_region& source) {
  return fmt::format("{}:{}:{}", source.path ? *source.path : "", source.begin.line, source.begin.column);
}

std::string suggest_or_list(std::string_view word, const std::vector<std::string_view>& known) {
  const std::string suggestion = did_you_mean(word, known);
  return suggestion.empty() ? fmt::format("; the choices are {}", fmt::join(known, ", ")) : suggestion;
}

// The parser limits the nesting of values, but recurses without limit through the parts of a dotted key.
void refuse_deep_keys(std::string_view text, const std::string& path) {
  int line = 1;
  int dots = 0;
  for (const char letter : text) {
    line += letter == '\n' ? 1 : 0;
    dots = letter == '\n' || letter == ',' ? 0 : dots + (letter == '.' ? 1 : 0);
    if (dots >= limits::kNesting)
      refuse("{}:{}: a key may have at most {} parts", path, line, limits::kNesting);
  }
}

}  // namespace

toml::table parse_toml(std::string_view text, const std::string& path) {
  refuse_deep_keys(text, path);
  try {
    return toml::parse(text, path);
  } catch (const toml::parse_error& error) {
    refuse("{}: {}", place_of(error.source()), error.description());
  }
}

std::string Field::place() const { return place_of(node_->source()); }

void Field::reject(std::string_view cause) const { refuse("{}: {}", place(), cause); }

std::string Field::text() const {
  const auto text = node_->value_exact<std::string>();
  if (!text) reject(fmt::format("'{}' must be text in quotes", key_));
  if (text->empty()) reject(fmt::format("'{}' is empty", key_));
  if (text->find('\0') != std::string::npos) reject(fmt::format("'{}' holds a null character", key_));
  return *text;
}

std::string Field::path() const {
  return std::filesystem::path(*node_->source().path).parent_path() / text();
}

bool Field::flag() const {
  if (!node_->is_boolean()) reject(fmt::format("'{}' must be true or false", key_));
  return node_->as_boolean()->get();
}

double Field::number() const {
  if (node_->is_integer()) return static_cast<double>(node_->as_integer()->get());
  if (!node_->is_floating_point()) reject(fmt::format("'{}' must be a number", key_));
  return node_->as_floating_point()->get();
}

int64_t Field::integer(int64_t least, int64_t most) const {
  const auto value = node_->value_exact<int64_t>();
  if (!value || *value < least || *value > most) {
    reject(fmt::format("'{}' must be a whole number from {} to {}", key_, least, most));
  }
  return *value;
}

size_t Field::choice(const std::vector<std::string_view>& choices) const {
  const std::string word = text();
  const auto found = std::find(choices.begin(), choices.end(), word);
  if (found == choices.end()) {
    reject(fmt::format("'{}' cannot be '{}'{}", key_, word, suggest_or_list(word, choices)));
  }
  return found - choices.begin();
}

std::vector<Field> Field::items() const {
  if (!node_->is_array()) return {*this};
  std::vector<Field> items;
  for (const toml::node& item : *node_->as_array()) items.emplace_back(key_, item);
  return items;
}

std::vector<Field> Field::members() const {
  if (!node_->is_table()) reject(fmt::format("'{}' must be a table", key_));
  std::vector<Field> members;
  for (const auto& [key, value] : *node_->as_table()) members.emplace_back(std::string(key.str()), value);
  std::stable_sort(members.begin(), members.end(), [](const Field& a, const Field& b) {
    return a.node_->source().begin < b.node_->source().begin;
  });
  return members;
}

std::vector<Field> Field::members(const std::vector<std::string_view>& known_keys) const {
  std::vector<Field> all = members();
  for (const Field& member : all) {
    if (std::find(known_keys.begin(), known_keys.end(), member.key_) != known_keys.end()) continue;
    member.reject(fmt::format("unknown key '{}'{}{}", member.key_, key_.empty() ? "" : " in '" + key_ + "'",
                              suggest_or_list(member.key_, known_keys)));
  }
  return all;
}

}  // namespace flowverify::cases
