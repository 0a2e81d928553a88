#include "report/csv.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/paths.h"
#include "report/csv_data.h"
#include "report/csv_folder.h"
#include "report/csv_metainfo.h"
#include "report/csv_phases.h"
#include "report/csv_sheet.h"
#include "report/escape.h"
#include "report/output.h"
#include "report/schedules.h"
#include "report/terminal.h"
#include "results/file_layout.h"

namespace flowverify::report {
namespace {

using results::Comparison;

constexpr std::string_view kBriefHeader =
    "NO.,A>PHASE_NAME,B>PHASE_NAME,PATH_FUNC:func_magicname,PATH_FUNC:funcmagic,PATH_FUNC:hash,LOOP_INFO,"
    "IO_FLAG,A>:rawmagic,B>:rawmagic,:rawshape,:datatype,:format,:symbol,:shape,:validshape,A>TIMESTAMP,"
    "A>FILENAME,B>TIMESTAMP,B>FILENAME,AB>RESULT,AB>rtol/atol,AB>fail_cnt/warn_cnt/tol_cnt,"
    "AB>total_cnt/zero_cnt/infnan_cnt,AB>mre,AB>mre_top8,AB>mre_top1permil,AB>mae,AB>mae_top8,"
    "AB>mae_top1permil,A>max,A>min,A>avg,A>aavg,A>zero,A>infnan,B>max,B>min,B>avg,B>aavg,B>zero,B>infnan";

constexpr std::string_view kGoldenPhase = "user_golden";
constexpr size_t kElementsLogged = 64;

void set_errors(Sheet& sheet, const std::string& column, const Comparison::Errors& errors) {
  sheet.set(column, errors.mean);
  sheet.set(column + "_top8", errors.mean_of_top_8);
  sheet.set(column + "_top1permil", errors.mean_of_top_permille);
}

void set_statistics(Sheet& sheet, const std::string& side, const results::Statistics& statistics) {
  sheet.set(side + ">max", statistics.max);
  sheet.set(side + ">min", statistics.min);
  sheet.set(side + ">avg", statistics.mean);
  sheet.set(side + ">aavg", statistics.mean_abs);
  sheet.set(side + ">zero", statistics.zeros);
  sheet.set(side + ">infnan", statistics.non_finite);
}

void set_outcome(Sheet& sheet, const Comparison& row) {
  constexpr std::array<std::string_view, 3> kResults{"NO_COMPARE", "PASS", "FAIL"};
  sheet.set("AB>RESULT", kResults[static_cast<size_t>(row.match)]);
  if (row.match == results::Match::kNotCompared) return;
  uint64_t count = 1;
  for (const int64_t extent : row.shape) count *= extent;
  sheet.set("AB>rtol/atol", fmt::format("{:.7g}/{:.7g}", row.rtol, row.atol));
  sheet.set("AB>fail_cnt/warn_cnt/tol_cnt",
            fmt::format("{}/{}/{}", row.failures, row.warnings, row.allowance));
  sheet.set("AB>total_cnt/zero_cnt/infnan_cnt",
            fmt::format("{}/{}/{}", count, row.both_zero, row.non_finite));
  set_errors(sheet, "AB>mre", row.relative);
  set_errors(sheet, "AB>mae", row.absolute);
  set_statistics(sheet, "A", row.want.statistics);
  set_statistics(sheet, "B", row.got.statistics);
}

// The first wrong elements, and then the worst.
std::string wrong_elements(const Comparison& row, const View& want, const View& got) {
  std::vector<compare::WrongElement> wrong;
  const compare::Tolerance tolerance{row.rtol, row.atol_share > 0 ? row.atol_fixed : row.atol, row.atol_share,
                                     row.pypto_rule ? compare::Rule::kPypto : compare::Rule::kEveryElement};
  compare::for_each_wrong({got, want, tolerance},
                          [&](const compare::WrongElement& element) { wrong.push_back(element); });
  const auto relative = [](const compare::WrongElement& element) {
    const double mean = (std::abs(element.got) + std::abs(element.want)) / 2;
    return std::isfinite(mean) ? element.error / mean : INFINITY;
  };
  std::string text = "GROUP,INDEX,OFFSET,OFFSET_RAW,A>data,B>data,AB>ae,AB>re,AB>tol\n";
  const auto list = [&](std::string_view group) {
    for (size_t k = 0; k < std::min(wrong.size(), kElementsLogged); ++k) {
      const compare::WrongElement& each = wrong[k];
      const Dims place = unravel(each.index, want.shape);
      text += fmt::format("{},{},{},{},{:.7g},{:.7g},{:.7g},{:.7g},{:.7g}\n", group, k, each.index,
                          shape_cell({place.begin(), place.end()}), each.want, each.got, each.error,
                          relative(each), each.allowed);
    }
  };
  list("firstk");
  std::ranges::stable_sort(wrong, std::greater(), relative);
  list("topk_re");
  return text;
}

class RankFolder {
 public:
  RankFolder(const results::Case& owner, const Sources& sources, int rank, DataFiles data)
      : case_(owner), sources_(sources), rank_(rank), data_(std::move(data)) {}

  void add_stage(const results::Stage& stage) {
    const results::Stage& ran = stage_that_ran(case_, stage);
    // Later stages are compared with the last one that was itself compared with nothing but goldens.
    if (!stage.comparisons.empty() && std::ranges::all_of(stage.comparisons, &Comparison::against_golden))
      baseline_ = stage.name;
    for (const Comparison& row : ran.comparisons) {
      if (row.rank == rank_) add_comparison(stage.name, ran, row);
    }
    add_other_outcome(stage, ran);
    add_sample(stage);
  }

