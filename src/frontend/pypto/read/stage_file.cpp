// A stage's JSON to Functions.

#include "frontend/pypto/read/stage_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <unordered_map>

#include "frontend/json_value.h"

namespace flowverify::pypto {
namespace {

constexpr int64_t kMaxInt32 = std::numeric_limits<int32_t>::max();
constexpr int64_t kMaxInt64 = std::numeric_limits<int64_t>::max();

constexpr std::array<std::string_view, 3> kViewOpcodes = {"VIEW", "SLICE", "VIEW_TYPE"};
constexpr std::array<std::string_view, 4> kAssembleOpcodes = {"ASSEMBLE", "CONTRACT", "ASSEMBLE_SSA",
                                                              "ATOMIC_RMW"};

bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

Dims parse_shape(const Json& json) {
  const std::vector<int64_t> sizes = json.integers();
  if (sizes.size() > limits::kDimensions) {
    json.refuse(fmt::format("it has {} dimensions, and the limit is {}", sizes.size(), limits::kDimensions));
  }
  for (const int64_t size : sizes) {
    if (size < -1 || size > limits::kTensorBytes) json.refuse(fmt::format("{} is no size", size));
  }
  return Dims(sizes);
}

Element parse_element(const Json& json) {
  const int64_t type = json["data_type"].integer();
  const auto value = json.find("value");
  // PyPTO dumps an infinity or a NaN as null. The recorder puts it back as a word, where it can.
  if (!value) return {type};
  if (value->is_string()) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (value->text() == "nan") return {type, std::numeric_limits<double>::quiet_NaN()};
    if (value->text() == "inf" || value->text() == "-inf") {
      return {type, value->text() == "inf" ? kInfinity : -kInfinity};
    }
    return {type};
  }
  if (value->is_bool()) return {type, int64_t{value->boolean()}};
  if (value->is_integer()) return {type, value->integer()};
  return {type, value->number()};
}

bool is_element(const Json& json) { return json.is_object() && json.find("data_type"); }

// The flat list under an operation's "attr".
class FlatList {
 public:
  FlatList(const Json& list, Terms& terms) : list_(list), items_(list.items()), terms_(terms) {}

  Placement view(bool in_output) {
    Placement placement{.in_output = in_output, .in_raw = true, .memory = memory()};
    for (int64_t i = dimensions(); i > 0; --i) {
      placement.offset.push_back(terms_.leaf(Term::Kind::kConstant, next().integer()));
    }
    if (auto offset = expressions(dimensions()); !offset.empty()) placement.offset = std::move(offset);
    placement.valid = expressions(dimensions());
    return placement;
  }

  // Of the shapes in a copy's list, which does not count them. They are as many as its offsets, except that
  // an untiled transfer always has two offsets. Other layouts belong to operations with no row, such as
  // convolutions.
  std::optional<int64_t> copy_dimensions(bool is_transfer) const {
    if (items_.size() < 4 || !items_[2].is_integer()) return std::nullopt;
    const auto offsets = static_cast<uint64_t>(items_[2].integer());
    for (uint64_t count = offsets; count <= limits::kDimensions; ++count) {
      const size_t valid = 3 + 2 * offsets + 4 * count;
      if (valid < items_.size() && items_[valid].is_integer() &&
          valid + 1 + 2 * static_cast<uint64_t>(items_[valid].integer()) == items_.size()) {
        return count;
      }
      if (!is_transfer) break;
    }
    return std::nullopt;
  }

  Placement copy(int64_t shape_dimensions) {
    Placement placement{.in_output = next().integer() != 0, .memory = memory()};
    placement.offset = immediates(dimensions());
    placement.offset.insert(placement.offset.begin(), shape_dimensions - std::ssize(placement.offset),
                            terms_.leaf(Term::Kind::kConstant, 0));
    placement.shape = immediates(shape_dimensions);
    placement.raw_shape = immediates(shape_dimensions);
    placement.valid = immediates(dimensions());
    return placement;
  }

  void call_arguments(Operation& call) {
    next();  // the hash
    for (int64_t lists = next().integer(0, kMaxInt32); lists > 0; --lists)
      call.operand_arguments.push_back(expressions(next().integer(0, kMaxInt32)));
    call.arguments = expressions(next().integer(0, kMaxInt32));
    if (!call.arguments.empty()) return;
    call.arguments = {terms_.leaf(Term::Kind::kConstant, 0)};  // the leaf's number comes first
    for (const std::vector<TermId>& list : call.operand_arguments)
      call.arguments.insert(call.arguments.end(), list.begin(), list.end());
  }

