#include "frontend/fv/compile.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"
#include "frontend/fv/lower/lowering.h"
#include "frontend/fv/read/imports.h"

namespace flowverify::fv {
namespace {

template <class Work>
auto with_parsed(std::string_view text, const std::string& path, const ReadFile& read, Work work) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (std::ssize(text) > limits::kTextBytes) {
    refuse("{}: the file is above the limit of {} MiB", path, limits::kTextBytes >> 20);
  }
  Sources sources(text, path, read);
  try {
    const File file = sources.parse();
    check_inlining(file);
    return work(file, sources.files());
  } catch (const SourceError& error) {
    const SourceFile& source = sources.files()[error.at.file];
    throw InputError(describe(error, source.text, source.path));
  }
}

bool communicates(const Node& node) {
  const bool is_barrier =
      node.text == "barrier" && (node.kind == Node::Kind::kName || node.kind == Node::Kind::kCall);
  return is_barrier || std::ranges::any_of(node.parts, [](const Node& part) { return communicates(part); });
}

bool communicates(const Clauses& clauses) {
  return std::ranges::any_of(clauses, [](const Clause& clause) {
    return clause.kind == Clause::Kind::kWindow || clause.kind == Clause::Kind::kCounter ||
           std::ranges::any_of(clause.parts, [](const Node& part) { return communicates(part); }) ||
           communicates(clause.body) || communicates(clause.otherwise);
  });
}

bool asks_for_one_rank(const Setting& setting) {
  const Node& test = setting.value;
  if (setting.kind != Setting::Kind::kRequire || test.kind != Node::Kind::kBinary || test.text != "==")
    return false;
  const auto says = [](const Node& name, const Node& count) {
    return name.is_name("ranks") && count.text == "1";
  };
  return says(test.parts[0], test.parts[1]) || says(test.parts[1], test.parts[0]);
}

}  // namespace

Compiled compile(std::string_view text, const std::string& file, const Options& options) {
  return with_parsed(text, file, options.read, [&](const File& parsed, const std::deque<SourceFile>& files) {
    Compiled compiled{.expected = parsed.expected, .files = {files.begin(), files.end()}};
    Lowering lowering(parsed, files, options);
    if (const Setting* unmet = lowering.settle(compiled)) {
      fail(unmet->at, "the file requires {}, which does not hold on {} rank{}", unmet->name, options.ranks,
           options.ranks == 1 ? "" : "s");
    }
    Lowering second = lowering;
    compiled.kernel = lowering.kernel();
    compiled.has_golden.resize(compiled.kernel.arguments.size());
    if (parsed.reference) compiled.reference = second.reference(compiled.has_golden);
    return compiled;
  });
}

std::optional<std::string> unmet_requirement(std::string_view text, const std::string& file,
                                             const Options& options) {
  return with_parsed(text, file, options.read, [&](const File& parsed, const std::deque<SourceFile>& files) {
    Compiled unused;
    const Setting* unmet = Lowering(parsed, files, options).settle(unused);
    return unmet ? std::optional(std::string(unmet->name)) : std::nullopt;
  });
}

std::vector<frontend::RangedParameter> ranged_parameters(std::string_view text, const std::string& file,
                                                         const Options& options) {
  return with_parsed(text, file, options.read, [&](const File& parsed, const std::deque<SourceFile>& files) {
    Compiled settled;
    Lowering(parsed, files, options).settle(settled);
    return settled.ranges;
  });
}

bool is_meant_for_several_ranks(std::string_view text, const std::string& file, const ReadFile& read) {
  return with_parsed(text, file, read, [](const File& parsed, const std::deque<SourceFile>& /*files*/) {
    const auto has_protocol = [](const Function& function) { return communicates(function.body); };
    return (has_protocol(parsed.kernel) || std::ranges::any_of(parsed.functions, has_protocol)) &&
           std::ranges::none_of(parsed.settings, asks_for_one_rank);
  });
}

bool is_only_for_import(std::string_view text) {
  File file;
  bool imports = false;
  try {
    parse_into(file, text, 1, [&](std::string_view /*path*/, Position /*at*/) { imports = true; });
  } catch (const SourceError&) {
    return false;
  }
  return imports || !file.functions.empty() || !file.settings.empty();
}

}  // namespace flowverify::fv
