#include "frontend/pypto/read/manifest.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/limits.h"
#include "frontend/manifest_keys.h"

namespace flowverify::pypto {
namespace {

using frontend::Names;
using frontend::optional_key;
using frontend::parse_data;
using frontend::tolerance_in;
using frontend::unique_name;

constexpr std::string_view kFormat = "flowverify-recording";
constexpr int64_t kNewestVersion = 2;

// A reader of version 1 would overlook such a key, and so check something else than was recorded.
std::optional<Json> key_of_version_2(const Json& json, std::string_view key, int64_t version) {
  std::optional<Json> value = optional_key(json, key);
  if (value && version < 2) value->refuse("it needs version 2 of the format");
  return value;
}

// Takes the parts of a partition of the ranks, one at a time.
class RankPartition {
 public:
  RankPartition(int32_t ranks, std::string_view noun) : seen_(ranks), noun_(noun) {}

  std::vector<int32_t> parse_part(const Json& part) {
    std::vector<int32_t> members;
    for (const Json& member : part.items()) {
      members.push_back(static_cast<int32_t>(member.integer(0, std::ssize(seen_) - 1)));
      if (seen_[members.back()]) member.refuse(fmt::format("rank {} comes twice", members.back()));
      seen_[members.back()] = true;
    }
    if (members.empty()) part.refuse(fmt::format("a {} needs a rank", noun_));
    return members;
  }

  void require_all(const Json& whole) const {
    if (const auto missing = std::find(seen_.begin(), seen_.end(), false); missing != seen_.end())
      whole.refuse(fmt::format("rank {} is in no {}", missing - seen_.begin(), noun_));
  }

