#include "cases/case_file.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"
#include "cases/case_keys.h"
#include "frontend/front_end.h"

namespace flowverify::cases {
namespace {

namespace fs = std::filesystem;

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// The front end whose manifest a folder holds, or null.
const frontend::FrontEnd* front_end_of_folder(const fs::path& folder) {
  for (const frontend::FrontEnd* front_end : frontend::front_ends()) {
    if (!front_end->manifest.empty() && is_present(folder / front_end->manifest)) return front_end;
  }
  return nullptr;
}

// "a, b or c"
std::string one_of(const std::vector<std::string>& choices) {
  if (choices.size() == 1) return choices.back();
  return fmt::format("{} or {}", fmt::join(choices.begin(), choices.end() - 1, ", "), choices.back());
}

// "a 'program' or a 'recording'", with that quotation mark.
std::string kernel_keys(std::string_view quote) {
  std::vector<std::string> keys;
  for (const frontend::FrontEnd* front_end : frontend::front_ends())
    keys.push_back(fmt::format("a {0}{1}{0}", quote, front_end->case_key));
  return one_of(keys);
}

void require_one_kernel(const Draft& draft) {
  if (draft.common.source.front_end == nullptr || draft.names_two_kernels)
    refuse("{}: a case needs either {}", draft.common.file, kernel_keys("'"));
}

// A file's stem, or a folder's name.
std::string case_name_of(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return path.stem().empty() ? path : path.stem();
  return (fs::absolute(path) / "").lexically_normal().parent_path().filename();
}

// The paths that an `include` names. Its last part may hold * and ?.
std::vector<std::string> included_paths(const Field& item) {
  const fs::path pattern = item.path();
  if (is_present(pattern) || item.text().find_first_of("*?") == std::string::npos) return {pattern};
  std::vector<std::string> paths;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(pattern.parent_path() / ".", ignored)) {
    const fs::path name = entry.path().filename();
    if (fnmatch(pattern.filename().c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
    if (fs::equivalent(entry.path(), *item.node().source().path, ignored)) continue;
    if (frontend::is_only_a_part(entry.path())) continue;
    paths.push_back(pattern.parent_path() / name);
  }
  if (paths.empty()) item.reject(fmt::format("no file matches '{}'", item.text()));
  std::sort(paths.begin(), paths.end());
  return paths;
}

class CaseCollector {
 public:
  explicit CaseCollector(const Overrides& overrides) : overrides_(overrides) {}

  // `defaults` come from the files that include this path.
  void add_path(const fs::path& path, Draft defaults) {
    defaults.common.name = case_name_of(path);
    if (defaults.common.file.empty()) defaults.common.file = path;
    try {
      read_path(path, defaults);
    } catch (const InputError& error) {
      cases_.push_back({.name = defaults.common.name, .file = path, .error = error.what(), .unread = true});
    }
  }

  bool full() const { return cases_.size() > limits::kCases; }
  std::vector<Case> take() { return std::move(cases_); }

 private:
  void read_path(const fs::path& path, Draft draft) {
    std::error_code failure;
    const fs::file_status status = fs::status(path, failure);
    if (failure) refuse("{}: cannot read it: {}", path.string(), failure.message());
    if (frontend::front_end_for_manifest(path.filename().native()) != nullptr)
      return add_path(path.has_parent_path() ? path.parent_path() : ".", draft);

    const bool is_folder = fs::is_directory(status);
    frontend::Source& source = draft.common.source;
    if (const frontend::FrontEnd* front_end =
            is_folder ? front_end_of_folder(path)
                      : frontend::front_end_for_extension(path.extension().native())) {
      source.front_end = front_end;
      source.path = path;
      add_draft(draft);
    } else if (is_folder) {
      read_suite_in(path, draft);
    } else if (path.extension() == ".toml") {
      read_toml(path, draft);
    } else {
      refuse("{}: a case is {}{}", path.string(), kinds_of_case_path(),
             path.extension() == ".h5" ? "; to read results, put 'report' before the file" : "");
    }
  }

  void read_suite_in(const fs::path& folder, const Draft& draft) {
    if (is_present(folder / kSuiteFile)) return read_toml(folder / kSuiteFile, draft);
    std::vector<std::string_view> manifests;
    for (const frontend::FrontEnd* front_end : frontend::front_ends()) {
      if (!front_end->manifest.empty()) manifests.push_back(front_end->manifest);
    }
    refuse("{}: the folder holds no {} and no {}", folder.string(), fmt::join(manifests, ", no "),
           kSuiteFile);
  }

  void read_toml(const std::string& path, Draft draft) {
    const toml::table table = parse_toml(read_text(path, limits::kTextBytes), path);
    const Field top("", table);
    draft.common.file = path;
    apply_case_keys(top, {"case", "include"}, draft);
    if (!table.contains("case") && !table.contains("include")) return add_draft(draft);

    // All of the file is checked before any of it is added, so that a bad key gives one message.
    std::vector<Draft> drafts;
    std::vector<std::string> includes;
    for (const Field& member : top.members()) {
      if (member.key() != "case" && member.key() != "include") continue;
      for (const Field& item : member.items()) {
        if (member.key() == "case") {
          drafts.push_back(listed_case(item, draft));
        } else {
          for (std::string& included : included_paths(item)) includes.push_back(std::move(included));
        }
      }
    }
    if (drafts.empty() && includes.empty()) refuse("{}: it lists no case", path);
    if (!includes.empty() && draft.common.source.front_end != nullptr) {
      refuse("{}: beside 'include', {} goes in a [[case]] table", path, kernel_keys(""));
    }
    add_includes(path, includes, draft);
    for (size_t i = 0; i < drafts.size() && !full(); ++i) add_draft(drafts[i]);
  }

  static Draft listed_case(const Field& table, Draft draft) {
    apply_case_keys(table, {}, draft);
    const Case& spec = draft.common;
    if (spec.source.front_end == nullptr) table.reject("a case needs " + kernel_keys("'"));
    if (!table.node().as_table()->contains("name")) {
      draft.common.name = case_name_of(spec.source.path);
      for (const std::string& later : spec.source.later_kernels)
        draft.common.name += "+" + case_name_of(later);
    }
    return draft;
  }

  void add_includes(const std::string& path, const std::vector<std::string>& includes,
                    const Draft& defaults) {
    const fs::path identity = fs::weakly_canonical(path);
    if (open_files_.contains(identity)) refuse("{}: it includes itself", path);
    if (open_files_.size() >= limits::kNesting)
      refuse("{}: includes nest deeper than {}", path, limits::kNesting);
    open_files_.insert(identity);
    for (size_t i = 0; i < includes.size() && !full(); ++i) add_path(includes[i], defaults);
    open_files_.erase(identity);
  }

  void add_draft(Draft draft) {
    require_one_kernel(draft);
    for (const frontend::Parameter& given : overrides_.parameters) {
      std::erase_if(draft.parameters, [&](const auto& values) { return values[0].name == given.name; });
    }
    if (overrides_.seed) draft.seeds.clear();
    std::vector<Case> combinations = sweep(draft);
    const int number = combinations.size() > 1 ? ++sweeps_ : 0;
    for (Case& swept : combinations) cases_.emplace_back(std::move(swept)).sweep = number;
  }

  const Overrides& overrides_;
  std::vector<Case> cases_;
  int sweeps_ = 0;
  std::set<fs::path> open_files_;
};

}  // namespace

std::vector<Case> read_cases(const std::string& path, const Overrides& overrides) {
  CaseCollector collector(overrides);
  collector.add_path(path, {});
  const bool too_many = collector.full();
  std::vector<Case> cases = collector.take();
  if (too_many) {
    cases = {{.name = case_name_of(path),
              .error = fmt::format("{}: it makes more than {} cases", path, limits::kCases),
              .unread = true}};
  }
  make_names_distinct(cases);
  for (Case& spec : cases) {
    spec.origin = path;
    if (cases.size() > 1) spec.selector = spec.name;
  }
  return cases;
}

std::string kinds_of_case_path() {
  std::vector<std::string> kinds;
  for (const frontend::FrontEnd* front_end : frontend::front_ends()) {
    if (!front_end->extension.empty()) kinds.push_back(fmt::format("a {} file", front_end->extension));
  }
  kinds.emplace_back("a .toml file");
  for (const frontend::FrontEnd* front_end : frontend::front_ends()) {
    if (!front_end->manifest.empty()) kinds.push_back(fmt::format("{}'s folder", front_end->noun));
  }
  return one_of(kinds);
}

std::vector<Waiver> read_waivers(const std::string& path) {
  const toml::table table = parse_toml(read_text(path, limits::kTextBytes), path);
  std::vector<Waiver> waivers;
  for (const Field& list : Field("", table).members({"waiver"})) {
    for (const Field& item : list.items()) waivers.push_back(waiver_from(item));
  }
  return waivers;
}

std::string programs_as_toml(const Case& spec) {
  toml::table table{{"ranks", spec.ranks}};
  table.insert(spec.source.front_end->case_key, spec.source.path);
  if (!spec.source.later_kernels.empty()) {
    toml::array chain{spec.source.path};
    for (const std::string& later : spec.source.later_kernels) chain.push_back(later);
    table.insert_or_assign(spec.source.front_end->case_key, std::move(chain));
  }
  if (spec.source.front_end->self_contained)
    table.insert("zeroed_windows", spec.windows == frontend::Windows::kZeroed);
  toml::array stages;
  for (const std::string& stage : spec.source.later_stages) stages.push_back(stage);
  table.insert("stages", std::move(stages));
  toml::table parameters;
  for (const frontend::Parameter& parameter : spec.parameters) {
    std::visit([&](auto value) { parameters.insert_or_assign(parameter.name, value); }, parameter.value);
  }
  table.insert("params", std::move(parameters));
  toml::table groups;
  for (const ir::Group& group : spec.groups) {
    toml::array parts;
    for (const auto& part : group.parts) {
      toml::array& ranks = parts.emplace_back<toml::array>();
      for (const int32_t rank : part) ranks.push_back(rank);
    }
    groups.insert(group.name, std::move(parts));
  }
  table.insert("groups", std::move(groups));
  std::ostringstream text;
  text << table;
  return text.str();
}

Case programs_from_toml(std::string_view text) {
  Draft draft{.common = {.file = "the stored case", .windows = frontend::Windows::kZeroedOnce}};
  const toml::table table = parse_toml(text, draft.common.file);
  apply_case_keys(Field("", table), {}, draft);
  require_one_kernel(draft);
  return sweep(draft).front();
}

void make_names_distinct(std::vector<Case>& cases) {
  std::set<std::string> taken;
  std::map<std::string, int> repeats;
  for (Case& spec : cases) {
    const std::string stem = spec.name;
    while (!taken.insert(spec.name).second) spec.name = fmt::format("{}-{}", stem, ++repeats[stem] + 1);
  }
}

}  // namespace flowverify::cases
