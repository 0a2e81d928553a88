// A loop of volatile loads is a kPoll if it goes on exactly while some lane is waiting, which is to say that
// its mask is true and it has not yet got the bits that the poll asks for. To prove that, the loop's test is
// worked out for each state that a lane can be in.

#include <algorithm>
#include <array>
#include <cmath>

#include "frontend/triton/prepare/folding.h"
#include "frontend/triton/prepare/loops.h"
#include "frontend/triton/prepare/steps.h"

namespace flowverify::triton::preparing {
namespace {

// A lane that is masked off holds `other`, or anything, so it may or may not equal the sentinel.
enum LaneState : uint8_t { kLaneWaits, kLaneIsReady, kOffLaneEquals, kOffLaneDiffers, kLaneStates };

// An element of a value, for each state of the lane that it comes from. After a reduction it comes from
// several lanes, and is in the state kLaneWaits if any of them is.
struct ByLaneState {
  static constexpr ValueId kAsLoaded = -1;
  static constexpr ValueId kUniform = -2;
  std::array<Interval, kLaneStates> element;
  // Two values can be combined only if their elements come from the same lanes. This names the value that
  // last moved them.
  ValueId arrangement = kAsLoaded;
};

// A value that holds the lanes' bits, perhaps made wider by one operation.
struct LoadedBits {
  ValueId arrangement = ByLaneState::kAsLoaded;
  const Operation* widening = nullptr;
};

// A constant's bits, or a scalar.
struct PollSentinel {
  std::optional<int64_t> bits;
  ValueId scalar = -1;
};

class PollProof {
 public:
  PollProof(const SpinSite& site, const Operation& load, bool until_equal)
      : kernel_(site.kernel),
        definitions_(site.definitions),
        likeness_(site.kernel, site.definitions),
        load_(load),
        type_(site.kernel.types[load.results[0]].element),
        until_equal_(until_equal),
        has_mask_(load.operands.size() > 1 && definitions_.constant(load.operands[1]).value_or(0) == 0) {}

  // It is nothing unless `before` goes on exactly while a lane waits.
  std::optional<PollSentinel> sentinel_of(Block& before) {
    loaded_[load_.results[0]] = {};
    for (const Operation& operation : body_of(before)) {
      if (operation.results.size() != 1 || operation.operands.empty() || follow_bits(operation)) continue;
      std::optional<ByLaneState> result = comparison(operation);
      if (!result) result = operation.name == "tt.reduce" ? reduction(operation) : lane_by_lane(operation);
      if (result) known_[operation.results[0]] = *result;
    }
    const std::optional<ByLaneState> goes_on = lookup(before.operations.back().operands[0]);
    const std::array<Interval, kLaneStates> only_if_waiting = {Interval::of(-1)};
    return goes_on && goes_on->element == only_if_waiting ? sentinel_ : std::nullopt;
  }

 private:
  const mlir::Type& type_of(ValueId value) const { return kernel_.types[value]; }

  ValueId without_reshapes(ValueId value) const {
    for (int step = 0; step < kLongestChain; ++step) {
      const Operation* source = definitions_.of(value);
      if (source == nullptr || !only_changes_shape(*source, kernel_)) break;
      value = source->operands[0];
    }
    return value;
  }

  // The scalar whose bits each element has.
  std::optional<ValueId> scalar_behind(ValueId value) const {
    constexpr std::string_view kSpreading[] = {"tt.splat", "tt.broadcast", "tt.expand_dims", "tt.reshape"};
    for (int step = 0; step < kLongestChain && !type_of(value).shape.empty(); ++step) {
      const Operation* source = definitions_.of(value);
      if (source == nullptr || source->operands.size() != 1 ||
          std::ranges::count(kSpreading, source->name) == 0)
        break;
      value = source->operands[0];
    }
    const mlir::Type& type = type_of(value);
    const bool fits = type.kind == mlir::Type::Kind::kNumber && type.shape.empty() &&
                      is_integer(type.element) && width_of(type.element) == width_of(type_);
    return fits ? std::optional(value) : std::nullopt;
  }

  std::optional<ByLaneState> lookup(ValueId value) {
    if (const auto found = known_.find(value); found != known_.end()) return found->second;
    if (const std::optional<int64_t> constant = definitions_.constant(value)) {
      const Interval each = Interval::of(*constant);
      return ByLaneState{{each, each, each, each}, ByLaneState::kUniform};
    }
    if (has_mask_ && likeness_.same_value(without_reshapes(value), without_reshapes(load_.operands[1])))
      return ByLaneState{{Interval::of(-1), Interval::of(-1), Interval::of(0), Interval::of(0)}};
    return std::nullopt;
  }

  // Whether the result has as many elements as `operand`, so that no lane is lost or counted twice.
  bool keeps_count(const Operation& operation, ValueId operand) const {
    return type_of(operation.results[0]).shape.product() == type_of(operand).shape.product();
  }