 private:
  const Json& next() {
    if (at_ == items_.size()) list_.refuse("the list ends too soon");
    return items_[at_++];
  }

  MemoryKind memory() { return static_cast<MemoryKind>(next().integer()); }
  int64_t dimensions() { return next().integer(0, limits::kDimensions); }

  std::vector<TermId> expressions(int64_t count) {
    std::vector<TermId> result;
    for (; count > 0; --count) result.push_back(terms_.parse(next()));
    return result;
  }

  std::vector<TermId> immediates(int64_t count) {
    std::vector<TermId> result;
    for (; count > 0; --count) {
      const bool given = next().integer(1, 2) == 1;
      result.push_back(given ? terms_.parse(next()) : terms_.leaf(Term::Kind::kParameter, next().integer()));
    }
    return result;
  }

  const Json& list_;
  std::vector<Json> items_;
  size_t at_ = 0;
  Terms& terms_;
};

class FunctionParser {
 public:
  Function parse(const Json& json) && {
    function_.name = json["func_magicname"].text();
    function_.hash = json["hash"].text();
    function_.magic = json["funcmagic"].integer();
    function_.function_type = json["functype"].integer();
    function_.graph_type = static_cast<GraphType>(json["graphtype"].integer(0, 3));
    if (const auto count = json.find("_total_subgraph_count")) function_.subgraphs = count->integer();
    note_unknown(json, Holder::kFunction, function_.magic);
    // Code generation goes by the type of the root, which no pass may change. A leaf's own has no effect.
    if (function_.graph_type == GraphType::kLeaf) {
      std::erase_if(function_.unknown_fields,
                    [](const UnknownField& field) { return field.key == "functype"; });
    }
    function_.raws = sorted(json["rawtensors"], &FunctionParser::raw);
    function_.tensors = sorted(json["tensors"], &FunctionParser::tensor);
    function_.incasts = ports(json["incasts"]);
    function_.outcasts = ports(json["outcasts"]);
    const Json operations = json["operations"];
    for (const Json& item : operations.items()) function_.operations.push_back(operation(item));
    if (function_.graph_type == GraphType::kLeaf) function_.terms.repoint_port_reads();
    return std::move(function_);
  }

 private:
  template <class T>
  std::vector<T> sorted(const Json& list, T (FunctionParser::*parse_item)(const Json&)) {
    std::vector<T> result;
    for (const Json& item : list.items()) result.push_back((this->*parse_item)(item));
    std::stable_sort(result.begin(), result.end(), [](const T& a, const T& b) { return a.magic < b.magic; });
    return result;
  }

  void note_unknown(const Json& object, Holder holder, Magic owner) {
    object.for_each_member([&](const Json& member) {
      if (find_field(holder, member.key()) != nullptr) return;
      function_.unknown_fields.push_back({holder, owner, std::string(member.key()), member.minified()});
    });
  }

  SourceLine user_line(const Json& json) {
    const auto file = json.find("file");
    if (!file) return {};
    const std::string_view name = file->text();
    if (name.empty() || name.ends_with(".cpp") || name.ends_with(".h")) return {};
    const auto [known, is_new] = files_.try_emplace(name, function_.files.size());
    if (is_new) function_.files.emplace_back(name);
    return {known->second, static_cast<int32_t>(std::clamp<int64_t>(json["line"].integer(), 0, kMaxInt32))};
  }

  RawTensor raw(const Json& json) {
    RawTensor result{.magic = json["rawmagic"].integer(),
                     .type = json["datatype"].integer(),
                     .shape = parse_shape(json["rawshape"])};
    if (const auto owner = json.find("actual_rawmagic")) result.owner = owner->integer();
    if (const auto symbol = json.find("symbol")) result.symbol = symbol->text();
    note_unknown(json, Holder::kRawTensor, result.magic);
    return result;
  }

  std::vector<TermId> per_dimension(const Json& json, std::string_view key) {
    const auto list = json.find(key);
    std::vector<TermId> result = list ? function_.terms.parse_each(*list) : std::vector<TermId>();
    if (result.size() > limits::kDimensions) list->refuse("it has too many dimensions");
    return result;
  }

