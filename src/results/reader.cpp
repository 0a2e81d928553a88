#include "results/reader.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/paths.h"
#include "results/file_layout.h"
#include "results/h5.h"
#include "results/schema.h"
#include "results/tables.h"

namespace flowverify::results {
namespace {

constexpr int32_t kMostRanks = 1 << 20;

// Reports use the numbers in a file as indices, so each is checked as the file is read.
void require(bool holds, const char* what) {
  if (!holds) throw h5::Error(fmt::format("{} is out of range", what));
}

bool below(int64_t index, size_t size) { return index >= 0 && static_cast<size_t>(index) < size; }

void check_finding(const Finding& finding) {
  const size_t steps = finding.diagram.steps.size();
  for (const Diagram::Edge& edge : finding.diagram.edges) {
    require(below(edge.from, steps) && below(edge.to, steps), "an edge of a diagram");
  }
  if (const auto& map = finding.error_map) {
    require(map->rows >= 0 && map->columns >= 0 && int64_t{map->rows} * map->columns == map->cells.size(),
            "the size of an error map");
  }
}

void check_timeline(const Timeline& timeline, size_t ranks) {
  using Kind = Timeline::Event::Kind;
  int32_t next = 0;
  for (size_t id = 0; id < timeline.events.size(); ++id) {
    const Timeline::Event& event = timeline.events[id];
    require(event.after_end >= next && below(event.after_end, timeline.after.size() + 1),
            "an event's after_end");
    for (; next < event.after_end; ++next) require(below(timeline.after[next], id), "a dependency");
    const bool has_peer = event.kind == Kind::kPut || event.kind == Kind::kGet || event.kind == Kind::kSignal;
    require(!has_peer || below(event.peer, ranks), "an event's peer");
    require(event.agent == ir::kNone || below(event.agent, timeline.agents.size()), "an event's agent");
  }
  for (const Timeline::CounterUse& use : timeline.counter_uses) {
    require(below(use.event, timeline.events.size()), "the event of a counter's use");
  }
}

void check_case(const Case& stored) {
  require(below(stored.ranks, kMostRanks), "a case's number of ranks");
  const size_t ranks = stored.ranks;
  for (const Stage& stage : stored.stages) {
    for (const Judged& judged : stage.findings) check_finding(judged.finding);
    for (const Comparison& row : stage.comparisons) require(below(row.rank, ranks), "a comparison's rank");
    for (const Capture& row : stage.captures) require(below(row.rank, ranks), "a capture's rank");
    for (const Probe& row : stage.probes) require(below(row.rank, ranks), "a probe's rank");
    for (const Traffic& row : stage.traffic)
      require(below(row.from, ranks) && below(row.to, ranks), "a link's rank");
    for (const Timeline& timeline : stage.timelines) check_timeline(timeline, stage.timelines.size());
  }
}

// Before schedules were stored, no program had a choice, so one run stood for all of them. Only a stage with
// something unsupported could go without a run.
void assume_one_schedule(Case& stored) {
  const auto is_unsupported = [](const Judged& judged) {
    return judged.finding.kind == FindingKind::kUnsupported;
  };
  for (Stage& stage : stored.stages) {
    if (!stage_that_ran(stored, stage).times.empty() || std::ranges::none_of(stage.findings, is_unsupported))
      stage.schedules = {.explored = 1, .complete = true};
  }
}

bool is_hdf5(const std::string& path) { return start_of_file(path, 8) == "\x89HDF\r\n\x1a\n"; }

h5::Handle open_to_read(const std::string& path) {
  h5::start();
  return h5::Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, h5::unlocked_access()));
}

}  // namespace

bool is_results_file(const std::string& path) {
  if (!is_hdf5(path)) return false;
  try {
    // Other programs have a format_version too, and some have /tables.
    const h5::Handle file = open_to_read(path);
    return H5Aexists(file, "format_version") > 0 &&
           H5Aexists_by_name(file, "/tables/run", "byte_sum", H5P_DEFAULT) > 0;
  } catch (const h5::Error&) {
    return false;
  }
}

struct Reader::Impl {
  std::string path;
  h5::Handle file;

  template <class Read>
  auto guarded(const Read& read) const {
    try {
      return read();
    } catch (const h5::Error& error) {
      refuse("{}: the results file is damaged: {}", path, error.what());
    }
  }
};

Reader::Reader(const std::string& path, const std::string& name) : impl_(std::make_unique<Impl>(Impl{name})) {
  if (access(path.c_str(), R_OK) != 0) refuse("{}: cannot read the results: {}", name, std::strerror(errno));
  if (!is_hdf5(path)) refuse("{}: not a results file: it is not HDF5", name);
  impl_->guarded([&] {
    impl_->file = open_to_read(path);
    if (h5::check(H5Aexists(impl_->file, "format_version")) == 0) {
      refuse("{}: not a results file: it has no format_version", name);
    }
    int64_t version = 0;
    h5::read_scalar_attribute(impl_->file, "format_version", H5T_NATIVE_INT64, &version);
    if (version > kFormatVersion) {
      refuse("{}: its format_version is {}, and this flowverify-dist reads up to {}; use a later release",
             name, version, kFormatVersion);
    }
    if (h5::check(H5Lexists(impl_->file, "tables", H5P_DEFAULT)) == 0) {
      refuse("{}: not a results file: it has no /tables", name);
    }
  });
}

Reader::~Reader() = default;

Results Reader::results() const {
  return impl_->guarded([&] {
    Results results = read_tables(impl_->file);
    std::ranges::for_each(results.cases, check_case);
    if (!has_column(impl_->file, "stages", "schedules_explored"))
      std::ranges::for_each(results.cases, assume_one_schedule);
    return results;
  });
}

Tensor Reader::tensor(int case_index, int rank, DataOffset data, DType type,
                      const std::vector<int64_t>& shape) const {
  return impl_->guarded([&] {
    require(shape.size() <= limits::kDimensions, "a tensor's number of dimensions");
    const Dims dims{std::span(shape)};
    const int64_t bytes = checked_bytes(type, dims).value_or(-1);
    require(bytes >= 0, "a tensor's shape");
    if (bytes == 0) return zero_tensor(type, dims);
    const h5::Handle dataset(H5Dopen2(impl_->file, kept_data_path(case_index).c_str(), H5P_DEFAULT));
    const h5::Extents held = h5::extents_of(dataset);
    require(held.size() == 2 && below(rank, held[0]) && below(data, held[1]) && bytes <= held[1] - data,
            "a tensor's place");
    Tensor tensor = uninitialized_tensor(type, dims);
    h5::read_block(dataset, H5T_NATIVE_UINT8, {static_cast<hsize_t>(rank), static_cast<hsize_t>(data)},
                   {1, static_cast<hsize_t>(bytes)}, tensor.view.data);
    return tensor;
  });
}

}  // namespace flowverify::results
