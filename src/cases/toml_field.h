#pragma once

#include <toml++/toml.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace flowverify::cases {

toml::table parse_toml(std::string_view text, const std::string& path);

// A value in a TOML file. Each reader refuses a value of another kind, with the file, the place and the key.
class Field {
 public:
  Field(std::string key, const toml::node& node) : key_(std::move(key)), node_(&node) {}

  const std::string& key() const { return key_; }
  const toml::node& node() const { return *node_; }

  std::string place() const;  // "file:line:column"
  [[noreturn]] void reject(std::string_view cause) const;

  std::string text() const;  // never empty
  std::string path() const;  // the text, joined to the folder of its file
  bool flag() const;
  double number() const;
  int64_t integer(int64_t least, int64_t most) const;
  size_t choice(const std::vector<std::string_view>& choices) const;

  std::vector<Field> items() const;    // of a list; any other value is a list of itself
  std::vector<Field> members() const;  // of a table, in the file's order
  std::vector<Field> members(const std::vector<std::string_view>& known_keys) const;

 private:
  std::string key_;
  const toml::node* node_;
};

}  // namespace flowverify::cases
