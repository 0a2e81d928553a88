#pragma once

// Questions about paths. None of these throws: a path that cannot be examined gives the answer for a missing
// one.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

namespace flowverify {

// The absolute path that writing to `path` would reach, through symbolic links, even dangling ones.
std::filesystem::path destination_of(const std::filesystem::path& path);

// Whether two paths lead to one file or folder, which need not exist yet. Hard links are one file.
bool is_same_place(const std::filesystem::path& one, const std::filesystem::path& other);

// Whether the path leads to what an open descriptor has, as /dev/stdout does for descriptor 1.
bool is_open_as(const std::filesystem::path& path, int descriptor);

// Whether `path` is `folder` or lies below it, by their spelling alone.
bool lies_in(const std::filesystem::path& path, const std::filesystem::path& folder);

// Up to `most` bytes from the start of a regular file. Anything else gives none, so that no pipe is read.
std::string start_of_file(const std::filesystem::path& path, size_t most);

// The nearest folder that holds a .git, from the absolute path `inside` upwards.
std::optional<std::filesystem::path> repository_of(const std::filesystem::path& inside);

}  // namespace flowverify