  LogicalTensor tensor(const Json& json) {
    const Json raw_magic = json["rawtensor"];
    const RawTensor* storage = function_.raw(raw_magic.integer());
    if (storage == nullptr) raw_magic.refuse("there is no such raw tensor");
    LogicalTensor result{.magic = json["magic"].integer(0, kMaxInt64),
                         .raw = static_cast<int32_t>(storage - function_.raws.data()),
                         .shape = parse_shape(json["shape"]),
                         .offset = per_dimension(json, "dynoffset"),
                         .valid = per_dimension(json, "dynvalidshape")};
    if (const auto memory = json.find("mem_type")) {
      if (const auto now = memory->find("asis")) result.memory = static_cast<MemoryKind>(now->integer());
      if (const auto wanted = memory->find("tobe")) {
        result.wanted_memory = static_cast<MemoryKind>(wanted->integer());
      }
      note_unknown(*memory, Holder::kMemoryType, result.magic);
    }
    if (function_.graph_type >= GraphType::kRoot) result.residence = parse_residence(json);
    if (const auto declares = json.find("need_alloc")) result.declares_buffer = declares->boolean();
    if (const auto place = json.find("storage")) note_unknown(*place, Holder::kStorage, result.magic);
    note_unknown(json, Holder::kTensor, result.magic);
    if (result.offset.empty()) {
      for (const int64_t offset : json["offset"].integers()) {
        result.offset.push_back(function_.terms.leaf(Term::Kind::kConstant, offset));
      }
    }
    return result;
  }

  static std::vector<Port> ports(const Json& list) {
    std::vector<Port> result;
    for (const Json& item : list.items()) {
      const std::vector<Json> pair = item.items();
      if (pair.size() != 2) item.refuse("expected a tensor and its slots");
      result.push_back({pair[0].integer(), pair[1].integers()});
    }
    return result;
  }

  std::vector<Magic> tokens(const Json& json, std::string_view key) {
    std::vector<Magic> result;
    if (const auto list = json.find(key)) {
      for (const Json& name : list->items()) {
        result.push_back(tokens_.try_emplace(name.text(), -1 - std::ssize(tokens_)).first->second);
      }
    }
    return result;
  }

  static decltype(Attribute::value) list_value(const Json& json) {
    std::vector<int64_t> integers;
    std::vector<Element> elements;
    for (const Json& item : json.items()) {
      if (is_element(item)) {
        elements.push_back(parse_element(item));
      } else if (item.is_bool() || item.is_integer()) {
        integers.push_back(item.is_bool() ? int64_t{item.boolean()} : item.integer());
      } else {
        return {};
      }
    }
    if (elements.empty()) return integers;
    return elements;
  }

  decltype(Attribute::value) value(const Json& json) {
    if (json.is_bool()) return int64_t{json.boolean()};
    if (json.is_integer()) return json.integer();
    if (json.is_number()) return json.number();
    if (json.is_string()) return std::string(json.text());
    if (json.is_array()) return list_value(json);
    if (!json.is_object()) return {};
    if (is_element(json)) return std::vector{parse_element(json)};
    if (const auto one = json.find("expr")) return Attribute::Expressions{{function_.terms.parse(*one)}};
    if (const auto many = json.find("exprs"))
      return Attribute::Expressions{function_.terms.parse_each(*many)};
    return {};
  }

  std::vector<Attribute> attributes(const Json& object) {
    std::vector<Attribute> result;
    for (const Json& member : object.members()) {
      const FieldGroup* field = find_field(Holder::kAttribute, member.key());
      if (field != nullptr && field->use == FieldGroup::Use::kHint) continue;
      if (member.key() != "DIST_OP_ATTR" || !member.is_object()) {
        result.push_back({std::string(member.key()), value(member)});
        continue;
      }
      for (const Json& note : member.members()) {
        const bool is_peer = note.key() == "pe" && note.is_array();
        result.push_back({fmt::format("{}.{}", member.key(), note.key()),
                          is_peer ? Attribute::Expressions{{function_.terms.parse(note)}} : value(note)});
      }
    }
    return result;
  }

