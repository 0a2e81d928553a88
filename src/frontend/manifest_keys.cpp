#include "frontend/manifest_keys.h"

#include <fmt/core.h>

#include "base/suggest.h"

namespace flowverify::frontend {

std::string unique_name(const Json& json, Names& taken) {
  const std::string_view name = json.text();
  if (name.empty() || name == "." || name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
    json.refuse(fmt::format("'{}' cannot be a name", name));
  }
  if (!taken.insert(name).second) json.refuse(fmt::format("'{}' comes twice", name));
  return std::string(name);
}

std::optional<Json> optional_key(const Json& json, std::string_view key) {
  for (const Json& member : json.members()) {
    const std::string hint = member.key() == key ? "" : did_you_mean(member.key(), {key});
    if (!hint.empty()) member.refuse("unknown key" + hint);
  }
  return json.find(key);
}

Bounds tolerance_in(const Json& owner) {
  Bounds bounds;
  const auto tolerance = optional_key(owner, "tolerance");
  if (!tolerance) return bounds;
  for (const Json& member : tolerance->members()) {
    std::optional<double>* bound = bounds.named(member.key());
    if (bound == nullptr) member.refuse("unknown key; a tolerance has rtol, atol and rms");
    if (member.number() < 0) tolerance->refuse("a tolerance cannot be negative");
    *bound = member.number();
  }
  return bounds;
}

std::vector<std::string> parse_data(const Json& list, int32_t ranks) {
  std::vector<std::string> files;
  for (const Json& file : list.items()) files.emplace_back(file.text());
  if (std::ssize(files) != ranks)
    list.refuse(fmt::format("there are {} files for {} ranks", files.size(), ranks));
  return files;
}

}  // namespace flowverify::frontend
