#include "frontend/pypto/read/stage_texts.h"

#include <simdjson.h>

#include <algorithm>
#include <vector>

namespace flowverify::pypto {
namespace {

namespace dom = simdjson::dom;

// Lists and objects are the same if they have the same entries in the same order.
template <class List, class Same>
bool same_entries(const List& a, const List& b, const Same& same) {
  auto other = b.begin();
  for (const auto& entry : a) {
    if (other == b.end() || !same(entry, *other)) return false;
    ++other;
  }
  return other == b.end();
}

bool same_json(dom::element a, dom::element b) {
  using enum dom::element_type;
  if (a.type() != b.type()) return false;
  switch (a.type()) {
    case ARRAY: return same_entries(dom::array(a), dom::array(b), same_json);
    case OBJECT:
      return same_entries(dom::object(a), dom::object(b), [](dom::key_value_pair x, dom::key_value_pair y) {
        return x.key == y.key && same_json(x.value, y.value);
      });
    case STRING: return std::string_view(a) == std::string_view(b);
    case INT64: return int64_t(a) == int64_t(b);
    case NULL_VALUE: return true;
    default: return simdjson::minify(a) == simdjson::minify(b);
  }
}

// For lists of objects that each have a number of their own under `key`.
bool same_in_any_order(dom::element a, dom::element b, std::string_view key) {
  if (!a.is_array() || !b.is_array()) return same_json(a, b);
  if (dom::array(a).size() != dom::array(b).size()) return false;
  const auto sorted = [&](dom::element list) {
    std::multimap<int64_t, dom::element> items;
    for (const dom::element item : dom::array(list)) {
      int64_t number = 0;
      items.emplace(item[key].get(number) == simdjson::SUCCESS ? number : 0, item);
    }
    return items;
  };
  return same_entries(sorted(a), sorted(b),
                      [](const auto& x, const auto& y) { return same_json(x.second, y.second); });
}

bool same_dumped_function(dom::object a, dom::object b, bool is_leaf, bool scheduled) {
  return same_entries(a, b, [&](dom::key_value_pair x, dom::key_value_pair y) {
    if (x.key != y.key) return false;
    if (x.key == "_opseed" || (x.key == "hash" && !is_leaf)) return true;
    if (x.key == "tensors") return same_in_any_order(x.value, y.value, "magic");
    if (x.key == "rawtensors") return same_in_any_order(x.value, y.value, "rawmagic");
    if (x.key == "operations" && !scheduled) return same_in_any_order(x.value, y.value, "opmagic");
    return same_json(x.value, y.value);
  });
}

bool same_dumped_body(dom::array a, dom::array b, bool scheduled) {
  size_t left = a.size();
  return same_entries(a, b, [&](dom::element x, dom::element y) {
    return same_dumped_function(dom::object(x), dom::object(y), --left > 0, scheduled);
  });
}

}  // namespace

void StageTexts::add(std::string text, const Bodies& bodies) {
  const auto shared = std::make_shared<const std::string>(std::move(text));
  for (const auto& [name, functions] : bodies) now_[name] = shared;
}

bool StageTexts::differ(bool scheduled) const {
  if (before_.size() != now_.size()) return true;
  // Each text has been read as a stage before, so it parses, and its bodies are lists of objects.
  std::map<const std::string*, std::pair<dom::parser, dom::element>> documents;
  const auto body_in = [&](const std::string& text, const std::string& name) {
    const auto [known, is_new] = documents.try_emplace(&text);
    auto& [parser, root] = known->second;
    if (is_new) root = parser.parse(text).value();
    dom::array last;  // of two with one name, the later holds
    for (const auto [key, value] : dom::object(root)) {
      if (key == name) last = dom::array(value);
    }
    return last;
  };
  return std::ranges::any_of(now_, [&](const auto& entry) {
    const auto& [name, text] = entry;
    const auto& earlier = before_.at(name);
    return earlier != text && !same_dumped_body(body_in(*earlier, name), body_in(*text, name), scheduled);
  });
}

}  // namespace flowverify::pypto
