#include "results/schema.h"

#include <optional>
#include <type_traits>

#include "results/model.h"

namespace flowverify::results {
namespace {

using Choices = std::vector<std::string_view>;

// Each list is in the order of its enum.
Choices choices_of(bool) { return {"FALSE", "TRUE"}; }  // which h5py reads as a bool
Choices choices_of(Verdict) { return {"pass", "unchecked", "fail"}; }
Choices choices_of(Severity) { return {"error", "warning", "unchecked"}; }
Choices choices_of(FindingKind) { return finding_kind_names(); }
Choices choices_of(Judged::Standing) { return {"counts", "expected", "waived"}; }
Choices choices_of(Diagram::Link) { return {"order", "signal", "missing", "blocked"}; }
Choices choices_of(Match) { return {"not-compared", "pass", "fail"}; }
Choices choices_of(ir::Pipe) { return {"scalar", "vector", "cube", "mte-in", "mte-out", "mte1", "fix"}; }
Choices choices_of(ir::ProbeLabel::Role) { return {"computed", "loaded", "stored", "folded"}; }
Choices choices_of(Timeline::Event::Kind) { return {"join", "local", "put", "get", "signal", "wait"}; }
Choices choices_of(Timeline::CounterUse::Kind) { return {"add", "set", "wait", "wait-and-reset"}; }
Choices choices_of(Coverage::Branch::Kind) { return {"if", "loop"}; }
Choices choices_of(DType) {
  Choices names;
  for (const DType type : all_dtypes()) names.push_back(name_of(type));
  return names;
}

// Lists the members of one sample row, and so learns where they lie in every row.
class Describer {
 public:
  Describer(const void* sample, Table& table)
      : sample_(static_cast<const std::byte*>(sample)), table_(table) {}

  void column(std::string_view name, const std::string& member) { add(name, Column::Kind::kText, &member); }
  void column(std::string_view name, const std::vector<int64_t>& member) {
    add(name, Column::Kind::kIntegers, &member);
  }
  void column(std::string_view name, const std::vector<float>& member) {
    add(name, Column::Kind::kReals, &member);
  }
  void column(std::string_view name, const int32_t& member) { add(name, Column::Kind::kInt32, &member); }
  void column(std::string_view name, const int64_t& member) { add(name, Column::Kind::kInt64, &member); }
  void column(std::string_view name, const double& member) { add(name, Column::Kind::kDouble, &member); }
  template <class Choice>
  requires(sizeof(Choice) == 1) void column(std::string_view name, const Choice& member) {
    add(name, Column::Kind::kChoice, &member);
    table_.columns.back().choices = choices_of(member);
  }

  // The columns of a struct within the row.
  template <class Part>
  void part(std::string_view prefix, const Part& member) {
    const size_t outer = prefix_.size();
    prefix_ += prefix;
    describe(*this, member);
    prefix_.resize(outer);
  }

  template <class Rows>
  void table(std::string_view name, const Rows& member, std::string_view key = {}) {
    Table& child = add_child(name, key);
    child.container = container_of<Rows>();
    child.container.member = offset_of(&member);
    const typename Rows::value_type sample{};
    Describer describer(&sample, child);
    describe(describer, sample);
  }

 private:
  template <class Rows>
  static Container container_of() {
    constexpr bool kOptional = std::is_same_v<Rows, std::optional<typename Rows::value_type>>;
    Container container;
    container.size = [](const std::byte* at) -> size_t {
      const auto& rows = *reinterpret_cast<const Rows*>(at);
      if constexpr (kOptional) {
        return rows.has_value();
      } else {
        return rows.size();
      }
    };
    container.resize = [](std::byte* at, size_t size) {
      auto& rows = *reinterpret_cast<Rows*>(at);
      if constexpr (kOptional) {
        if (size > 0) rows.emplace();
      } else {
        rows = Rows(size);
      }
    };
    container.item = [](const std::byte* at, [[maybe_unused]] size_t position) {
      const auto& rows = *reinterpret_cast<const Rows*>(at);
      if constexpr (kOptional) {
        return reinterpret_cast<const std::byte*>(&*rows);
      } else {
        return reinterpret_cast<const std::byte*>(&rows[position]);
      }
    };
    return container;
  }