  void positional_attributes(const Json& json, Operation& result) {
    FlatList list(json, function_.terms);
    if (result.opcode == "CALL") {
      list.call_arguments(result);
    } else if (is_among(result.opcode, kViewOpcodes) || is_among(result.opcode, kAssembleOpcodes)) {
      result.placement = list.view(is_among(result.opcode, kAssembleOpcodes));
    } else if (const auto dimensions = list.copy_dimensions(result.opcode.starts_with("SHMEM_"))) {
      result.placement = list.copy(*dimensions);
    } else if (result.opcode != "CONVERT") {
      result.attributes.push_back({"attr", {}});
    }
  }

  Operation operation(const Json& json) {
    Operation result{.opcode = std::string(json["opcode"].text()),
                     .magic = json["opmagic"].integer(),
                     .source = user_line(json),
                     .inputs = json["ioperands"].integers(),
                     .outputs = json["ooperands"].integers(),
                     .tokens_in = tokens(json, "itokens"),
                     .tokens_out = tokens(json, "otokens"),
                     .first_term = function_.terms.size()};
    if (const auto latency = json.find("latency")) {
      result.latency = std::clamp<int64_t>(latency->integer(), 0, kMaxInt32);
    }
    if (const auto unrolled = json.find("unrolled")) result.unrolled = unrolled->text();
    if (const auto subgraph = json.find("subgraphid")) result.subgraph = subgraph->integer();
    if (const auto named = json.find("op_attr")) result.attributes = attributes(*named);
    if (const auto positional = json.find("attr")) positional_attributes(*positional, result);
    if (result.opcode == "CALL") result.callee = json["calleehash"].text();
    if (function_.graph_type == GraphType::kLeaf) result.issue = parse_issue(json);
    note_unknown(json, Holder::kOperation, result.magic);
    // Every operation has a queue, but code generation reads only those of flags and barriers.
    if (result.outputs.empty() || result.opcode.find("SYNC") != std::string::npos) {
      if (const auto flag = json.find("sync_queue")) note_unknown(*flag, Holder::kSyncQueue, result.magic);
    }
    result.end_term = function_.terms.size();
    return result;
  }

  Function function_;
  std::unordered_map<std::string_view, int32_t> files_;
  std::unordered_map<std::string_view, Magic> tokens_;
};

// An operation that the compiler added takes the line of the nearest one in the graph that the user wrote.
void inherit_lines(Function& function) {
  std::unordered_multimap<Magic, Operation*> producers;
  std::unordered_multimap<Magic, Operation*> consumers;
  std::vector<Operation*> known;
  for (Operation& operation : function.operations) {
    if (operation.source.file != ir::kNone) {
      known.push_back(&operation);
      continue;
    }
    for (const Magic tensor : operation.inputs) consumers.emplace(tensor, &operation);
    for (const Magic tensor : operation.outputs) producers.emplace(tensor, &operation);
  }
  // By magic, since a pass that only reorders operations must not move their lines.
  const auto by_magic = [](const Operation* a, const Operation* b) { return a->magic < b->magic; };
  std::sort(known.begin(), known.end(), by_magic);

  for (size_t next = 0; next < known.size(); ++next) {
    const Operation& from = *known[next];
    const auto reach = [&](auto& neighbours, Magic tensor) {
      const auto [begin, end] = neighbours.equal_range(tensor);
      for (auto at = begin; at != end; ++at) {
        if (at->second->source.file != ir::kNone) continue;
        at->second->source = {from.source.file, from.source.line, true};
        known.push_back(at->second);
      }
      neighbours.erase(begin, end);
    };
    const auto first_new = std::ssize(known);
    for (const Magic tensor : from.outputs) reach(consumers, tensor);
    for (const Magic tensor : from.inputs) reach(producers, tensor);
    std::sort(known.begin() + first_new, known.end(), by_magic);
  }
}

}  // namespace

StageFile parse_stage(const std::string& text, const std::string& file) {
  simdjson::dom::parser parser;
  const Json document = Json::parse(parser, text, file);
  StageFile stage;
  for (const Json& body : document.members()) {
    std::vector<Function> functions;
    for (const Json& function : body.items()) {
      functions.push_back(FunctionParser().parse(function));
      inherit_lines(functions.back());
    }
    if (functions.empty()) body.refuse("a body needs a function");
    stage.bodies.insert_or_assign(std::string(body.key()), std::move(functions));
    stage.fingerprints.insert_or_assign(std::string(body.key()), fingerprint_of(body.element()));
  }
  return stage;
}

}  // namespace flowverify::pypto
