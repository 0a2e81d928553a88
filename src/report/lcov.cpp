// LCOV's tracefile format, as geninfo(1) describes it. The cases that share a file are added up.

#include <fmt/format.h>

#include <map>
#include <tuple>

#include "report/coverage.h"
#include "report/escape.h"
#include "report/writers.h"

namespace flowverify::report {
namespace {

using BranchKind = results::Coverage::Branch::Kind;

class LcovRecord {
 public:
  void add(const results::Coverage::Line& line) { lines_[line.line] += line.runs; }

  void add(const results::Coverage::Branch& branch) {
    if (branch.line == 0) return;
    auto& [taken, skipped] = branches_[{branch.line, branch.offset, branch.kind}];
    taken += branch.taken.times;
    skipped += branch.skipped.times;
  }

  std::string text(std::string_view path) const {
    return fmt::format("SF:{}\n{}{}end_of_record\n", printable(path), branches_text(), lines_text());
  }

 private:
  // A branch that was never reached has "-" for its counts.
  std::string branches_text() const {
    std::string text;
    int64_t found = 0;
    int64_t hit = 0;
    std::map<int32_t, int> blocks;  // by line
    for (const auto& [place, counts] : branches_) {
      const auto& [line, offset, kind] = place;
      const int block = blocks[line]++;
      for (int way = 0; way < (kind == BranchKind::kIf ? 2 : 1); ++way) {
        const int64_t times = way == 0 ? counts.first : counts.second;
        const bool is_reached = counts.first > 0 || counts.second > 0;
        text += fmt::format("BRDA:{},{},{},{}\n", line, block, way, is_reached ? std::to_string(times) : "-");
        ++found;
        hit += times > 0;
      }
    }
    return text + fmt::format("BRF:{}\nBRH:{}\n", found, hit);
  }

  std::string lines_text() const {
    std::string text;
    int64_t hit = 0;
    for (const auto& [line, runs] : lines_) {
      text += fmt::format("DA:{},{}\n", line, runs);
      hit += runs > 0;
    }
    return text + fmt::format("LF:{}\nLH:{}\n", lines_.size(), hit);
  }

  std::map<int32_t, int64_t> lines_;
  std::map<std::tuple<int32_t, int32_t, BranchKind>, std::pair<int64_t, int64_t>> branches_;
};

}  // namespace

std::string lcov_report(const results::Results& results, const FindPathIn& find_path) {
  std::map<std::string, LcovRecord> records;  // by path
  for (const results::Case& each : results.cases) {
    std::map<std::string, LcovRecord*> by_name;
    const auto record_of = [&](const std::string& file) -> LcovRecord& {
      LcovRecord*& record = by_name[file];
      if (record == nullptr) {
        const std::string path = find_path(each, file);
        record = &records[path.empty() ? file : path];
      }
      return *record;
    };
    for (const results::Coverage::Line& line : each.coverage.lines) record_of(line.file).add(line);
    for (const results::Coverage::Branch& branch : each.coverage.branches) record_of(branch.file).add(branch);
  }
  std::string text = "TN:flowverify_dist\n";
  for (const auto& [path, record] : records) text += record.text(path);
  return text;
}

}  // namespace flowverify::report
