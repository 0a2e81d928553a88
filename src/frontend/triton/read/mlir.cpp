// Reads operations, regions and blocks, and resolves the names of values.

#include "frontend/triton/read/mlir.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "frontend/triton/read/mlir_terms.h"

namespace flowverify::triton::mlir {
namespace {

class ModuleReader {
 public:
  ModuleReader(Cursor& cursor, Module& module)
      : cursor_(cursor), module_(module), terms_(cursor, module.places, budget_) {}

  void read() {
    if (cursor_.at_end()) cursor_.fail_expecting("an operation");
    RegionState top;
    while (!cursor_.at_end()) {
      if (cursor_.peek() == '#' || cursor_.peek() == '!') {
        terms_.alias_definition();
      } else if (cursor_.accept("{-#")) {  // resources, which end the file
        break;
      } else {
        collect_functions(operation(top));
      }
    }
    check_labels(top);
    if (awaited_.empty()) return;
    const auto first =
        std::ranges::min_element(awaited_, {}, [](const auto& use) { return use.second.first_use; });
    cursor_.fail_at(first->second.first_use, fmt::format("{} is not defined", excerpt(first->first.first)));
  }

 private:
  struct Label {
    int32_t number = 0;     // in the order of first mention, which successors hold until the region ends
    int32_t position = -1;  // in the region, once it is defined
  };
  struct RegionState {
    size_t start = 0;
    size_t block_start = 0;
    std::vector<std::string_view> names;  // of the values that it defines
    std::unordered_map<std::string_view, Label> labels;
  };
  // A value that is used ahead of its definition, which must then come in a later block.
  struct Awaited {
    ValueId value = 0;
    size_t first_use = 0;
    size_t last_use = 0;
  };
  struct Use {
    std::string_view name;
    int64_t index = 0;  // the 1 of `%0#1`
  };

  size_t position_of(std::string_view name) const { return name.data() - cursor_.text().data(); }
  [[noreturn]] void fail_about(std::string_view name, std::string_view cause) const {
    cursor_.fail_at(position_of(name), fmt::format("{} {}", excerpt(name), cause));
  }

  void collect_functions(Operation operation) {
    if (operation.name == "tt.func") {
      module_.functions.push_back(std::move(operation));
    } else if (operation.name == "builtin.module") {
      for (Region& region : operation.regions) {
        for (Block& block : region) {
          for (Operation& inner : block.operations) collect_functions(std::move(inner));
        }
      }
    }
  }

  std::string_view name_after(char sigil, std::string_view expected) {
    if (cursor_.peek() != sigil) cursor_.fail_expecting(expected);
    return cursor_.name();
  }

  ValueId new_value(const Type& type) {
    budget_.spend(type);
    module_.types.push_back(type);
    return static_cast<ValueId>(module_.types.size() - 1);
  }

  void check_type(std::string_view name, ValueId value, const Type& type) const {
    if (module_.types[value] != type) fail_about(name, "is used with another type than it is defined with");
  }

  ValueId resolve(const Use& use, const Type& type) {
    ValueId value = 0;
    if (const auto found = values_.find(use.name); found != values_.end()) {
      if (use.index >= std::ssize(found->second))
        fail_about(use.name, fmt::format("has no result #{}", use.index));
      value = found->second[use.index];
    } else {
      const size_t at = position_of(use.name);
      const auto [entry, is_new] = awaited_.try_emplace({use.name, use.index});
      if (is_new) entry->second = {.value = new_value(type), .first_use = at};
      entry->second.last_use = std::max(entry->second.last_use, at);
      value = entry->second.value;
    }
    check_type(use.name, value, type);
    return value;
  }

  // Gives `name` one value for each type, and appends them to `into`.
  void define(RegionState& region, std::string_view name, std::span<const Type> types,
              std::vector<ValueId>& into) {
    const auto [entry, is_new] = values_.try_emplace(name);
    if (!is_new) fail_about(name, "is defined twice");
    region.names.push_back(name);
    for (const Type& type : types) {
      const auto found = awaited_.find({name, std::ssize(entry->second)});
      if (found == awaited_.end()) {
        entry->second.push_back(new_value(type));
        continue;
      }
      const Awaited awaited = found->second;
      if (awaited.first_use < region.start || awaited.last_use >= region.block_start)
        fail_about(found->first.first, "is used where it is not defined");
      check_type(found->first.first, awaited.value, type);
      entry->second.push_back(awaited.value);
      awaited_.erase(found);
    }
    into.insert(into.end(), entry->second.begin(), entry->second.end());
  }

  // Reads a name, which may have a number after `separator`.
  Use value_name(char separator, int64_t otherwise) {
    const std::string_view name = name_after('%', "a value");
    budget_.spend_bytes(sizeof(Use));
    return {name, cursor_.accept(separator) ? cursor_.count() : otherwise};
  }