  size_t offset_of(const void* member) const { return static_cast<const std::byte*>(member) - sample_; }
  void add(std::string_view name, Column::Kind kind, const void* member) {
    table_.columns.push_back({prefix_ + std::string(name), kind, offset_of(member)});
  }
  Table& add_child(std::string_view name, std::string_view key) {
    return table_.children.emplace_back(Table{std::string(name), std::string(key)});
  }

  const std::byte* sample_;
  Table& table_;
  std::string prefix_;
};

void describe(Describer& to, const std::string& row) { to.column("text", row); }
void describe(Describer& to, const FindingKind& row) { to.column("kind", row); }
void describe(Describer& to, const Verdict& row) { to.column("verdict", row); }
void describe(Describer& to, const int32_t& row) { to.column("event", row); }

void describe(Describer& to, const Site& row) {
  to.column("rank", row.rank);
  to.column("file", row.file);
  to.column("line", row.line);
  to.column("context", row.context);
  to.column("agent", row.agent);
  to.column("calls", row.calls);
}

void describe(Describer& to, const Diagram::Step& row) {
  to.part("", row.site);
  to.column("label", row.label);
  to.column("at_fault", row.at_fault);
}

void describe(Describer& to, const Diagram::Edge& row) {
  to.column("from", row.from);
  to.column("to", row.to);
  to.column("link", row.link);
}

void describe(Describer& to, const ErrorMap& row) {
  to.column("tensor", row.tensor);
  to.column("rank", row.rank);
  to.column("shape", row.shape);
  to.column("rows", row.rows);
  to.column("columns", row.columns);
  to.column("cells", row.cells);
}

void describe(Describer& to, const Judged& row) {
  to.column("kind", row.finding.kind);
  to.column("severity", row.severity);
  to.column("standing", row.standing);
  to.column("reason", row.reason);
  to.column("message", row.finding.message);
  to.column("provisional", row.finding.provisional);
  to.table("sites", row.finding.sites);
  to.table("finding_notes", row.finding.notes);
  to.table("diagram_steps", row.finding.diagram.steps);
  to.table("diagram_edges", row.finding.diagram.edges);
  to.table("error_maps", row.finding.error_map);
}

void describe(Describer& to, const Statistics& row) {
  to.column("min", row.min);
  to.column("max", row.max);
  to.column("mean", row.mean);
  to.column("mean_abs", row.mean_abs);
  to.column("zeros", row.zeros);
  to.column("non_finite", row.non_finite);
}

void describe(Describer& to, const Comparison::Side& row) {
  to.part("", row.statistics);
  to.column("storage", row.storage);
  to.column("data", row.data);
}

void describe(Describer& to, const Comparison::Errors& row) {
  to.column("mean", row.mean);
  to.column("mean_of_top_8", row.mean_of_top_8);
  to.column("mean_of_top_permille", row.mean_of_top_permille);
  to.column("max", row.max);
}

void describe(Describer& to, const Comparison& row) {
  to.column("rank", row.rank);
  to.column("launch", row.launch);
  to.column("against_golden", row.against_golden);
  to.column("tensor", row.tensor);
  to.column("position", row.position);
  to.column("body", row.body);
  to.column("context", row.context);
  to.column("function", row.function);
  to.column("type", row.type);
  to.column("shape", row.shape);
  to.column("match", row.match);
  to.column("pypto_rule", row.pypto_rule);
  to.column("rtol", row.rtol);
  to.column("atol", row.atol);
  to.column("atol_fixed", row.atol_fixed);
  to.column("atol_share", row.atol_share);
  to.column("rms", row.rms);
  to.column("failures", row.failures);
  to.column("warnings", row.warnings);
  to.column("allowance", row.allowance);
  to.column("both_zero", row.both_zero);
  to.column("non_finite", row.non_finite);
  to.part("absolute_", row.absolute);
  to.part("relative_", row.relative);
  to.part("want_", row.want);
  to.part("got_", row.got);
}

void describe(Describer& to, const ir::Provenance::Function& row) {
  to.column("name", row.name);
  to.column("id", row.id);
  to.column("hash", row.hash);
  to.column("function_type", row.function_type);
  to.column("graph_type", row.graph_type);
  to.column("root", row.root);
}

void describe(Describer& to, const Operation& row) {
  to.column("statement", row.statement);
  to.column("body", row.body);
  to.column("opcode", row.opcode);
  to.column("text", row.text);
  to.column("file", row.file);
  to.column("line", row.line);
  to.column("id", row.id);
  to.column("function", row.function);
  to.column("pipe", row.pipe);
  to.column("cycles", row.cycles);
  to.column("match", row.match);
  to.table("operation_statistics", row.statistics);
}

void describe(Describer& to, const Capture& row) {
  to.column("rank", row.rank);
  to.column("event", row.event);
  to.column("statement", row.statement);
  to.column("context", row.context);
  to.column("output", row.output);
  to.column("position", row.position);
  to.column("tensor", row.tensor);
  to.column("id", row.id);
  to.column("storage", row.storage);
  to.column("type", row.type);
  to.column("shape", row.shape);
  to.column("storage_shape", row.storage_shape);
  to.column("offset", row.offset);
  to.part("", row.statistics);
  to.column("data", row.data);
  to.column("agent", row.agent);
}

void describe(Describer& to, const Probe& row) {
  to.column("rank", row.rank);
  to.column("body", row.body);
  to.column("context", row.context);
  to.column("opcode", row.label.opcode);
  to.column("operation", row.label.operation);
  to.column("function", row.label.function);
  to.column("call", row.label.call);
  to.column("role", row.label.role);
  to.column("position", row.label.position);
  to.column("tensor", row.label.tensor);
  to.column("id", row.label.id);
  to.column("storage", row.label.storage);
  to.column("ambiguous", row.label.ambiguous);
  to.column("crosses_call", row.label.crosses_call);
  to.column("input_ids", row.label.input_ids);
  to.column("input_storages", row.label.input_storages);
  to.column("padded_shape", row.layout.padded_shape);
  to.column("storage_shape", row.layout.storage_shape);
  to.column("offset", row.layout.offset);
  to.column("part_offset", row.layout.part_offset);
  to.column("input_shapes", row.layout.input_shapes);
  to.column("type", row.type);
  to.column("shape", row.shape);
  to.column("data", row.data);
}

void describe(Describer& to, const OperationTime& row) {
  to.column("name", row.name);
  to.column("runs", row.runs);
  to.column("nanoseconds", row.nanoseconds);
}

void describe(Describer& to, const Traffic& row) {
  to.column("from", row.from);
  to.column("to", row.to);
  to.column("bytes", row.bytes);
  to.column("transfers", row.transfers);
  to.column("signals", row.signals);
}

void describe(Describer& to, const Timeline::Event& row) {
  to.column("kind", row.kind);
  to.column("statement", row.statement);
  to.column("peer", row.peer);
  to.column("after_end", row.after_end);
  to.column("bytes", row.bytes);
  to.column("work", row.work);
  to.column("agent", row.agent);
}

void describe(Describer& to, const Timeline::CounterUse& row) {
  to.column("event", row.event);
  to.column("kind", row.kind);
  to.column("owner", row.owner);
  to.column("buffer", row.buffer);
  to.column("instance", row.instance);
  to.column("index", row.index);
  to.column("value", row.value);
}

void describe(Describer& to, const Timeline& row) {
  to.table("events", row.events);
  to.table("dependencies", row.after);
  to.table("counter_uses", row.counter_uses);
  to.table("agents", row.agents);
}

void describe(Describer& to, const Schedules& row) {
  to.column("explored", row.explored);
  to.column("complete", row.complete);
  to.column("sampled", row.sampled);
}

void describe(Describer& to, const Stage& row) {
  to.column("name", row.name);
  to.column("verdict", row.verdict);
  to.column("why_unchecked", row.why_unchecked);
  to.column("seconds", row.seconds);
  to.column("same_as", row.same_as);
  to.column("listing", row.listing);
  to.column("changed_nothing", row.changed_nothing);
  to.column("probes_same_as", row.probes_same_as);
  to.part("schedules_", row.schedules);
  to.table("rank_verdicts", row.rank_verdicts);
  to.table("findings", row.findings, "finding");
  to.table("comparisons", row.comparisons);
  to.table("times", row.times);
  to.table("traffic", row.traffic);
  to.table("functions", row.functions);
  to.table("operations", row.operations, "operation");
  to.table("captures", row.captures);
  to.table("probes", row.probes);
  to.table("timelines", row.timelines, "timeline");
}

void describe(Describer& to, const SkippedStage& row) {
  to.column("name", row.name);
  to.column("position", row.position);
  to.column("recorded", row.recorded);
  to.column("unmodelled", row.unmodelled);
}

void describe(Describer& to, const Blame& row) {
  to.column("last_good_stage", row.last_good_stage);
  to.column("body", row.body);
  to.column("call", row.call);
  to.column("operation", row.operation);
  to.column("statement", row.statement);
  to.part("", row.site);
  to.column("detail", row.detail);
  to.table("changes", row.changes);
}

void describe(Describer& to, const File& row) {
  to.column("name", row.name);
  to.column("contents", row.contents);
}

void describe(Describer& to, const Input& row) {
  to.column("rank", row.rank);
  to.column("launch", row.launch);
  to.column("argument", row.argument);
  to.column("type", row.type);
  to.column("shape", row.shape);
  to.column("data", row.data);
}

void describe(Describer& to, const Setting& row) {
  to.column("name", row.name);
  to.column("value", row.value);
}

void describe(Describer& to, const Exploration& row) {
  to.column("runs", row.runs);
  to.column("dropped", row.dropped);
  to.column("every_input", row.every_input);
  to.column("summary", row.summary);
  to.column("trigger", row.trigger);
}

void describe(Describer& to, const Coverage::Line& row) {
  to.column("file", row.file);
  to.column("line", row.line);
  to.column("runs", row.runs);
  to.column("left_out", row.left_out);
  to.column("does", row.does);
}

void describe(Describer& to, const Coverage::Way& row) {
  to.column("times", row.times);
  to.column("line", row.line);
  to.column("holds", row.holds);
}

void describe(Describer& to, const Coverage::Branch& row) {
  to.column("file", row.file);
  to.column("line", row.line);
  to.column("offset", row.offset);
  to.column("kind", row.kind);
  to.column("constant", row.constant);
  to.part("taken_", row.taken);
  to.part("skipped_", row.skipped);
}

void describe(Describer& to, const Case& row) {
  to.column("name", row.name);
  to.column("ranks", row.ranks);
  to.column("verdict", row.verdict);
  to.column("first_bad_stage", row.first_bad_stage);
  to.column("input_error", row.input_error);
  to.column("command", row.command);
  to.column("seconds", row.seconds);
  to.part("exploration_", row.exploration);
  to.table("expected", row.expected);
  to.table("case_notes", row.notes);
  to.table("sources", row.sources);
  to.table("stages", row.stages, "stage");
  to.table("skipped_stages", row.skipped_stages);
  to.table("blame", row.blame, "blame");
  to.table("prints", row.prints);
  to.table("lines", row.coverage.lines);
  to.table("branches", row.coverage.branches);
  to.table("case_settings", row.settings);
  to.table("files", row.files);
  to.table("inputs", row.inputs);
}

void describe(Describer& to, const Skipped& row) {
  to.column("name", row.name);
  to.column("reason", row.reason);
}

void describe(Describer& to, const Results& row) {
  to.column("verdict", row.verdict);
  to.column("ranks", row.ranks);
  to.column("seconds", row.seconds);
  to.table("settings", row.settings);
  to.table("cases", row.cases, "case");
  to.table("skipped", row.skipped);
  to.table("warnings", row.warnings);
}

}  // namespace

const Table& run_table() {
  static const Table kRun = [] {
    Table table{"run", "run"};
    const Results sample;
    Describer describer(&sample, table);
    describe(describer, sample);
    return table;
  }();
  return kRun;
}

}  // namespace flowverify::results
