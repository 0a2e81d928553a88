#pragma once

// Turns values into bytes to pass them between the ranks of one job. It is no file format: nothing
// stored may use it.

#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

// Lists a struct's members for `encode` and `decode`. A trivially copyable struct needs no list.
// The names become a structured binding, so a list that leaves a member out does not compile.
#define FLOWVERIFY_FIELDS(...)         \
  auto fields() {                      \
    auto& [__VA_ARGS__] = *this;       \
    return std::tie(__VA_ARGS__);      \
  }                                    \
  auto fields() const {                \
    const auto& [__VA_ARGS__] = *this; \
    return std::tie(__VA_ARGS__);      \
  }

namespace flowverify {

using Bytes = std::vector<std::byte>;

// The type of a member that stays on its rank on purpose. It is empty in a decoded value.
template <class T>
struct Unsent : T {
  static std::tuple<> fields() { return {}; }
};

namespace bytes_detail {
template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Args>
inline constexpr bool kIs<Template<Args...>, Template> = true;

template <class T>
concept Listed = requires(T value) {
  value.fields();
};
template <class T>
concept Sequence = kIs<T, std::vector> || kIs<T, std::basic_string>;
template <class T>
concept Flat =
    std::is_trivially_copyable_v<T> && !Listed<T> && !kIs<T, std::optional> && !kIs<T, std::variant>;
}  // namespace bytes_detail

class Encoder {
 public:
  explicit Encoder(Bytes& out) : out_(out) {}

  void raw(const void* data, size_t size) {
    const auto* first = static_cast<const std::byte*>(data);
    out_.insert(out_.end(), first, first + size);
  }

  template <class T>
  void write(const T& value) {
    using namespace bytes_detail;
    if constexpr (Listed<T>) {
      std::apply([&](const auto&... field) { (write(field), ...); }, value.fields());
    } else if constexpr (Sequence<T>) {
      write(value.size());
      if constexpr (Flat<typename T::value_type>) {
        raw(value.data(), value.size() * sizeof(typename T::value_type));
      } else {
        for (const auto& item : value) write(item);
      }
    } else if constexpr (kIs<T, std::optional>) {
      write(value.has_value());
      if (value) write(*value);
    } else if constexpr (kIs<T, std::variant>) {
      write(static_cast<unsigned char>(value.index()));
      std::visit([&](const auto& held) { this->write(held); }, value);
    } else if constexpr (kIs<T, std::pair>) {
      write(value.first);
      write(value.second);
    } else if constexpr (!std::is_empty_v<T>) {
      static_assert(Flat<T>, "list the members with FLOWVERIFY_FIELDS");
      raw(&value, sizeof value);
    }
  }

 private:
  Bytes& out_;
};

// Trusts its bytes: they come from an Encoder of the same build.
class Decoder {
 public:
  explicit Decoder(std::span<const std::byte> in) : in_(in) {}

  bool done() const { return in_.empty(); }

  std::span<const std::byte> raw(size_t size) {
    const auto taken = in_.first(size);
    in_ = in_.subspan(size);
    return taken;
  }

  template <class T>
  T read() {
    T value{};
    read(value);
    return value;
  }

  template <class T>
  void read(T& value) {
    using namespace bytes_detail;
    if constexpr (Listed<T>) {
      std::apply([&](auto&... field) { (read(field), ...); }, value.fields());
    } else if constexpr (Sequence<T>) {
      value.resize(read<size_t>());
      if constexpr (Flat<typename T::value_type>) {
        copy_to(value.data(), value.size() * sizeof(typename T::value_type));
      } else {
        for (auto& item : value) read(item);
      }
    } else if constexpr (kIs<T, std::optional>) {
      value = read<bool>() ? T(read<typename T::value_type>()) : std::nullopt;
    } else if constexpr (kIs<T, std::variant>) {
      read_alternative(value, read<unsigned char>());
    } else if constexpr (kIs<T, std::pair>) {
      read(value.first);
      read(value.second);
    } else if constexpr (!std::is_empty_v<T>) {
      copy_to(&value, sizeof value);
    }
  }

 private:
  void copy_to(void* data, size_t size) {
    if (size > 0) std::memcpy(data, raw(size).data(), size);
  }

  template <class... Held>
  void read_alternative(std::variant<Held...>& value, size_t index) {
    size_t position = 0;
    ((position++ == index ? read(value.template emplace<Held>()) : void()), ...);
  }

  std::span<const std::byte> in_;
};

template <class T>
Bytes encode(const T& value) {
  Bytes bytes;
  bytes.reserve(sizeof value);
  Encoder(bytes).write(value);
  return bytes;
}

template <class T>
T decode(std::span<const std::byte> bytes) {
  return Decoder(bytes).read<T>();
}

}  // namespace flowverify
