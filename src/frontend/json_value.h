#pragma once

// JSON values that know their place, so that whatever is missing or of the wrong type is refused by name.

#include <simdjson.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace flowverify::frontend {

// A value refers to the one that holds it, which must therefore outlive it.
class Json {
 public:
  // The parser holds the document, and `file` must last as long.
  static Json parse(simdjson::dom::parser& parser, const std::string& text, std::string_view file);

  [[noreturn]] void refuse(std::string_view cause) const;

  bool is_array() const { return value_.is_array(); }
  bool is_object() const { return value_.is_object(); }
  bool is_string() const { return value_.is_string(); }
  bool is_bool() const { return value_.is_bool(); }
  bool is_number() const { return value_.is_number(); }
  bool is_integer() const { return value_.is_int64() || value_.is_uint64(); }

  bool boolean() const;
  double number() const;
  std::string_view text() const;
  int64_t integer() const;  // one above 2^63 wraps, as PyPTO dumps negative numbers
  int64_t integer(int64_t least, int64_t most) const;
  std::vector<int64_t> integers() const;

  Json operator[](std::string_view key) const&;
  std::optional<Json> find(std::string_view key) const&;  // null counts as absent
  std::vector<Json> items() const&;
  std::vector<Json> members() const&;
  std::string_view key() const { return key_; }
  simdjson::dom::element element() const { return value_; }
  std::string minified() const { return simdjson::minify(value_); }

  // Like a loop over `members`, but it allocates nothing.
  template <class Visit>
  void for_each_member(const Visit& visit) const& {
    for (const auto member : object()) visit(Json(member.value, this, member.key));
  }

  Json operator[](std::string_view key) const&& = delete;
  std::optional<Json> find(std::string_view key) const&& = delete;
  std::vector<Json> items() const&& = delete;
  std::vector<Json> members() const&& = delete;

 private:
  friend class JsonCursor;

  Json(simdjson::dom::element value, const Json* parent, std::string_view key, int64_t index = -1)
      : value_(value), parent_(parent), key_(key), index_(index) {}

  template <class T>
  T as(std::string_view expected) const;
  simdjson::dom::object object() const;
  std::string place() const;

  simdjson::dom::element value_;
  const Json* parent_;
  std::string_view key_;  // for the document, its file
  int64_t index_;         // in an array, or else -1
};

// Takes the items of a list one at a time, and allocates nothing.
class JsonCursor {
 public:
  explicit JsonCursor(const Json& list);
  explicit JsonCursor(const Json&&) = delete;

  const Json& list() const { return list_; }
  bool done() const { return at_ == end_; }
  Json next() {
    const simdjson::dom::element item = *at_;
    ++at_;
    return {item, &list_, {}, index_++};
  }

 private:
  const Json& list_;
  simdjson::dom::array::iterator at_;
  simdjson::dom::array::iterator end_;
  int64_t index_ = 0;
};

}  // namespace flowverify::frontend
