#include "verify/prints/saved_tensor.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "results/text.h"
#include "tensor/nibbles.h"

namespace flowverify::verify {
namespace {

// This leaves room for the stamp and the extension within the 255 bytes of a file's name.
constexpr size_t kLongestSavedName = 200;

std::string as_one_file_name(std::string_view name) {
  std::string safe;
  while (!name.empty() && safe.size() < kLongestSavedName) {
    const results::Character next = results::first_character(name);
    const bool is_plain = next.valid && next.code != '/' && !results::is_hidden(next.code);
    safe += is_plain ? name.substr(0, next.size) : "_";
    name.remove_prefix(next.size);
  }
  return safe;
}

// False if something has that path already, even a dangling link.
bool write_if_new(const std::string& path, std::span<const std::byte> contents) {
  std::FILE* file = std::fopen(path.c_str(), "wbx");
  if (file == nullptr && errno == EEXIST) return false;
  if (file == nullptr) refuse("cannot write {}: {}", path, std::strerror(errno));
  const bool whole =
      contents.empty() || std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  if (std::fclose(file) == 0 && whole) return true;
  const std::string cause = std::strerror(errno);
  std::remove(path.c_str());
  refuse("cannot write {}: {}", path, cause);
}

}  // namespace

void save_tensor(const std::filesystem::path& folder, std::string_view name, int64_t stamp, const View& view,
                 int64_t type_number) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) refuse("cannot make {}: {}", folder.string(), failure.message());

  const Tensor dense = as_dense(view);
  std::span<const std::byte> data(dense.view.data, view.count() * size_of(view.type));
  std::vector<std::byte> packed;
  if (bits_of(view.type) == 4) {
    packed.resize((view.count() + 1) / 2);
    pack_nibbles(data.data(), view.count(), packed.data());
    data = packed;
  }
  const std::string table = fmt::format("key,value\ndtype,{}\nshape,{}\nelement_count,{}\n", type_number,
                                        fmt::join(view.shape.begin(), view.shape.end(), "x"), view.count());
  for (;; ++stamp) {
    const std::string stem = folder / fmt::format("{}_{}", as_one_file_name(name), stamp);
    if (!write_if_new(stem + ".data", data)) continue;
    if (write_if_new(stem + ".csv", std::as_bytes(std::span(table)))) return;
    std::remove((stem + ".data").c_str());
  }
}

}  // namespace flowverify::verify