 private:
  std::vector<bool> seen_;
  std::string_view noun_;
};

ir::Group parse_group(const Json& json, size_t index, int32_t ranks) {
  ir::Group group{.name = fmt::format("group{}", index)};
  RankPartition partition(ranks, "part");
  for (const Json& part : json.items()) group.parts.push_back(partition.parse_part(part));
  partition.require_all(json);
  return group;
}

void refuse_beside_variants(const Json& json, std::string_view key) {
  if (const auto value = json.find(key))
    value->refuse("a recording with variants has this only in each variant");
}

// What a compilation makes of an argument.
void parse_slots(const Json& json, Recording::Argument& argument) {
  const auto format = optional_key(json, "format");
  if (format && format->text() != "nz" && format->text() != "nd") format->refuse("expected 'nd' or 'nz'");
  argument.slots = json["slots"].integers();
  argument.nz = format && format->text() == "nz";
}

std::string first_name_of(const Json& same_as, const std::vector<Recording::Argument>& earlier) {
  const auto found = std::ranges::find(earlier, same_as.text(), &Recording::Argument::name);
  if (found == earlier.end()) same_as.refuse(fmt::format("'{}' is no earlier argument", same_as.text()));
  return found->same_as.empty() ? found->name : found->same_as;
}

// One memory holds data from the start if any of its names says so.
void settle_unwritten(std::vector<Recording::Argument>& arguments) {
  const auto memory_of = [](const Recording::Argument& each) {
    return each.same_as.empty() ? each.name : each.same_as;
  };
  std::set<std::string> with_data;
  for (const Recording::Argument& argument : arguments) {
    if (!argument.unwritten) with_data.insert(memory_of(argument));
  }
  for (Recording::Argument& argument : arguments)
    argument.unwritten = !with_data.contains(memory_of(argument));
}

std::vector<Recording::Argument> parse_arguments(const Json& list, int64_t version, bool has_variants) {
  std::vector<Recording::Argument> arguments;
  Names names;
  for (const Json& json : list.items()) {
    const auto unwritten = optional_key(json, "unwritten");
    Recording::Argument argument{.name = unique_name(json["name"], names),
                                 .tolerance = tolerance_in(json),
                                 .unwritten = unwritten && unwritten->boolean()};
    if (const auto same_as = key_of_version_2(json, "same_as", version))
      argument.same_as = first_name_of(*same_as, arguments);
    if (has_variants) {
      for (const std::string_view key : {"slots", "format"}) refuse_beside_variants(json, key);
    } else {
      parse_slots(json, argument);
    }
    arguments.push_back(std::move(argument));
  }
  settle_unwritten(arguments);
  return arguments;
}

Recording::Chip parse_chip(const Json& json) {
  Recording::Chip chip{.architecture = json["arch"].integer()};
  if (const auto memories = optional_key(json, "memories")) {
    for (const Json& memory : memories->members())
      chip.memories.emplace(memory.key(), memory.integer(1, limits::kTensorBytes));
  }
  return chip;
}

std::vector<Recording::Stage> parse_stages(const Json& list, int64_t version) {
  std::vector<Recording::Stage> stages;
  Names names;
  for (const Json& json : list.items()) {
    Recording::Stage stage{.name = unique_name(json["name"], names)};
    if (version < 2 || optional_key(json, "file")) {
      stage.file = json["file"].text();
    } else if (stages.empty()) {
      json.refuse("the first stage needs a 'file'");
    }
    stages.push_back(std::move(stage));
  }
  if (stages.empty()) list.refuse("a recording needs a stage");
  return stages;
}

// The positions of a variant's arguments among the recording's.
std::vector<size_t> parse_variant_arguments(const Json& list, const std::vector<Recording::Argument>& all) {
  std::vector<size_t> positions;
  Names names;
  for (const Json& json : list.items()) {
    const Json name = json["name"];
    const auto found = std::ranges::find(all, unique_name(name, names), &Recording::Argument::name);
    if (found == all.end())
      name.refuse(fmt::format("'{}' is not among the recording's arguments", name.text()));
    for (const std::string_view key : {"tolerance", "unwritten", "same_as"}) {
      if (const auto value = json.find(key))
        value->refuse("it belongs in the recording's arguments, not in a variant's");
    }
    positions.push_back(found - all.begin());
  }
  return positions;
}

void require_same_stages(const Json& list, const std::vector<Recording::Stage>& own,
                         const std::vector<Recording::Stage>& first) {
  if (own.size() != first.size())
    list.refuse(fmt::format("there are {} stages, but the first variant has {}", own.size(), first.size()));
  const std::vector<Json> items = list.items();
  for (size_t i = 0; i < own.size(); ++i) {
    if (own[i].name != first[i].name)
      items[i].refuse(fmt::format("it is {}, but the first variant has {} here", own[i].name, first[i].name));
    if (own[i].file.has_value() != first[i].file.has_value())
      items[i].refuse(fmt::format("only one of this variant and the first has a file for {}", own[i].name));
  }
}

void parse_variants(const Json& list, Recording& recording) {
  RankPartition partition(recording.ranks, "variant");
  for (const Json& json : list.items()) {
    const Json stages = json["stages"];
    const std::vector<Recording::Stage> own = parse_stages(stages, recording.version);
    if (recording.variants.empty()) recording.stages = own;
    require_same_stages(stages, own, recording.stages);
    recording.variants.push_back(
        {.ranks = partition.parse_part(json["ranks"]),
         .kernel = std::string(json["kernel"].text()),
         .arguments = parse_variant_arguments(json["arguments"], recording.arguments)});
  }
  partition.require_all(list);
}

// Makes the recording that of one of its variants.
void narrow_to_variant(const Json& json, const Recording::Variant& variant, Recording& recording) {
  const Json list = json["arguments"];
  const std::vector<Json> items = list.items();
  std::vector<Recording::Argument> arguments;
  arguments.reserve(items.size());
  for (size_t i = 0; i < items.size(); ++i)
    parse_slots(items[i], arguments.emplace_back(recording.arguments[variant.arguments[i]]));
  recording.kernel = variant.kernel;
  recording.arguments = std::move(arguments);
  recording.stages = parse_stages(json["stages"], recording.version);
}

Recording parse_recording(const Json& json) {
  if (const Json format = json["format"]; format.text() != kFormat) {
    format.refuse(fmt::format("expected '{}'", kFormat));
  }
  const int64_t version = json["version"].integer();
  if (version < 1 || version > kNewestVersion)
    json["version"].refuse(
        fmt::format("this program reads versions 1 to {}, not {}", kNewestVersion, version));
  const auto variants = key_of_version_2(json, "variants", version);
  Recording recording{.version = version,
                      .kernel = std::string(json["kernel"].text()),
                      .ranks = static_cast<int32_t>(json["ranks"].integer(1, limits::kRanks)),
                      .arguments = parse_arguments(json["arguments"], version, variants.has_value()),
                      .tolerance = tolerance_in(json)};
  if (const auto chip = optional_key(json, "chip")) recording.chip = parse_chip(*chip);
  if (const auto producer = optional_key(json, "producer")) recording.release = release_of(producer->text());

  recording.data = {parse_data(json["data"], recording.ranks)};
  if (const auto later = key_of_version_2(json, "later_data", version)) {
    for (const Json& launch : later->items()) recording.data.push_back(parse_data(launch, recording.ranks));
    if (recording.data.size() > limits::kLaunches)
      later->refuse(fmt::format("the limit is {} launches", limits::kLaunches));
  }

  const Json groups = json["groups"];
  for (const Json& group : groups.items()) {
    recording.groups.push_back(parse_group(group, recording.groups.size(), recording.ranks));
  }

  if (variants) {
    for (const std::string_view key : {"control", "stages"}) refuse_beside_variants(json, key);
    parse_variants(*variants, recording);
  } else {
    recording.stages = parse_stages(json["stages"], version);
  }
  return recording;
}

std::vector<Step> parse_steps(const Json& list, Manifest& manifest, Names& called, int depth) {
  if (depth > limits::kNesting) list.refuse(fmt::format("it nests more than {} deep", limits::kNesting));
  std::vector<Step> steps;
  for (const Json& json : list.items()) {
    const auto term = [&](std::string_view key) { return manifest.terms.parse(json[key]); };
    const auto block = [&](std::string_view key) {
      return parse_steps(json[key], manifest, called, depth + 1);
    };
    if (const auto index = json.find("for")) {
      const auto barrier = optional_key(json, "barrier");
      steps.push_back({Step::Loop{std::string(index->text()), term("begin"), term("end"), term("step"),
                                  barrier && barrier->boolean(), block("body")}});
    } else if (json.find("if")) {
      steps.push_back({Step::Branch{term("if"), block("then"), block("else")}});
    } else if (const auto body = json.find("call")) {
      steps.push_back({Step::Call{std::string(body->text())}});
      if (called.insert(body->text()).second) manifest.bodies.emplace_back(body->text());
    } else {
      json.refuse("expected 'for', 'if' or 'call'");
    }
  }
  return steps;
}

// Recorders that had to state a tolerance filled in these for each output, and those of f32 for the
// recording.
Bounds filled_in_for(DType type) {
  switch (type) {
    case DType::kF64: return {1e-9, 1e-9};
    case DType::kF32: return {1e-5, 1e-5};
    case DType::kF16: return {2e-3, 2e-3};
    case DType::kBF16: return {1.6e-2, 1.6e-2};
    case DType::kE4M3: return {0.125, 2e-3};
    case DType::kE5M2: return {0.25, 2e-3};
    default: return {0, 0};
  }
}

}  // namespace

Bounds bounds_given(const Recording& recording, size_t argument, DType type) {
  const Bounds& own = recording.arguments[argument].tolerance;
  Bounds given = recording.tolerance;
  given.override_with(own);
  if (recording.version > 1) return given;
  // Nobody chose such a bound, and under it small values would go unchecked.
  for (const auto bound : {&Bounds::rtol, &Bounds::atol}) {
    if (own.*bound == filled_in_for(type).*bound &&
        recording.tolerance.*bound == filled_in_for(DType::kF32).*bound)
      (given.*bound).reset();
  }
  return given;
}

bool runs_once(const Terms& terms, const Step::Loop& loop) {
  const auto is = [&](TermId term, int64_t value) {
    return terms[term].kind == Term::Kind::kConstant && terms[term].value == value;
  };
  return is(loop.begin, 0) && is(loop.end, 1);
}

Manifest read_manifest(const Files& files, size_t variant) {
  simdjson::dom::parser parser;
  const std::string file = shown_path(files, kManifest);
  const Json json = Json::parse(parser, files.read(kManifest), file);
  Manifest manifest{.recording = parse_recording(json)};
  Names called;
  if (manifest.recording.variants.empty()) {
    manifest.control = parse_steps(json["control"], manifest, called, 0);
    return manifest;
  }
  const Json list = json["variants"];
  const std::vector<Json> variants = list.items();
  narrow_to_variant(variants.at(variant), manifest.recording.variants.at(variant), manifest.recording);
  manifest.control = parse_steps(variants[variant]["control"], manifest, called, 0);
  return manifest;
}

Recording read_recording(const Files& files) {
  simdjson::dom::parser parser;
  const std::string file = shown_path(files, kManifest);
  return parse_recording(Json::parse(parser, files.read(kManifest), file));
}

}  // namespace flowverify::pypto
