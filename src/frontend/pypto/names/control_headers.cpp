#include "frontend/pypto/names/control_headers.h"

#include <algorithm>
#include <functional>
#include <set>

namespace flowverify::pypto {
namespace {

// PyPTO puts this before the `idx_name` of a `pypto.loop`, or before a number if it has none.
constexpr std::string_view kIndexPrefix = "loop_idx_";

using FileLine = std::pair<std::string_view, int32_t>;

// The lines that some steps run, each with the fewest loops that those steps put around it.
using LinesRun = std::map<FileLine, int>;

class HeaderFinder {
 public:
  HeaderFinder(const Bodies& bodies, SourceFiles& sources) : bodies_(bodies), sources_(sources) {}

  LinesRun walk(const std::vector<Step>& steps) {
    LinesRun lines;
    for (const Step& step : steps) {
      add(std::visit([&](const auto& action) { return lines_of(action, step); }, step.action), lines);
    }
    return lines;
  }

  ControlHeaders take() { return std::move(headers_); }

 private:
  static void add(const LinesRun& more, LinesRun& lines) {
    for (const auto& [line, loops] : more) {
      int& fewest = lines.try_emplace(line, loops).first->second;
      fewest = std::min(fewest, loops);
    }
  }

  LinesRun lines_of(const Step::Call& call, const Step& /*step*/) {
    LinesRun lines;
    if (!seen_.insert(call.body).second) return lines;
    const Function& function = bodies_.find(call.body)->second.back();
    for (const Operation& operation : function.operations) {
      const SourceLine& source = operation.source;
      if (source.file != ir::kNone) lines[{function.files[source.file], source.line}] = 0;
    }
    return lines;
  }

  LinesRun lines_of(const Step::Loop& loop, const Step& step) {
    LinesRun lines = walk(loop.body);
    ControlHeader& header = headers_[&step] = {.index = loop.index};
    if (!loop.index.starts_with(kIndexPrefix)) return lines;  // it only gives a scalar its value

    const std::string given = loop.index.substr(kIndexPrefix.size());
    const bool is_named = given != "_" && given.find_first_not_of("0123456789") != std::string::npos;
    if (is_named) header.index = given;
    for (auto& [line, loops_within] : lines) {
      const auto depth = static_cast<size_t>(loops_within++);
      if (header.line > 0) continue;
      std::vector<const PythonStatement*> around = sources_[line.first].headers_around(line.second);
      std::erase_if(around, std::not_fn(&PythonStatement::is_pypto_loop));
      // PyPTO wraps the making of a window in a loop of its own, which has this name.
      if (depth >= around.size() || given == "_") continue;
      header.file = line.first;
      header.line = around[depth]->first_line;
      const std::vector<std::string> targets = around[depth]->targets();
      if (!targets.empty() && targets[0] != "_") header.index = targets[0];
    }
    return lines;
  }

  // PyPTO traces a whole loop body for each outcome. So the branch's `if` is around a line that only its true
  // side runs, and around none that the other side runs. It stays unknown unless just one `if` is like that.
  LinesRun lines_of(const Step::Branch& branch, const Step& step) {
    LinesRun lines = walk(branch.then);
    const LinesRun otherwise = walk(branch.otherwise);
    std::set<const PythonStatement*> ruled_out;
    for (const auto& [line, loops] : otherwise) {
      const auto around = sources_[line.first].headers_around(line.second);
      ruled_out.insert(around.begin(), around.end());
    }

    ControlHeader& header = headers_[&step];
    for (const auto& [line, loops] : lines) {
      std::vector<const PythonStatement*> around = sources_[line.first].headers_around(line.second);
      std::erase_if(around, [&](const PythonStatement* each) {
        return ruled_out.contains(each) || (each->keyword() != "if" && each->keyword() != "elif");
      });
      if (header.file.empty() || !around.empty()) header.file = line.first;
      if (around.size() == 1) header.line = around[0]->first_line;
      if (!around.empty()) break;
    }
    add(otherwise, lines);
    return lines;
  }

  const Bodies& bodies_;
  SourceFiles& sources_;
  std::set<std::string_view> seen_;
  ControlHeaders headers_;
};

}  // namespace

ControlHeaders find_control_headers(const Manifest& manifest, const Bodies& first_stage,
                                    SourceFiles& sources) {
  HeaderFinder finder(first_stage, sources);
  finder.walk(manifest.control);
  return finder.take();
}

}  // namespace flowverify::pypto
