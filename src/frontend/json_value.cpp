#include "frontend/json_value.h"

#include "base/error.h"

namespace flowverify::frontend {

Json Json::parse(simdjson::dom::parser& parser, const std::string& text, std::string_view file) {
  simdjson::dom::element document;
  if (const auto failure = parser.parse(text).get(document)) {
    flowverify::refuse("{}: it is not valid JSON, or is cut short: {}", file,
                       simdjson::error_message(failure));
  }
  return {document, nullptr, file};
}

std::string Json::place() const {
  if (parent_ == nullptr) return std::string(key_);
  const bool first = parent_->parent_ == nullptr;
  if (index_ >= 0) return fmt::format("{}{}[{}]", parent_->place(), first ? ": " : "", index_);
  return fmt::format("{}{}{}", parent_->place(), first ? ": " : ".", key_);
}

void Json::refuse(std::string_view cause) const { flowverify::refuse("{}: {}", place(), cause); }

template <class T>
T Json::as(std::string_view expected) const {
  T result{};
  if (value_.get(result) != simdjson::SUCCESS) refuse(fmt::format("expected {}", expected));
  return result;
}

simdjson::dom::object Json::object() const { return as<simdjson::dom::object>("an object"); }
bool Json::boolean() const { return as<bool>("true or false"); }
double Json::number() const { return as<double>("a number"); }
std::string_view Json::text() const { return as<std::string_view>("a string"); }

int64_t Json::integer() const {
  if (value_.type() == simdjson::dom::element_type::INT64) return value_.get_int64().value_unsafe();
  return static_cast<int64_t>(as<uint64_t>("an integer"));
}

int64_t Json::integer(int64_t least, int64_t most) const {
  const int64_t value = integer();
  if (value < least || value > most) refuse(fmt::format("{} is not from {} to {}", value, least, most));
  return value;
}

std::vector<int64_t> Json::integers() const {
  const auto array = as<simdjson::dom::array>("a list");
  std::vector<int64_t> values;
  values.reserve(array.size());
  for (const auto item : array) values.push_back(Json(item, this, {}, std::ssize(values)).integer());
  return values;
}

std::optional<Json> Json::find(std::string_view key) const& {
  const auto object = as<simdjson::dom::object>("an object");
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (member.key_equals(key) && !member.value().is_null()) return Json(member.value(), this, member.key());
  }
  return std::nullopt;
}

Json Json::operator[](std::string_view key) const& {
  const auto member = find(key);
  if (!member) refuse(fmt::format("'{}' is missing", key));
  return *member;
}

std::vector<Json> Json::items() const& {
  const auto array = as<simdjson::dom::array>("a list");
  std::vector<Json> result;
  result.reserve(array.size());
  for (const auto item : array) result.push_back({item, this, {}, std::ssize(result)});
  return result;
}

std::vector<Json> Json::members() const& {
  std::vector<Json> result;
  for (const auto member : as<simdjson::dom::object>("an object")) {
    result.push_back({member.value, this, member.key});
  }
  return result;
}

JsonCursor::JsonCursor(const Json& list) : list_(list) {
  const auto array = list.as<simdjson::dom::array>("a list");
  at_ = array.begin();
  end_ = array.end();
}

}  // namespace flowverify::frontend
