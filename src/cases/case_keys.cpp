#include "cases/case_keys.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>

#include "base/error.h"
#include "base/limits.h"
#include "cases/sweep.h"

namespace flowverify::cases {
namespace {

constexpr int64_t kMostInt = std::numeric_limits<int64_t>::max();

std::vector<Field> some_items(const Field& field) {
  std::vector<Field> items = field.items();
  if (items.empty()) field.reject(fmt::format("'{}' is an empty list", field.key()));
  return items;
}

// Only an error or a warning can be expected or waived: what was not checked never passes.
FindingKind found_kind(const Field& field) {
  const auto kind = static_cast<FindingKind>(field.choice(finding_kind_names()));
  if (severity_of(kind) == Severity::kUnchecked) {
    field.reject(
        fmt::format("'{}' leaves a stage unchecked, which cannot be expected or waived", name_of(kind)));
  }
  return kind;
}

void set_ranks(const Field& field, Draft& draft) {
  draft.ranks.clear();
  for (const Field& item : some_items(field)) draft.ranks.push_back(item.integer(1, limits::kRanks));
}

void set_seeds(const Field& field, Draft& draft) {
  draft.seeds.clear();
  for (const Field& item : some_items(field)) draft.seeds.push_back(item.integer(0, kMostInt));
}

void set_trigger(const Field& field, Draft& draft) {
  draft.common.trigger.clear();
  for (const Field& item : field.items()) {
    const std::string text = item.text();
    try {
      draft.common.trigger.push_back(parse_input_edit(text));
    } catch (const InputError& error) {
      item.reject(error.what());
    }
  }
}

void set_kernel(const Field& field, const frontend::FrontEnd* front_end, Draft& draft) {
  frontend::Source& source = draft.common.source;
  if (source.front_end != nullptr && source.front_end != front_end) draft.names_two_kernels = true;
  source.front_end = front_end;
  source.later_kernels.clear();
  const std::vector<Field> kernels = front_end->chains ? some_items(field) : std::vector{field};
  if (kernels.size() > limits::kLaunches)
    field.reject(fmt::format("a chain has at most {} kernels", limits::kLaunches));
  source.path = kernels.front().path();
  for (const Field& later : std::span(kernels).subspan(1)) source.later_kernels.push_back(later.path());
}

void set_windows(const Field& field, Draft& draft) {
  draft.common.windows = field.flag() ? frontend::Windows::kZeroed : frontend::Windows::kUnwritten;
}

void set_stages(const Field& field, Draft& draft) {
  draft.common.source.later_stages.clear();
  for (const Field& item : field.items()) draft.common.source.later_stages.push_back(item.path());
}

void set_expected(const Field& field, Draft& draft) {
  draft.common.expected.clear();
  for (const Field& item : field.items()) draft.common.expected.push_back(found_kind(item));
}

void add_parameters(const Field& table, Draft& draft) {
  for (const Field& member : table.members()) {
    std::erase_if(draft.parameters, [&](const auto& values) { return values[0].name == member.key(); });
    auto& values = draft.parameters.emplace_back();
    for (const Field& item : some_items(member)) {
      frontend::Parameter& parameter = values.emplace_back(frontend::Parameter{item.key(), item.number()});
      if (item.node().is_integer()) parameter.value = item.integer(-kMostInt - 1, kMostInt);
    }
  }
}

void add_groups(const Field& table, Draft& draft) {
  for (const Field& member : table.members()) {
    ir::Group group{.name = member.key()};
    std::vector<int32_t> members;
    for (const Field& part : some_items(member)) {
      if (!part.node().is_array())
        part.reject("a group is a list of lists of ranks, such as [[0, 1], [2, 3]]");
      auto& ranks = group.parts.emplace_back();
      for (const Field& rank : some_items(part)) ranks.push_back(rank.integer(0, limits::kRanks - 1));
      members.insert(members.end(), ranks.begin(), ranks.end());
    }
    std::sort(members.begin(), members.end());
    for (int32_t rank = 0; rank < std::ssize(members); ++rank) {
      if (members[rank] == rank) continue;
      member.reject(members[rank] < rank
                        ? fmt::format("group '{}' has rank {} twice", group.name, members[rank])
                        : fmt::format("group '{}' lacks rank {}", group.name, rank));
    }
    std::erase_if(draft.common.groups, [&](const ir::Group& old) { return old.name == group.name; });
    draft.common.groups.push_back(std::move(group));
  }
}

void set_bound(const Field& field, Bounds& bounds) {
  const double value = field.number();
  if (!std::isfinite(value) || value < 0) field.reject(fmt::format("'{}' must be 0 or more", field.key()));
  *bounds.named(field.key()) = value;
}

void add_tolerances(const Field& table, Draft& draft) {
  const std::vector<Field> members = table.members();
  const std::vector<std::string_view> bounds(kBoundNames.begin(), kBoundNames.end());
  std::vector<std::string_view> known = bounds;
  for (const Field& member : members) {
    if (member.node().is_table()) known.push_back(member.key());
  }
  for (const Field& member : table.members(known)) {
    if (!member.node().is_table()) {
      set_bound(member, draft.common.tolerances[""]);
      continue;
    }
    for (const Field& bound : member.members(bounds)) {
      set_bound(bound, draft.common.tolerances[member.key()]);
    }
  }
}

struct DistributionKeys {
  std::string_view name;
  std::vector<std::string_view> keys;  // of `a` and `b`
};

// In the order of Distribution::Kind.
const std::array<DistributionKeys, 5> kDistributions{{{"uniform", {"low", "high"}},
                                                      {"normal", {"mean", "std"}},
                                                      {"integers", {"low", "high"}},
                                                      {"distinct", {"low", "high"}},
                                                      {"constant", {"value"}}}};

InputSpec input_from(const Field& table) {
  std::vector<std::string_view> names;
  names.reserve(kDistributions.size());
  for (const DistributionKeys& row : kDistributions) names.push_back(row.name);

  InputSpec input{.a = 0.0, .b = 1.0};
  for (const Field& member : table.members({"file", "distribution", "low", "high", "mean", "std", "value"})) {
    if (member.key() == "file") input.file = member.path();
    if (member.key() == "distribution")
      input.distribution = static_cast<Distribution::Kind>(member.choice(names));
  }
  const DistributionKeys& row = kDistributions[static_cast<size_t>(input.distribution)];
  for (const Field& member : table.members()) {
    if (member.key() == "file") continue;
    if (!input.file.empty()) member.reject(fmt::format("an input from a file takes no '{}'", member.key()));
    if (member.key() == "distribution") continue;
    if (std::find(row.keys.begin(), row.keys.end(), member.key()) == row.keys.end()) {
      member.reject(fmt::format("the distribution '{}' takes no '{}'", row.name, member.key()));
    }
    (member.key() == row.keys[0] ? input.a : input.b) =
        member.node().is_string() ? InputSpec::Quantity(member.text()) : member.number();
  }
  input.has_high = table.node().as_table()->contains("high");
  return input;
}

void add_inputs(const Field& table, Draft& draft) {
  for (const Field& member : table.members()) {
    draft.common.inputs[member.key()] =
        member.node().is_string() ? InputSpec{.file = member.path()} : input_from(member);
  }
}

void add_goldens(const Field& table, Draft& draft) {
  for (const Field& member : table.members()) draft.common.goldens[member.key()] = member.path();
}

void add_waivers(const Field& list, Draft& draft) {
  for (const Field& item : list.items()) draft.common.waivers.push_back(waiver_from(item));
}

struct CaseKey {
  std::string_view name;
  void (*apply)(const Field&, Draft&);
};

// Besides these, each front end has a key that names a kernel.
constexpr std::array<CaseKey, 19> kCaseKeys{{
    {"name", [](const Field& field, Draft& draft) { draft.common.name = field.text(); }},
    {"data", [](const Field& field, Draft& draft) { draft.common.data = field.path(); }},
    {"explore",
     [](const Field& field, Draft& draft) { draft.common.explore = field.integer(0, kMostExploredRuns); }},
    {"launches",
     [](const Field& field, Draft& draft) { draft.common.launches = field.integer(1, limits::kLaunches); }},
    {"protocol_only", [](const Field& field, Draft& draft) { draft.common.protocol_only = field.flag(); }},
    {"schedules",
     [](const Field& field, Draft& draft) { draft.common.schedules = field.integer(1, limits::kSchedules); }},
    {"sample", [](const Field& field, Draft& draft) { draft.common.sample = field.flag(); }},
    {"zeroed_windows", set_windows},
    {"ranks", set_ranks},
    {"seed", set_seeds},
    {"trigger", set_trigger},
    {"stages", set_stages},
    {"expect", set_expected},
    {"params", add_parameters},
    {"groups", add_groups},
    {"tolerance", add_tolerances},
    {"inputs", add_inputs},
    {"goldens", add_goldens},
    {"waiver", add_waivers},
}};

}  // namespace

void apply_case_keys(const Field& table, const std::vector<std::string_view>& other_keys, Draft& draft) {
  std::vector<std::string_view> known = other_keys;
  for (const frontend::FrontEnd* front_end : frontend::front_ends()) known.push_back(front_end->case_key);
  for (const CaseKey& key : kCaseKeys) known.push_back(key.name);
  for (const Field& member : table.members(known)) {
    for (const frontend::FrontEnd* front_end : frontend::front_ends()) {
      if (front_end->case_key == member.key()) set_kernel(member, front_end, draft);
    }
    for (const CaseKey& key : kCaseKeys) {
      if (key.name == member.key()) key.apply(member, draft);
    }
  }
}

Waiver waiver_from(const Field& table) {
  Waiver waiver{.place = table.place()};
  bool has_kind = false;
  for (const Field& member : table.members({"kind", "reason", "at", "cases"})) {
    if (member.key() == "kind") waiver.kind = found_kind(member);
    if (member.key() == "reason") waiver.reason = member.text();
    if (member.key() == "cases") waiver.cases = member.text();
    if (member.key() == "at") waiver.file = member.text();
    has_kind = has_kind || member.key() == "kind";
  }
  if (!has_kind || waiver.reason.empty()) table.reject("a waiver needs a 'kind' and a 'reason'");
  if (const size_t colon = waiver.file.rfind(':'); colon != std::string::npos) {
    const char* end = waiver.file.data() + waiver.file.size();
    if (std::from_chars(waiver.file.data() + colon + 1, end, waiver.line).ptr != end || waiver.line < 1 ||
        colon == 0) {
      table.reject(fmt::format("a waiver is 'at' a FILE or a FILE:LINE, not '{}'", waiver.file));
    }
    waiver.file.resize(colon);
  }
  return waiver;
}

std::vector<Case> sweep(const Draft& draft) {
  std::vector<Case> cases{draft.common};
  multiply(cases, draft.ranks, set_ranks_of_sweep);
  multiply(cases, draft.seeds, set_seed_of_sweep);
  for (const auto& values : draft.parameters) {
    multiply(cases, values, [](Case& spec, const frontend::Parameter& parameter) {
      spec.parameters.push_back(parameter);
      return std::visit([&](auto value) { return fmt::format("{}={}", parameter.name, value); },
                        parameter.value);
    });
  }
  return cases;
}

}  // namespace flowverify::cases