  ValueId arrangement_after(const Operation& operation, ValueId arrangement) const {
    const bool moves = operation.name == "tt.trans" || operation.name == "tt.reshape";
    return moves && !only_changes_shape(operation, kernel_) ? operation.results[0] : arrangement;
  }

  bool follow_bits(const Operation& operation) {
    const auto found = loaded_.find(operation.operands[0]);
    if (operation.operands.size() != 1 || found == loaded_.end() || !keeps_count(operation, found->first))
      return false;
    constexpr std::string_view kKeeping[] = {"arith.bitcast", "tt.bitcast", "tt.expand_dims", "tt.reshape",
                                             "tt.trans"};
    constexpr std::string_view kWidening[] = {"arith.extf", "arith.extsi", "arith.extui"};
    LoadedBits bits = found->second;
    const DType from = type_of(found->first).element;
    const DType to = type_of(operation.results[0]).element;
    if (std::ranges::count(kWidening, operation.name) != 0 && bits.widening == nullptr) {
      bits.widening = &operation;
    } else if (std::ranges::count(kKeeping, operation.name) == 0 || width_of(from) != width_of(to)) {
      return false;
    }
    bits.arrangement = arrangement_after(operation, bits.arrangement);
    loaded_[operation.results[0]] = bits;
    return true;
  }

  // A float equals only its own bits, unless it is a zero or a NaN.
  static bool has_one_encoding(int64_t bits, DType type) {
    const double value = load_double(reinterpret_cast<const std::byte*>(&bits), type);
    return value != 0 && !std::isnan(value);
  }

  // The bits that a lane has if, and only if, what `bits` makes of it equals `value`.
  std::optional<PollSentinel> sentinel_for(const LoadedBits& bits, ValueId value,
                                           bool compares_floats) const {
    const std::optional<int64_t> constant = definitions_.constant(value);
    if (!constant) {
      const std::optional<ValueId> scalar = scalar_behind(value);
      if (!scalar || compares_floats || bits.widening != nullptr) return std::nullopt;
      return PollSentinel{.scalar = *scalar};
    }
    if (compares_floats && !has_one_encoding(*constant, type_of(value).element)) return std::nullopt;
    if (bits.widening == nullptr) return PollSentinel{constant};

    const bool widens_floats = bits.widening->name == "arith.extf";
    if (widens_floats != compares_floats) return std::nullopt;
    const int64_t narrow = widens_floats ? converted(*constant, type_of(bits.widening->results[0]).element,
                                                     type_of(bits.widening->operands[0]).element)
                                         : wrapped(*constant, type_);
    const std::array<Interval, 1> operand = {Interval::of(narrow)};
    if (fold(*bits.widening, kernel_, operand) != Interval::of(*constant)) return std::nullopt;
    return PollSentinel{narrow};
  }

  // Whether lanes that are masked off equal the sentinel, if that is known.
  std::optional<bool> other_equals(const PollSentinel& sentinel) {
    if (!has_mask_) return until_equal_;  // there are none, so they may as well be ready
    if (load_.operands.size() < 3) return std::nullopt;
    const std::optional<int64_t> other = definitions_.constant(load_.operands[2]);
    if (other && sentinel.bits) return other == sentinel.bits;
    const std::optional<ValueId> scalar = scalar_behind(load_.operands[2]);
    if (scalar && !sentinel.bits && likeness_.same_value(*scalar, sentinel.scalar)) return true;
    return std::nullopt;
  }

  std::optional<ByLaneState> comparison(const Operation& operation) {
    const bool compares_floats = operation.name == "arith.cmpf";
    if ((!compares_floats && operation.name != "arith.cmpi") || operation.operands.size() != 2)
      return std::nullopt;
    // These predicates are oeq and une for floats, and eq and ne for integers.
    const bool tests_equal = operation.number("predicate") == (compares_floats ? 1 : 0);
    if (!tests_equal && operation.number("predicate") != (compares_floats ? 13 : 1)) return std::nullopt;
    const size_t side = loaded_.contains(operation.operands[0]) ? 0 : 1;
    const auto bits = loaded_.find(operation.operands[side]);
    if (bits == loaded_.end() || !keeps_count(operation, bits->first)) return std::nullopt;

    const std::optional<PollSentinel> own =
        sentinel_for(bits->second, operation.operands[1 - side], compares_floats);
    if (!own) return std::nullopt;
    if (!sentinel_) sentinel_ = own;
    if (own->bits != sentinel_->bits || (!own->bits && !likeness_.same_value(own->scalar, sentinel_->scalar)))
      return std::nullopt;
    const auto outcome = [&](bool equals) { return Interval::of(equals == tests_equal ? -1 : 0); };
    const std::optional<bool> other = other_equals(*own);
    return ByLaneState{{outcome(!until_equal_), outcome(until_equal_), outcome(other.value_or(true)),
                        outcome(other.value_or(false))},
                       bits->second.arrangement};
  }

