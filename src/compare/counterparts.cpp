#include "compare/counterparts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compare/mismatch.h"
#include "trace/scopes.h"

namespace flowverify::compare {
namespace {

// These bound memory and time. Beyond so many bytes of the earlier stage, only hashes are kept. After so many
// places have been tried, a value is taken to have no match.
constexpr int64_t kMostBytesHeld = int64_t{256} << 20;
constexpr int kMostTries = 4096;

constexpr int32_t kTransferKind = -1;

int32_t kind_of(const ir::Statement& statement) {
  const auto* compute = std::get_if<ir::Compute>(&statement.action);
  return compute != nullptr ? compute->operation : kTransferKind;
}

bool derives_as(int32_t kind, ir::Derivation derivation) {
  return kind != kTransferKind && ir::operation(kind).derivation == derivation;
}

bool only_moves(int32_t kind) { return derives_as(kind, ir::Derivation::kMoved); }

// The hash includes the operation. Otherwise an operation that wrongly returns its input unchanged would
// match the earlier operation that made that input.
size_t hash_of(const View& dense, int32_t kind, int32_t peer) {
  const std::string_view bits(reinterpret_cast<const char*>(dense.data), dense.count() * size_of(dense.type));
  return std::hash<std::string_view>()(bits) + static_cast<size_t>(kind) * limits::kRanks + peer;
}

// The absolute tolerance is the same for all elements, since a tile is tried at many places in a larger
// tensor.
Tolerance tolerance_between(const KernelTolerances& tolerances, const ir::Program& program, DType a, DType b,
                            double magnitude) {
  const Tolerance inner = tolerances.inner(program, size_of(a) < size_of(b) ? a : b);
  return {inner.rtol, inner.atol + inner.share * magnitude};
}

// Steps to the next place where a tile could lie: multiples of its shape, and then the far edge.
bool next_tile(Dims& offset, const Dims& tile, const Dims& whole) {
  for (int axis = offset.size() - 1; axis >= 0; --axis) {
    const int64_t last = whole[axis] - tile[axis];
    offset[axis] = offset[axis] == last ? 0 : std::min(offset[axis] + tile[axis], last);
    if (offset[axis] != 0) return true;
  }
  return false;
}

bool could_hold(const Dims& whole, const Dims& tile) {
  return std::equal(whole.begin(), whole.end(), tile.begin(), tile.end(), std::greater_equal<>());
}

}  // namespace

Counterparts::Side::Side(const ir::Program& program) : program(program) {
  for (const ir::Origin& origin : program.provenance.origins) {
    for (const ir::Origin::Tensor& output : origin.outputs) {
      ++tensor_writers_[output.id];
      ++writers_[{output.id, origin.id}];
    }
  }
}

std::string Counterparts::Side::call_of(const interp::Step& step, const trace::Trace& so_far) {
  const trace::ScopeId call = call_around(program, so_far, step.scope);
  return call != ir::kNone ? names_.of(program, so_far, call) : std::to_string(launch_of(so_far, step.scope));
}

std::optional<Counterparts::Identity> Counterparts::Side::identity_of(ir::StatementId statement,
                                                                      size_t result) const {
  if (program.provenance.origins.empty()) return std::nullopt;
  const ir::Origin& origin = program.provenance.origins[statement];
  if (result >= origin.outputs.size()) return std::nullopt;
  const int64_t tensor = origin.outputs[result].id;
  if (tensor_writers_.at(tensor) == 1) return Identity{tensor, ir::kNone};
  return writers_.at({tensor, origin.id}) == 1 ? std::optional(Identity{tensor, origin.id}) : std::nullopt;
}

Counterparts::Counterparts(KernelTolerances tolerances, const ir::Program& earlier, const ir::Program& later)
    : tolerances_(std::move(tolerances)),
      earlier_(earlier),
      later_(later),
      same_source_(!later.provenance.origins.empty()) {}

int64_t Counterparts::bucket_key(const ir::Program& program, ir::StatementId statement) const {
  return same_source_ ? program.statements[statement].where.line : kind_of(program.statements[statement]);
}

void Counterparts::saw(const interp::Step& step, const trace::Trace& so_far) {
  CallValues& call = calls_[earlier_.call_of(step, so_far)];
  const std::vector<View> values = values_of(step);
  for (size_t i = 0; i < values.size(); ++i) {
    const StepValue kept{clone(values[i]), kind_of(earlier_.program.statements[step.statement]),
                         so_far.events[step.event].peer};
    call.hashes.insert(hash_of(kept.values.view, kept.kind, kept.peer));
    bytes_held_ += values[i].count() * static_cast<int64_t>(size_of(values[i].type));
    if (bytes_held_ > kMostBytesHeld) continue;
    if (const auto identity = earlier_.identity_of(step.statement, i)) call.by_identity[*identity] = kept;
    if (only_moves(kept.kind)) continue;
    call.buckets[bucket_key(earlier_.program, step.statement)].kept.push_back(kept);
  }
}

Likeness Counterparts::judge(const interp::Step& step, const trace::Trace& so_far) {
  CallValues& call = calls_[later_.call_of(step, so_far)];
  const std::vector<View> values = values_of(step);
  Likeness worst;
  for (size_t i = 0; i < values.size(); ++i) {
    const StepValue value{clone(values[i]), kind_of(later_.program.statements[step.statement]),
                          so_far.events[step.event].peer};
    Likeness likeness = judge_value(call, value, step.statement, i);
    if (likeness.kind > worst.kind) worst = std::move(likeness);
  }
  return worst;
}

Likeness Counterparts::judge_value(CallValues& call, const StepValue& value, ir::StatementId statement,
                                   size_t result) {
  using Kind = Likeness::Kind;
  const View& got = value.values.view;
  const auto identity = later_.identity_of(statement, result);
  const auto same_tensor = identity ? call.by_identity.find(*identity) : call.by_identity.end();
  if (same_tensor != call.by_identity.end() && same_tensor->second.values.view.shape == got.shape) {
    const View& want = same_tensor->second.values.view;
    if (value.peer != same_tensor->second.peer && value.kind == same_tensor->second.kind) {
      return {Kind::kDiffers,
              fmt::format("its peer is rank {}, and was rank {}", value.peer, same_tensor->second.peer)};
    }
    const Difference difference = compare(
        {got, want,
         tolerance_between(tolerances_, later_.program, got.type, want.type, summarize(want).mean_abs)});
    if (difference.passes()) return {};
    return {Kind::kDiffers,
            fmt::format("{} is {}, and was {}", element_name("its result", got.shape, difference.worst),
                        element_text(got, difference.worst), element_text(want, difference.worst))};
  }
  if (only_moves(value.kind)) return {Kind::kMoved};
  if (got.count() == 0 || call.hashes.contains(hash_of(got, value.kind, value.peer))) return {};
  Bucket& bucket = call.buckets[bucket_key(later_.program, statement)];
  if (is_tile_of_any(bucket, value)) return {};
  const bool is_new = std::none_of(bucket.kept.begin(), bucket.kept.end(),
                                   [&](const StepValue& old) { return old.kind == value.kind; });
  if (is_new && derives_as(value.kind, ir::Derivation::kAdapted)) return {Kind::kMoved};
  if (value.kind == kTransferKind)
    return {Kind::kUnlike, fmt::format("no transfer with rank {} moved these values", value.peer)};
  return {Kind::kUnlike, fmt::format("no operation{} gave these values", same_source_ ? " on its line" : "")};
}

bool Counterparts::is_tile_of_any(Bucket& bucket, const StepValue& value) const {
  const View& tile = value.values.view;
  const Summary summary = summarize(tile);
  const double corner = load_double(tile.data, tile.type);
  int tries = 0;
  for (size_t passed = 0; passed < bucket.kept.size() && ++tries < kMostTries; ++passed) {
    const size_t position = (bucket.cursor + passed) % bucket.kept.size();
    View whole = bucket.kept[position].values.view;
    if (whole.count() == tile.count()) whole = dense_view(whole.data, whole.type, tile.shape);
    if (bucket.kept[position].peer != value.peer || !could_hold(whole.shape, tile.shape)) continue;
    const Tolerance tolerance =
        tolerance_between(tolerances_, later_.program, tile.type, whole.type, summary.mean_abs);
    Dims offset = Dims::filled(tile.shape.size(), 0);
    do {
      const View part = slice(whole, offset, tile.shape);
      // The first element rules out nearly every place.
      if (std::abs(load_double(part.data, part.type) - corner) >
          2 * (tolerance.atol + tolerance.rtol * std::abs(corner)))
        continue;
      if (!passes({tile, clone(part).view, tolerance})) continue;
      bucket.cursor = position;
      return true;
    } while (++tries < kMostTries && next_tile(offset, tile.shape, whole.shape));
  }
  return false;
}

}  // namespace flowverify::compare