  Operation operation(RegionState& region) {
    std::vector<Use> results;  // whose `index` is how many there are
    if (cursor_.peek() == '%') cursor_.list('=', [&] { results.push_back(value_name(':', 1)); });
    if (cursor_.peek() != '"')
      cursor_.fail_expecting("an operation in MLIR's generic form, with its name in quotes");
    Operation result{.name = cursor_.string()};
    budget_.spend_bytes(sizeof(Operation));

    std::vector<Use> operands;
    cursor_.expect('(');
    cursor_.list(')', [&] { operands.push_back(value_name('#', 0)); });
    if (cursor_.accept('[')) cursor_.list(']', [&] { result.successors.push_back(label(region).number); });
    if (cursor_.accept('<')) {
      terms_.dictionary(result.attributes);
      cursor_.expect('>');
    }
    if (cursor_.accept('(')) cursor_.list(')', [&] { result.regions.push_back(nested_region()); });
    if (cursor_.peek() == '{') terms_.dictionary(result.attributes);
    signature(region, operands, results, result);
    result.place = terms_.optional_location();
    return result;
  }

  void signature(RegionState& region, const std::vector<Use>& operands, const std::vector<Use>& results,
                 Operation& operation) {
    cursor_.expect(':');
    const size_t start = cursor_.position();
    const auto check_count = [&](std::string_view what, int64_t named, int64_t typed) {
      if (named == typed) return;
      cursor_.fail_at(start, fmt::format("{} has {} {}, but its type has {}", excerpt(operation.name), named,
                                         what, typed));
    };
    cursor_.expect('(');
    size_t count = 0;
    operation.operands.reserve(operands.size());
    cursor_.list(')', [&] {
      const Type type = terms_.type();
      if (count < operands.size()) operation.operands.push_back(resolve(operands[count], type));
      ++count;
    });
    check_count("operands", std::ssize(operands), static_cast<int64_t>(count));

    if (!cursor_.accept("->")) cursor_.fail_expecting("`->`");
    const std::vector<Type> types = terms_.types();
    int64_t named = 0;
    for (const Use& group : results) named += group.index;
    if (results.empty()) {
      for (const Type& type : types) operation.results.push_back(new_value(type));
      return;
    }
    check_count("results", named, std::ssize(types));
    for (const Use& group : results)
      define(region, group.name, std::span(types).subspan(operation.results.size(), group.index),
             operation.results);
  }

  Label& label(RegionState& region) {
    const std::string_view name = name_after('^', "a block");
    const Label fresh{.number = static_cast<int32_t>(region.labels.size())};
    if (fresh.number > kRegionBlocks) fail_for_blocks();
    return region.labels.try_emplace(name, fresh).first->second;
  }

  [[noreturn]] void fail_for_blocks() const {
    cursor_.fail(fmt::format("a region has more than {} blocks", kRegionBlocks));
  }

  void check_labels(const RegionState& region) const {
    std::string_view missing;
    for (const auto& [name, known] : region.labels) {
      if (known.position < 0 && (missing.empty() || position_of(name) < position_of(missing))) missing = name;
    }
    if (!missing.empty()) fail_about(missing, "is not a block of this region");
  }

  Block block(RegionState& region, int32_t position) {
    if (position == kRegionBlocks) fail_for_blocks();
    budget_.spend_bytes(sizeof(Block));
    Block result;
    region.block_start = cursor_.position();
    if (cursor_.peek() == '^') {
      Label& own = label(region);
      if (own.position >= 0) cursor_.fail_at(region.block_start, "this block is defined twice");
      own.position = position;
      if (cursor_.accept('(')) {
        cursor_.list(')', [&] {
          const std::string_view name = name_after('%', "an argument");
          cursor_.expect(':');
          const Type type = terms_.type();
          define(region, name, {&type, 1}, result.arguments);
          terms_.optional_location();
        });
      }
      cursor_.expect(':');
    }
    while (cursor_.peek() != '^' && cursor_.peek() != '}') result.operations.push_back(operation(region));
    return result;
  }

  Region nested_region() {
    const Cursor::Nested nested(cursor_);
    budget_.spend_bytes(sizeof(Region));
    RegionState state{.start = cursor_.position()};
    cursor_.expect('{');
    Region region;
    while (!cursor_.accept('}')) region.push_back(block(state, static_cast<int32_t>(region.size())));
    for (const std::string_view name : state.names) values_.erase(name);

    check_labels(state);
    std::vector<int32_t> positions(state.labels.size());
    for (const auto& entry : state.labels) positions[entry.second.number] = entry.second.position;
    for (Block& each : region) {
      for (Operation& inner : each.operations) {
        for (int32_t& successor : inner.successors) successor = positions[successor];
      }
    }
    return region;
  }

  Cursor& cursor_;
  Module& module_;
  Budget budget_;
  TermReader terms_;
  std::unordered_map<std::string_view, std::vector<ValueId>> values_;  // of the regions that are open
  std::map<std::pair<std::string_view, int64_t>, Awaited> awaited_;
};

}  // namespace

Module parse_module(std::string_view text, const std::string& file) {
  if (std::ssize(text) > kFileBytes)
    refuse("{}: a file of IR may have at most {} MiB", file, kFileBytes >> 20);
  Cursor cursor(text, file);
  Module module;
  try {
    ModuleReader(cursor, module).read();
  } catch (const LimitError& error) {
    cursor.fail(error.what());
  }
  return module;
}

}  // namespace flowverify::triton::mlir
