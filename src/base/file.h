#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace flowverify {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// A text file's contents, less any byte-order mark. Refuses a file that is missing or above `max_bytes`.
std::string read_text(const std::string& path, int64_t max_bytes);

}  // namespace flowverify
