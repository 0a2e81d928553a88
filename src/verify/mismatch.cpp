#include "verify/mismatch.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "compare/widening.h"

namespace flowverify::verify {
namespace {

// Notes the last writer of each element of some arguments. It goes by address, so it sees through aliases and
// reshapes.
class WriterFinder final : public interp::Observer {
 public:
  void watch(const View& argument) {
    watched_.try_emplace(argument.data,
                         Watched{size_of(argument.type), std::vector(argument.count(), kNobody)});
  }

  bool wants(ir::StatementId) const override { return !watched_.empty(); }

  void saw(const interp::Step& step, const trace::Trace&) override {
    for (const interp::Step::Result& result : step.results) {
      auto argument = watched_.upper_bound(result.view.data);
      if (argument == watched_.begin()) continue;
      Watched& watched = (--argument)->second;
      const size_t element =
          (reinterpret_cast<uintptr_t>(result.view.data) - reinterpret_cast<uintptr_t>(argument->first)) /
          watched.element_size;
      if (element >= watched.last.size()) continue;
      const interp::Elements elements{static_cast<int64_t>(element), result.view.shape, result.view.strides};
      for_each_stretch(elements, [&](int64_t first, int64_t count) {
        std::fill_n(watched.last.begin() + first, count, static_cast<int32_t>(writers_.size()));
      });
      writers_.push_back({step.event, step.statement, step.scope});
    }
  }

  const Writer* writer_of(const View& argument, int64_t element) const {
    const int32_t last = watched_.at(argument.data).last[element];
    return last == kNobody ? nullptr : &writers_[last];
  }

  const Writer* writer_nearest(const View& argument, int64_t element) const {
    for (int64_t distance = 0; distance < argument.count(); ++distance) {
      for (const int64_t other : {element - distance, element + distance}) {
        const Writer* writer = other >= 0 && other < argument.count() ? writer_of(argument, other) : nullptr;
        if (writer != nullptr) return writer;
      }
    }
    return nullptr;
  }

 private:
  static constexpr int32_t kNobody = -1;
  struct Watched {
    size_t element_size = 0;
    std::vector<int32_t> last;  // for each element, a position in `writers_`
  };

