#include "compare/writer_finder.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace flowverify::compare {

WriterFinder::WriterFinder(std::span<const interp::Arguments> launches,
                           const std::vector<Mismatch>& mismatches)
    : launches_(launches) {
  for (const Mismatch& mismatch : mismatches) {
    for (const Mismatch::Wrong& wrong : mismatch.wrong) {
      const View& argument = launches[wrong.launch][mismatch.argument].view;
      watched_.try_emplace(argument.data,
                           Watched{size_of(argument.type), std::vector(argument.count(), kNobody)});
    }
  }
}

void WriterFinder::saw(const interp::Step& step, const trace::Trace&) {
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

const StatementRun* WriterFinder::writer_of(const View& argument, int64_t element) const {
  const int32_t last = watched_.at(argument.data).last[element];
  return last == kNobody ? nullptr : &writers_[last];
}

const StatementRun* WriterFinder::writer_nearest(const View& argument, int64_t element) const {
  for (int64_t distance = 0; distance < argument.count(); ++distance) {
    for (const int64_t other : {element - distance, element + distance}) {
      const StatementRun* writer =
          other >= 0 && other < argument.count() ? writer_of(argument, other) : nullptr;
      if (writer != nullptr) return writer;
    }
  }
  return nullptr;
}

void WriterFinder::name_writers(const ir::Program& program, const trace::Trace& trace,
                                Mismatch& mismatch) const {
  Finding& finding = mismatch.finding;
  const auto add_site = [&](const StatementRun* writer) {
    const ir::Location start =
        program.main.empty() ? ir::Location{} : program.statements[program.main[0]].where;
    add_line(writer != nullptr ? site_of(program, trace, writer->statement, writer->scope)
                               : Site{mismatch.rank, program.files[start.file], start.line},
             finding.sites);
  };

  const View& first = launches_[mismatch.launch][mismatch.argument].view;
  const StatementRun* nearest = writer_nearest(first, mismatch.element);
  add_site(nearest);
  if (nearest == nullptr) {
    finding.notes.push_back(
        fmt::format("nothing writes {} on this rank", program.arguments[mismatch.argument].name));
  } else if (writer_of(first, mismatch.element) == nullptr) {
    finding.notes.emplace_back("nothing writes this element; the line shown writes the nearest one");
  } else {
    mismatch.writer = *nearest;
  }

  for (const auto& [launch, pairing] : mismatch.wrong) {
    const View& argument = launches_[launch][mismatch.argument].view;
    std::set<ir::StatementId> seen;
    for_each_wrong(pairing, [&](const WrongElement& wrong) {
      const StatementRun* writer = writer_of(argument, wrong.index);
      if (!seen.insert(writer != nullptr ? writer->statement : ir::kNone).second) return;
      if (writer != nullptr || mismatch.writer)
        add_site(writer != nullptr ? writer : writer_nearest(argument, wrong.index));
    });
  }
}

}  // namespace flowverify::compare
