#include <algorithm>
#include <exception>
#include <optional>

#include "base/error.h"
#include "fabric/lockstep.h"
#include "fabric/mpi.h"
#include "flowverify/flowverify.h"
#include "verify/run_job.h"

namespace flowverify::api {
namespace {

Verdict public_verdict(results::Verdict verdict) {
  if (verdict == results::Verdict::kPass) return Verdict::kPass;
  return verdict == results::Verdict::kFail ? Verdict::kFail : Verdict::kUnchecked;
}

Case public_case(const results::Case& result) {
  Case shown{result.name, public_verdict(result.verdict), result.first_bad_stage, result.input_error};
  shown.sampled = is_sampled(result);
  for (const results::Stage& stage : result.stages) {
    shown.schedules = std::max(shown.schedules, stage.schedules.explored);
    for (const results::Judged& judged : stage.findings) {
      Finding finding{stage.name, std::string(name_of(judged.finding.kind)), judged.finding.message};
      for (const auto& site : judged.finding.sites)
        finding.sites.push_back({site.rank, site.file, site.line});
      shown.findings.push_back(std::move(finding));
    }
  }
  return shown;
}

// The verdicts and the findings, without what is bulky.
results::Results outline_of(results::Results results) {
  for (results::Case& result : results.cases) {
    result.files.clear();
    for (results::Stage& stage : result.stages)
      stage = {.name = stage.name, .findings = stage.findings, .schedules = stage.schedules};
  }
  return results;
}

Report verify_on(fabric::Fabric& job, const Request& request) {
  if (request.cases.empty()) refuse("the request names no case");
  if (request.schedules < 0 || request.schedules > limits::kSchedules)
    refuse("the request may ask for 1 to {} schedules, not {}", limits::kSchedules, request.schedules);
  flowverify::verify::Options options{.selection = {.paths = request.cases,
                                                    .protocol_only = request.protocol_only,
                                                    .schedules = request.schedules,
                                                    .sample = request.sample}};
  if (!request.stages.empty()) options.selection.stages = request.stages;
  std::optional<results::Writer> writer;
  if (request.results_file.empty()) {
    options.capture = flowverify::verify::Capture::kNone;
  } else {
    writer.emplace(request.results_file, job);
  }
  flowverify::verify::Listener silent;
  results::Results results = flowverify::verify::run_job(options, job, writer ? &*writer : nullptr, silent);
  if (writer) flowverify::verify::store_results(results, job, *writer);

  const results::Results outline = fabric::from_root(job, [&] { return outline_of(std::move(results)); });
  Report report{public_verdict(outline.verdict)};
  for (const results::Case& result : outline.cases) report.cases.push_back(public_case(result));
  return report;
}

}  // namespace

Report verify(MPI_Comm ranks, const Request& request) {
  fabric::Layout layout;
  MPI_Comm_size(ranks, &layout.ranks);
  Report report;
  std::exception_ptr refusal;
  fabric::run_over_mpi(ranks, layout, [&](fabric::Fabric& job) {
    try {
      report = verify_on(job, request);
    } catch (const InputError&) {
      refusal = std::current_exception();  // every rank is here, so the fabric can be closed together
    }
  });
  if (refusal) std::rethrow_exception(refusal);
  return report;
}

Report verify_in_process(int ranks, const Request& request) {
  if (ranks < 1 || ranks > limits::kRanks)
    refuse("there must be 1 to {} ranks, not {}", limits::kRanks, ranks);
  Report report;
  fabric::run_in_process(ranks, [&](fabric::Fabric& job) {
    Report own = verify_on(job, request);
    if (job.rank() == 0) report = std::move(own);
  });
  return report;
}

}  // namespace flowverify::api