  std::map<const std::byte*, Watched> watched_;  // by an argument's start
  std::vector<Writer> writers_;
};

void add_line(Site site, std::vector<Site>& sites) {
  const auto is_there = [&](const Site& old) { return old.line == site.line && old.file == site.file; };
  if (std::none_of(sites.begin(), sites.end(), is_there)) sites.push_back(std::move(site));
}

void name_writers(const Execution& run, const Launches& arguments, const WriterFinder& finder,
                  Mismatch& mismatch) {
  const ir::Program& program = *run.program;
  Finding& finding = mismatch.finding;
  const auto add_site = [&](const Writer* writer) {
    const ir::Location start =
        program.main.empty() ? ir::Location{} : program.statements[program.main[0]].where;
    add_line(writer != nullptr ? site_of(program, run.trace(), writer->statement, writer->scope)
                               : Site{mismatch.rank, program.files[start.file], start.line},
             finding.sites);
  };

  const View& first = arguments[mismatch.launch][mismatch.argument].view;
  const Writer* nearest = finder.writer_nearest(first, mismatch.element);
  add_site(nearest);
  if (nearest == nullptr) {
    finding.notes.push_back(
        fmt::format("nothing writes {} on this rank", program.arguments[mismatch.argument].name));
  } else if (finder.writer_of(first, mismatch.element) == nullptr) {
    finding.notes.emplace_back("nothing writes this element; the line shown writes the nearest one");
  } else {
    mismatch.writer = *nearest;
  }

  for (const auto& [launch, pairing] : mismatch.wrong) {
    const View& argument = arguments[launch][mismatch.argument].view;
    std::set<ir::StatementId> seen;
    compare::for_each_wrong(pairing, [&](const compare::WrongElement& wrong) {
      const Writer* writer = finder.writer_of(argument, wrong.index);
      if (!seen.insert(writer != nullptr ? writer->statement : ir::kNone).second) return;
      if (writer != nullptr || mismatch.writer)
        add_site(writer != nullptr ? writer : finder.writer_nearest(argument, wrong.index));
    });
  }
}

Finding with_other_ranks(const std::vector<const Mismatch*>& same) {
  Finding finding = same.front()->finding;
  std::vector<int> others;
  for (const Mismatch* mismatch : std::span(same).subspan(1)) {
    others.push_back(mismatch->rank);
    for (const Site& site : mismatch->finding.sites) add_line(site, finding.sites);
  }
  if (!others.empty()) finding.notes.push_back("also wrong on " + describe_ranks(others));
  return finding;
}

}  // namespace

std::string element_name(const std::string& tensor, const Dims& shape, int64_t element) {
  return shape.empty() ? tensor : tensor + to_string(unravel(element, shape));
}

Finding describe_mismatch(const Pairing& pairing, const compare::Difference& difference,
                          const std::string& subject, const std::string& reference) {
  const View& got = pairing.got;
  const bool unwritten = pairing.is_unwritten(difference.worst);
  std::string extent =
      fmt::format("{} of {} elements ", std::max(difference.failures, difference.warnings), got.count());
  if (pairing.unwritten.view.data != nullptr)
    extent += is_float(got.type) ? "unwritten or " : "are unwritten or ";
  extent += is_float(got.type)
                ? fmt::format("past rtol = {:g}, atol = {:.3g}", pairing.tolerance.rtol, difference.atol)
                : "differ";
  if (is_float(got.type) && pairing.tolerance.share > 0) extent += " at this element";
  if (difference.warnings > 0) {
    extent += fmt::format("; PyPTO's rule allows {}, and {} are past 128 times that tolerance",
                          difference.allowance, difference.failures);
  }
  std::vector<std::string> notes{std::move(extent)};
  if (got.count() < 4 && pairing.tolerance.share > 0 && !unwritten)
    notes.emplace_back(
        "help: so few elements cannot show a sum that cancels; if this is one, give an `atol`");
  if (unwritten && compare::double_at(pairing.want, difference.worst) == 0)
    notes.emplace_back(
        "help: write the zeros too; or, if the host zeroes this output, give it those zeros as an input");
  return {.kind = FindingKind::kMismatch,
          .message = fmt::format("{} is {}, but {} has {}", subject,
                                 unwritten ? "left unwritten" : compare::element_text(got, difference.worst),
                                 reference, compare::element_text(pairing.want, difference.worst)),
          .notes = std::move(notes),
          .error_map = compare::map_errors(pairing)};
}

Finding describe_whole_mismatch(const Pairing& pairing, const compare::Difference& difference,
                                const std::string& tensor, const std::string& where,
                                const std::string& reference) {
  const View& got = pairing.got;
  Finding finding{.kind = FindingKind::kMismatch, .error_map = compare::map_errors(pairing)};
  const std::string example =
      fmt::format("{} is {}, and {} has {}", element_name(tensor, got.shape, difference.worst),
                  compare::element_text(got, difference.worst), reference,
                  compare::element_text(pairing.want, difference.worst));
  if (!difference.lean) {
    finding.message =
        fmt::format("the overall error of {} {} is {:.3g} roundings of {}, but rms = {:g} is allowed", tensor,
                    where, difference.rms, name_of(got.type), pairing.tolerance.rms.value_or(0));
    finding.notes = {"each element is within its tolerance; at worst, " + example};
    return finding;
  }
  constexpr std::array<std::string_view, 4> kDirections{"away from zero", "toward zero", "up", "down"};
  const compare::Lean& lean = *difference.lean;
  const std::string part = lean.first == 0 && lean.last == got.count() - 1
                               ? tensor
                               : fmt::format("{} to {}", element_name(tensor, got.shape, lean.first),
                                             element_name(tensor, got.shape, lean.last));
  finding.message = fmt::format("the errors of {} {} lean {}", part, where,
                                kDirections.at(static_cast<size_t>(lean.direction)));
  finding.notes = {fmt::format("{} of {} elements are off that way, and {} the other way; {}", lean.with,
                               lean.counted, lean.against, example),
                   "help: rounding errs both ways, so look for a wrong scale, an offset, or a cast that does "
                   "not round to nearest"};
  return finding;
}

void find_writers(const Executor& executor, const Execution& first_run, std::vector<Mismatch>& mismatches) {
  const Launches arguments = arguments_for(*first_run.program, executor.inputs);
  WriterFinder finder;
  for (const Mismatch& mismatch : mismatches) {
    for (const Mismatch::Wrong& wrong : mismatch.wrong)
      finder.watch(arguments[wrong.launch][mismatch.argument].view);
  }
  interp::run(*first_run.program, arguments, executor.fabric, {executor.max_steps, &finder});
  for (Mismatch& mismatch : mismatches) {
    if (mismatch.argument != ir::kNone) name_writers(first_run, arguments, finder, mismatch);
  }
}

std::vector<Finding> merge_mismatches(const std::vector<Mismatch>& all) {
  std::map<std::pair<bool, int>, std::vector<const Mismatch*>> alike;
  for (const Mismatch& mismatch : all) alike[{mismatch.inherited, mismatch.argument}].push_back(&mismatch);
  const auto calls = alike.extract({false, ir::kNone});

  std::vector<Finding> findings;
  findings.reserve(alike.size() + 1);
  for (const auto& entry : alike) findings.push_back(with_other_ranks(entry.second));
  if (calls.empty()) return findings;
  if (alike.empty() || alike.begin()->second.front()->inherited) {
    findings.push_back(with_other_ranks(calls.mapped()));
  } else {
    findings.front().notes.push_back("the first call that differs: " +
                                     calls.mapped().front()->finding.message);
  }
  return findings;
}

std::string describe_ranks(const std::vector<int>& ascending) {
  std::vector<std::string> spans;
  for (size_t first = 0, last = 0; first < ascending.size(); first = ++last) {
    while (last + 1 < ascending.size() && ascending[last + 1] == ascending[last] + 1) ++last;
    spans.push_back(last == first ? std::to_string(ascending[first])
                                  : fmt::format("{}-{}", ascending[first], ascending[last]));
  }
  return fmt::format("rank{} {}", ascending.size() == 1 ? "" : "s", fmt::join(spans, ", "));
}

}  // namespace flowverify::verify
