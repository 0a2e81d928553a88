// Reads any bytes as a kernel in MLIR's generic form. What can be read is prepared, and then lowered as one
// program of a launch with constant arguments.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "frontend/triton/lower/context.h"
#include "frontend/triton/lower/host_counters.h"
#include "frontend/triton/lower/machine.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace flowverify::triton {
namespace {

constexpr int64_t kFuzzAddress = int64_t{1} << 32;
constexpr int64_t kFuzzSize = 16;

// Aborts if `prepare` has left a call, defined a value twice, or lost the definition of one.
void check_prepared(const mlir::Region& region, std::vector<bool>& is_defined) {
  const auto define = [&](const std::vector<mlir::ValueId>& values) {
    for (const mlir::ValueId value : values) {
      if (is_defined.at(value)) std::abort();
      is_defined[value] = true;
    }
  };
  for (const mlir::Block& block : region) {
    define(block.arguments);
    for (const mlir::Operation& operation : block.operations) {
      if (operation.name.empty() || operation.name == "tt.call") std::abort();
      for (const mlir::ValueId operand : operation.operands) {
        if (!is_defined.at(operand)) std::abort();
      }
      for (const mlir::Region& inner : operation.regions) check_prepared(inner, is_defined);
      define(operation.results);
    }
  }
}

Value constant_argument(Emitter& emit, const mlir::Type& type) {
  using Kind = mlir::Type::Kind;
  if (type.kind == Kind::kDescriptor) {
    Value descriptor{.type = type, .parts = {emit.constant(kFuzzAddress)}};
    descriptor.parts.insert(descriptor.parts.end(), 2 * type.shape.size() - 1, emit.constant(kFuzzSize));
    descriptor.parts.insert(descriptor.parts.end(), 2, emit.constant(1));
    return descriptor;
  }
  if (type.kind == Kind::kOther || !type.shape.empty())
    throw Unmodelled{"a parameter that no launch can give"};
  if (type.kind == Kind::kPointer) return uniform_value(type, emit.constant(kFuzzAddress));
  if (is_float(type.element)) return {.type = type, .literal = 1};
  return uniform_value(type, emit.constant(size_of(type.element) == 1 ? 1 : kFuzzSize));
}

void lower_with_constants(const Kernel& kernel) {
  Emitter emit;
  HostCounters counters(emit);
  Machine machine({.ranks = 2, .rank_stride = kFuzzAddress, .has_volatile_spin = true}, 0, counters);
  const ir::ExprId program = emit.read(emit.builder.new_scalar("program"));
  const Launch launch{.grid = {2, 1, 1},
                      .program_id = {program, emit.constant(0), emit.constant(0)},
                      .threads = 32,
                      .machine = &machine};
  std::vector<Value> arguments;
  for (const mlir::ValueId parameter : kernel.body.front().arguments)
    arguments.push_back(constant_argument(emit, kernel.types[parameter]));
  emit.builder.collect([&] { Context(emit, kernel, launch).lower_kernel(std::move(arguments)); });
}

// The first stretch of `text` from a random place on that starts with `opener` and stops at one of `closers`.
std::string_view random_stretch(std::string_view text, std::string_view opener, std::string_view closers,
                                std::minstd_rand& random) {
  const size_t start = std::min(text.find(opener, random() % (text.size() + 1)), text.size());
  return text.substr(start, text.find_first_of(closers, start + opener.size()) - start);
}

// Few changes of single bytes get past the reader. This puts one value, type, attribute, operation or line in
// the place of another.
std::string with_one_part_swapped(std::string text, std::minstd_rand& random) {
  struct Part {
    std::string_view opener, closers;
    bool is_changed_everywhere = false;  // a type must be, since uses repeat it
  };
  constexpr Part kParts[] = {{"%", ",):= "},  {"%", ",):= "}, {"\"arith.", "\""},     {"\"tt.", "\""},
                             {" = ", ",}\""}, {"\n", "\n"},   {"tensor<", ">", true}, {"xi", ">,", true},
                             {"<{", "}"},     {"^", ",]:("}};
  const Part& part = kParts[random() % std::size(kParts)];
  const std::string_view target = random_stretch(text, part.opener, part.closers, random);
  const std::string old(target);
  const std::string other(random_stretch(text, part.opener, part.closers, random));
  size_t at = part.is_changed_everywhere ? text.find(old) : target.data() - text.data();
  while (!old.empty() && at != std::string::npos) {
    text.replace(at, old.size(), other);
    at = part.is_changed_everywhere ? text.find(old, at + other.size()) : std::string::npos;
  }
  return text;
}

}  // namespace
}  // namespace flowverify::triton

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 3 == 0) return LLVMFuzzerMutate(data, size, max_size);
  const std::string text = flowverify::triton::with_one_part_swapped({data, data + size}, random);
  if (text.size() > max_size) return size;
  std::ranges::copy(text, data);
  return text.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace flowverify::triton;
  try {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    const Kernel kernel = prepare(mlir::parse_module(text, "fuzz.mlir"), "fuzz.mlir");
    std::vector<bool> is_defined(kernel.types.size());
    check_prepared(kernel.body, is_defined);
    lower_with_constants(kernel);
  } catch (const flowverify::InputError&) {
    return 0;
  } catch (const Unmodelled&) {
    return 0;
  }
  return 0;
}