  std::optional<ByLaneState> lane_by_lane(const Operation& operation) {
    std::array<std::vector<Interval>, kLaneStates> operands;
    ValueId arrangement = ByLaneState::kUniform;
    for (const ValueId operand : operation.operands) {
      const std::optional<ByLaneState> known = lookup(operand);
      if (!known) return std::nullopt;
      for (int state = 0; state < kLaneStates; ++state) operands[state].push_back(known->element[state]);
      if (known->arrangement == ByLaneState::kUniform) continue;
      if (arrangement == ByLaneState::kUniform) arrangement = known->arrangement;
      if (arrangement != known->arrangement || !keeps_count(operation, operand)) return std::nullopt;
    }
    ByLaneState result{.arrangement = arrangement_after(operation, arrangement)};
    for (int state = 0; state < kLaneStates; ++state) {
      const std::optional<Interval> element = fold(operation, kernel_, operands[state]);
      if (!element) return std::nullopt;
      result.element[state] = *element;
    }
    return result;
  }

  // Lanes that do not wait must all give the same, or the result would depend on the mask.
  std::optional<ByLaneState> reduction(const Operation& operation) {
    const std::optional<ByLaneState> input = lookup(operation.operands[0]);
    if (!input) return std::nullopt;
    const Interval rest = input->element[kLaneIsReady];
    if (!rest.is_exact() || input->element[kOffLaneEquals] != rest || input->element[kOffLaneDiffers] != rest)
      return std::nullopt;
    const std::optional<Interval> some =
        fold_reduction(operation, kernel_, input->element[kLaneWaits], rest.low);
    const std::optional<Interval> none = fold_reduction(operation, kernel_, rest, rest.low);
    if (!some || !none) return std::nullopt;
    return ByLaneState{{*some, *none, *none, *none}, operation.results[0]};
  }

  static constexpr int kLongestChain = 32;  // of reshapes that are looked through

  const Kernel& kernel_;
  const Definitions& definitions_;
  Likeness likeness_;
  const Operation& load_;
  DType type_;
  bool until_equal_;
  bool has_mask_;
  std::unordered_map<ValueId, LoadedBits> loaded_;
  std::unordered_map<ValueId, ByLaneState> known_;
  std::optional<PollSentinel> sentinel_;
};

std::optional<DType> integer_as_wide_as(DType type) {
  for (const DType integer : {DType::kI8, DType::kI16, DType::kI32, DType::kI64}) {
    if (width_of(integer) == width_of(type)) return integer;
  }
  return std::nullopt;
}

// The last iteration, with the poll in place of its load.
std::vector<Operation> last_iteration(const SpinSite& site, const PollSentinel& sentinel, DType integer,
                                      bool until_equal) {
  Block& before = block_of(site.loop, 0);
  Operation& load = before.operations[site.atomic.position];
  std::vector<Operation> result;
  ValueId scalar = sentinel.scalar;
  if (sentinel.bits) {
    scalar = add_value(site.kernel, {.kind = mlir::Type::Kind::kNumber, .element = integer});
    result.push_back(constant_operation(scalar, *sentinel.bits, load.place));
  }
  load.name = kPoll;
  load.operands.insert(load.operands.begin(), scalar);
  load.attributes["equal"] = {.numbers = {until_equal ? 1 : 0}, .text = until_equal ? "true" : "false"};
  for (Operation& operation : body_of(before)) result.push_back(std::move(operation));
  append_copies(result, std::span(before.operations.back().operands).subspan(1), site.loop.results);
  return result;
}

std::vector<Operation> poll_for_spin(const SpinSite& site) {
  if (site.atomic.region != 0 || !site.loop.operands.empty()) return {};
  Block& before = block_of(site.loop, 0);
  const Operation& load = before.operations[site.atomic.position];
  if (load.name != "tt.load" || load.results.size() != 1 || load.operands.empty() || load.operands.size() > 3)
    return {};
  const mlir::Type type = site.kernel.types[load.results[0]];
  const std::optional<DType> integer = integer_as_wide_as(type.element);
  if (type.kind != mlir::Type::Kind::kNumber || type.shape.empty() || !integer) return {};
  // A read in the loop would also run while the lanes wait, when it may not yet be safe.
  const auto reads = [&](const Operation& each) { return effect_of(each, site.kernel) == Effect::kRead; };
  if (std::ranges::any_of(before.operations, reads)) return {};

  for (const bool until_equal : {false, true}) {
    const std::optional<PollSentinel> sentinel = PollProof(site, load, until_equal).sentinel_of(before);
    if (!sentinel) continue;
    // All that is the same in each iteration has been hoisted, so a scalar that is still here is not.
    const auto defines_it = [&](const Operation& each) {
      return std::ranges::count(each.results, sentinel->scalar) != 0;
    };
    if (std::ranges::any_of(before.operations, defines_it)) return {};
    return last_iteration(site, *sentinel, *integer, until_equal);
  }
  return {};
}

}  // namespace

bool make_polls(Kernel& kernel) { return rewrite_spins(kernel, poll_for_spin); }

}  // namespace flowverify::triton::preparing