  void write_to(const std::filesystem::path& folder) {
    write_new_file(folder / kBriefFile, brief_.text());
    write_new_file(folder / kMetainfoFile, MetainfoSheet(case_, rank_, data_).text());
    write_new_file(folder / kLogFile, log_);
  }

 private:
  void add_comparison(const std::string& stage, const results::Stage& ran, const Comparison& row) {
    const KeptTensor want{row.want.data, row.type, row.shape};
    const KeptTensor got{row.got.data, row.type, row.shape};
    brief_.set("A>PHASE_NAME", row.against_golden ? kGoldenPhase : baseline_);
    brief_.set("B>PHASE_NAME", stage);
    brief_.set("PATH_FUNC:func_magicname", row.body.empty() ? function_at(ran, row.function).name : row.body);
    set_function(brief_, "PATH_FUNC", function_at(ran, row.function));
    brief_.set("LOOP_INFO", loop_cell(row.context));
    brief_.set("IO_FLAG", fmt::format("{}{}", row.body.empty() ? 'a' : 'o', row.position));
    brief_.set("A>:rawmagic", id_cell(row.want.storage));
    brief_.set("B>:rawmagic", id_cell(row.got.storage));
    set_tensor(brief_, row.tensor, row.type, row.shape);
    brief_.set("A>TIMESTAMP", brief_.timestamp());
    brief_.set("B>TIMESTAMP", brief_.timestamp());
    brief_.set("A>FILENAME", data_.write(want, stage));
    brief_.set("B>FILENAME", data_.write(got, stage));
    set_outcome(brief_, row);
    brief_.end_row();

    if (row.match != results::Match::kFail) return;
    log_ += printable(fmt::format("[VERIFY:FAIL] {}, {}, {}, {}, {}", stage, row.body, loop_cell(row.context),
                                  id_cell(row.got.storage), row.tensor)) +
            '\n';
    const std::optional<Tensor> a = data_.read(want);
    const std::optional<Tensor> b = data_.read(got);
    if (a && b) log_ += wrong_elements(row, a->view, b->view);
  }

  // PyPTO has no word for a race or a deadlock. A script that reads only this file must still not see a pass.
  void add_other_outcome(const results::Stage& stage, const results::Stage& ran) {
    const bool mismatch_is_listed =
        std::ranges::count(ran.comparisons, results::Match::kFail, &Comparison::match) > 0;
    std::string faults;
    for (const results::Judged& judged : stage.findings) {
      if (judged.standing == results::Judged::Standing::kWaived || judged.severity == Severity::kWarning)
        continue;
      if (judged.finding.kind != FindingKind::kMismatch || !mismatch_is_listed)
        faults += finding_text(judged, sources_);
    }
    if (faults.empty() && (stage.verdict != results::Verdict::kUnchecked || !ran.comparisons.empty())) return;
    if (!faults.empty() && !case_.exploration.trigger.empty())
      faults += fmt::format("trigger: {}\n", printable(case_.exploration.trigger));
    brief_.set("A>PHASE_NAME", &stage == &case_.stages.front() ? kGoldenPhase : case_.stages.front().name);
    brief_.set("B>PHASE_NAME", stage.name);
    brief_.set("AB>RESULT", faults.empty() ? "NO_COMPARE" : "EXCEPTION");
    brief_.end_row();
    if (!faults.empty())
      log_ += fmt::format("[VERIFY:EXCEPTION:PATH] {}, , \n{}", printable(stage.name), faults);
  }

  // The rows that say PASS are of one run, so a reader must learn that other schedules were left out.
  void add_sample(const results::Stage& stage) {
    const results::Schedules& schedules = schedules_of(case_, stage);
    if (!schedules.sampled) return;
    brief_.set("B>PHASE_NAME", stage.name);
    brief_.set("LOOP_INFO", describe_schedules(schedules));
    brief_.set("AB>RESULT", "SAMPLED");
    brief_.end_row();
  }

  const results::Case& case_;
  const Sources& sources_;
  int rank_;
  DataFiles data_;
  Sheet brief_{kBriefHeader};
  std::string log_;
  std::string baseline_;  // the name of a stage
};

}  // namespace

void write_csv(const results::Results& results, const std::filesystem::path& folder,
               const results::Reader* stored) {
  make_folder(destination_of(folder));
  const FolderLock lock(folder);
  remove_csv_files(folder, earlier_csv_files(folder, outlines_of(results)));
  results::Namer case_names;
  for (int index = 0; index < results.cases.size(); ++index) {
    const results::Case& each = results.cases[index];
    const Sources sources(each);
    const std::filesystem::path case_folder = folder / case_names(each.name);
    for (int rank = 0; rank < each.ranks; ++rank) {
      const std::filesystem::path rank_folder = case_folder / fmt::format("rank{}", rank);
      make_folder(rank_folder);
      RankFolder files(each, sources, rank, DataFiles(stored, index, rank, rank_folder));
      for (const results::Stage& stage : each.stages) files.add_stage(stage);
      files.write_to(rank_folder);
    }
    if (!has_operations_tensors(each)) continue;
    for (const std::string& pass : pass_folders(outline_of(each).stages))
      make_folder(case_folder / kPassFolders / results::Namer()(pass));
  }
}

std::string csv_note(const results::Results& results) {
  const auto lacks_rows = [](const results::Case& each) {
    return are_pypto_stages(outline_of(each).stages) && !has_operations_tensors(each);
  };
  if (std::ranges::none_of(results.cases, lacks_rows)) return "";
  return fmt::format("note: {} has no rows for PyPTO's scripts to compare; run with --capture all\n",
                     kMetainfoFile);
}

}  // namespace flowverify::report
