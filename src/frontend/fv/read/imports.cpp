#include "frontend/fv/read/imports.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"

namespace flowverify::fv {

Sources::Sources(std::string_view text, const std::string& path, ReadFile read)
    : read_(std::move(read)),
      files_{{path, std::string(text)}},
      identities_{std::filesystem::path(path).lexically_normal()},
      importers_{ir::kNone},
      bytes_(std::ssize(text)) {}

File Sources::parse() {
  parse_file(0);
  drop_replaced_parameters();
  refuse_repeated_functions();
  return std::move(tree_);
}

void Sources::parse_file(int32_t number) {
  open_.push_back(number);
  parse_into(tree_, files_[number].text, number,
             [&](std::string_view path, Position at) { import(path, at); });
  open_.pop_back();
}

void Sources::import(std::string_view written, Position at) {
  const std::filesystem::path relative(written);
  if (!written.ends_with(".fv") || written.find('\0') != std::string_view::npos)
    fail(at, "only a .fv file can be imported");
  if (relative.is_absolute()) fail(at, "the path of an import is relative to the file that has it");
  const std::string path =
      (std::filesystem::path(files_[at.file].path).parent_path() / relative).lexically_normal();

  if (const auto known = std::ranges::find(identities_, path); known != identities_.end()) {
    std::string circle;
    for (auto open = std::ranges::find(open_, known - identities_.begin()); open != open_.end(); ++open)
      circle += files_[*open].path + " imports ";
    if (!circle.empty()) fail(at, "the imports form a cycle: {}{}", circle, path);
    return;
  }
  if (std::ssize(open_) > limits::kImportDepth)
    fail(at, "imports nest more than {} deep", limits::kImportDepth);
  if (std::ssize(files_) > limits::kImports) fail(at, "a program may import {} files", limits::kImports);
  files_.push_back({path, read_import(path, at)});
  identities_.push_back(path);
  importers_.push_back(at.file);
  parse_file(static_cast<int32_t>(files_.size() - 1));
}

std::string Sources::read_import(const std::string& path, Position at) {
  std::string text;
  try {
    text = read_ ? read_(path) : read_text(path, limits::kTextBytes);
  } catch (const InputError& error) {
    fail(at, "this import fails: {}", error.what());
  }
  bytes_ += std::ssize(text);
  if (bytes_ > limits::kTextBytes)
    fail(at, "with its imports, the program is above the limit of {} MiB", limits::kTextBytes >> 20);
  return text;
}

bool Sources::leads_to(int32_t importer, int32_t file) const {
  while (file != ir::kNone && importers_[file] != importer) file = importers_[file];
  return file != ir::kNone;
}

// A parameter that a file declares above an import takes the place of the imported file's own.
void Sources::drop_replaced_parameters() {
  std::map<std::string_view, Position> declared;
  std::vector<Setting> kept;
  for (Setting& setting : tree_.settings) {
    if (setting.kind == Setting::Kind::kParam) {
      const Position first = declared.try_emplace(setting.name, setting.at).first->second;
      if (leads_to(first.file, setting.at.file)) continue;
      if (first.file != setting.at.file) {
        fail(setting.at, "'{}' is already declared at {}; to replace that, declare it above the imports",
             setting.name, place(first));
      }
    }
    kept.push_back(std::move(setting));
  }
  tree_.settings = std::move(kept);
}

void Sources::refuse_repeated_functions() const {
  std::map<std::string_view, Position> defined;
  for (const Function& function : tree_.functions) {
    const auto [first, is_new] = defined.try_emplace(function.name, function.at);
    if (!is_new)
      fail(function.at, "the function '{}' is defined twice, first at {}", function.name,
           place(first->second));
  }
}

std::string Sources::place(Position at) const { return fmt::format("{}:{}", files_[at.file].path, at.line); }

}  // namespace flowverify::fv
