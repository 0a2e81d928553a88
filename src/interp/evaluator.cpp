#include "interp/evaluator.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/values.h"

namespace flowverify::interp {
namespace {

// A clipped region is padded back to the size asked for, so one that is wildly out of bounds ends the run.
constexpr int64_t kMaxPaddingBytes = int64_t{64} << 20;

std::string_view symbol_of(ir::ExprKind kind) {
  switch (kind) {
    case ir::ExprKind::kAdd: return "+";
    case ir::ExprKind::kSub: return "-";
    case ir::ExprKind::kMul: return "*";
    case ir::ExprKind::kRem:
    case ir::ExprKind::kMod: return "%";
    case ir::ExprKind::kShiftLeft: return "<<";
    case ir::ExprKind::kShiftRight: return ">>";
    default: return "/";
  }
}

}  // namespace

Evaluator::Evaluator(const ir::Program& program, Variables& variables, Recorder& recorder,
                     Distances* distances)
    : program_(program),
      variables_(variables),
      recorder_(recorder),
      distances_(distances),
      known_(program.exprs.size()) {
  for (const ir::Group& group : program.groups) {
    for (const std::vector<int32_t>& part : group.parts) {
      const auto self = std::find(part.begin(), part.end(), recorder.trace().rank);
      if (self == part.end()) continue;
      parts_.push_back(&part);
      positions_.push_back(self - part.begin());
    }
  }
}

void Evaluator::begin(std::vector<EventId>& after) {
  ++statements_;
  after_ = &after;
  scalars_with_terms_.clear();
}

int64_t Evaluator::value(ir::ExprId id) {
  const int64_t number = peek(id);
  if (const std::optional<Term> term = term_of(id)) rely_on(*term, recorder_);
  return number;
}

void Evaluator::assign(ir::ScalarId scalar, ir::ExprId id) {
  const int64_t number = peek(id);
  std::optional<Term> term = term_of(id);
  if (!term) return variables_.assign(scalar, number);
  rely_on_no_fault(*term, recorder_);
  variables_.assign(scalar, number, std::move(*term));
}

std::optional<int64_t> Evaluator::computed(ir::ExprId id) const {
  return known_[id].in_statement == statements_ ? known_[id].value : program_.exprs.constant_value(id);
}

int64_t Evaluator::peek(ir::ExprId id) {
  const ir::Expr& node = program_.exprs[id];
  if (node.kind == ir::ExprKind::kConstant) return node.value;
  Known& known = known_[id];
  if (known.in_statement != statements_) {
    const bool met_before = std::exchange(met_term_, false);
    const int64_t number = compute(node);
    known = {statements_, number, met_term_ && node.kind != ir::ExprKind::kLoad};
    met_term_ = met_before;
  }
  met_term_ |= known.has_term;
  return known.value;
}

// For an expression that has been computed. If no formula can say how it follows from reads of counters, the
// program is taken to rely on the very values that were read.
std::optional<Term> Evaluator::term_of(ir::ExprId id) {
  if (!known_[id].has_term) return std::nullopt;
  std::optional<Term> term = TermBuilder(program_.exprs, *this, variables_, recorder_).build(id, {}, true);
  if (term) return term;
  for (const ir::ScalarId scalar : scalars_with_terms_) {
    if (const Term* own = variables_.term(scalar)) pin(*own->reading, recorder_);
  }
  return std::nullopt;
}

int64_t Evaluator::compute(const ir::Expr& node) {
  switch (node.kind) {
    case ir::ExprKind::kScalar: {
      const auto scalar = static_cast<ir::ScalarId>(node.value);
      met_term_ = variables_.term(scalar) != nullptr;
      if (met_term_) scalars_with_terms_.push_back(scalar);
      return variables_.scalar(scalar);
    }
    case ir::ExprKind::kRank: return positions_[node.value];
    case ir::ExprKind::kLaunch: return variables_.launch();
    case ir::ExprKind::kDim: return dimension(node);
    case ir::ExprKind::kLoad: return load(node);
    case ir::ExprKind::kNarrow: return narrow(peek(node.a), static_cast<DType>(node.value));
    case ir::ExprKind::kSelect: return peek(peek(node.a) != 0 ? node.b : node.c);
    case ir::ExprKind::kNot: return peek(node.a) == 0;
    case ir::ExprKind::kAnd: return peek(node.a) != 0 && peek(node.b) != 0;
    case ir::ExprKind::kOr: return peek(node.a) != 0 || peek(node.b) != 0;
    default: return arithmetic(node);
  }
}

int64_t Evaluator::arithmetic(const ir::Expr& node) {
  const int64_t a = peek(node.a);
  const int64_t b = peek(node.b);
  if (distances_ != nullptr) distances_->computed(program_.exprs, node, where(), a, b);
  if (const auto result = ir::apply(node.kind, a, b)) return *result;
  recorder_.fault(FindingKind::kBadScalar, fmt::format("{} {} {} {}", a, symbol_of(node.kind), b,
                                                       b == 0 ? "divides by zero" : "overflows i64"));
  return 0;
}

int64_t Evaluator::narrow(int64_t number, DType type) {
  if (ir::fits_in(number, type)) return number;
  recorder_.fault(FindingKind::kBadScalar, fmt::format("{} overflows {}", number, name_of(type)));
  return 0;
}

int64_t Evaluator::dimension(const ir::Expr& node) {
  const Dims& shape = variables_.shaped(static_cast<ir::BufferId>(node.value)).shape;
  const int64_t axis = value(node.a);
  if (axis < 0 || axis >= shape.size()) {
    recorder_.halt(FindingKind::kOutOfBounds,
                   fmt::format("{}, of shape {}, has no dimension {}", program_.buffers[node.value].name,
                               to_string(shape), axis));
  }
  return shape[static_cast<int>(axis)];
}

int64_t Evaluator::load(const ir::Expr& node) {
  const auto buffer = static_cast<ir::BufferId>(node.value);
  const Dims& frame = variables_.shaped(buffer).shape;
  std::array<Cut, limits::kDimensions> cuts;
  cuts.fill({.interval = {.extent = 1}, .kept = false});
  size_t count = node.a == ir::kNone ? frame.size() : 0;
  for (ir::ExprId list = node.a; list != ir::kNone && count < cuts.size(); list = program_.exprs[list].b) {
    cuts[count++].interval.offset = value(program_.exprs[list].a);
  }
  const Place place = locate(buffer, frame, std::span(cuts).first(count));
  if (place.empty) return 0;

  if (place.storage->traced && !recorder_.is_muted()) {
    *after_ = {recorder_.add({.kind = Event::Kind::kLocal}, *after_)};
    recorder_.access(after_->front(), place.storage->id, Access::Mode::kRead, place.box());
  }
  const Value element = read(place, *this);
  if (element.unwritten) {
    note_reached(recorder_, place);
    report_unwritten(*element.unwritten.source, "a scalar", recorder_);
  }
  return load_int(element.view.data, element.view.type);
}

ir::Location Evaluator::where() const {
  const ir::StatementId statement = recorder_.moment().statement;
  return statement == ir::kNone ? ir::Location{} : program_.statements[statement].where;
}

Dims Evaluator::shape(std::span<const ir::ExprId> sizes) {
  Dims shape;
  for (const ir::ExprId size : sizes) shape.push_back(std::max<int64_t>(value(size), 0));
  return shape;
}

Cut Evaluator::cut(const ir::Axis& axis) {
  Cut cut{.interval = {.offset = axis.offset == ir::kNone ? 0 : value(axis.offset), .extent = 1},
          .kept = axis.extent != ir::kNone};
  if (cut.kept) cut.interval.extent = std::max<int64_t>(value(axis.extent), 0);
  if (axis.step != ir::kNone) cut.interval.step = value(axis.step);
  if (cut.interval.step < 1) {
    recorder_.fault(FindingKind::kBadScalar, fmt::format("the step of a slice is {}", cut.interval.step));
    cut.interval.step = 1;
  }
  return cut;
}

Place Evaluator::place(const ir::Region& region) {
  const Storage& storage = variables_.shaped(region.buffer);
  const std::string& name = program_.buffers[region.buffer].name;
  const Dims frame = region.frame.empty() ? storage.shape : shape(region.frame);
  const bool reshaped = !(frame == storage.shape);
  if (reshaped && storage.shared) {
    recorder_.halt(FindingKind::kUnsupported,
                   fmt::format("{} is a window, so it cannot be reshaped in place", name));
  }
  const auto too_small = [&] {
    recorder_.halt(FindingKind::kOutOfBounds, fmt::format("{}, of shape {}, is too small to be used as {}",
                                                          name, to_string(storage.shape), to_string(frame)));
  };
  if (reshaped && !checked_bytes(storage.type, frame)) too_small();

  std::array<Cut, limits::kDimensions> cuts;
  const size_t count = region.axes.empty() ? frame.size() : region.axes.size();
  for (int axis = 0; axis < count; ++axis) {
    cuts[axis] = region.axes.empty() ? Cut{.interval = {.extent = frame[axis]}} : cut(region.axes[axis]);
  }
  Place place = locate(region.buffer, frame, std::span(cuts).first(count));
  place.reshaped = reshaped;
  if (reshaped && !place.empty && last_of(place.inside) >= storage.shape.product()) too_small();
  return place;
}

std::optional<Place> Evaluator::foresee(const ir::Region& region) {
  std::optional<Place> found;
  ++statements_;
  const bool was_muted = recorder_.mute(true);
  try {
    found = place(region);
  } catch (const Halt&) {
    found = std::nullopt;
  }
  recorder_.mute(was_muted);
  return found;
}

Place Evaluator::locate(ir::BufferId buffer, const Dims& frame, std::span<const Cut> cuts) {
  const std::string& name = program_.buffers[buffer].name;
  if (std::ssize(cuts) != frame.size()) {
    recorder_.halt(FindingKind::kOutOfBounds,
                   fmt::format("{}, of shape {}, is given {} indices", name, to_string(frame), cuts.size()));
  }
  Place place = cut_out(frame, cuts);
  place.buffer = buffer;
  place.storage = variables_.binding(buffer).get();
  for (int axis = 0; distances_ != nullptr && !place.empty && axis < frame.size(); ++axis) {
    const Interval& used = place.intervals[axis];
    distances_->indexed(buffer, axis, where(), used.offset, used.offset + (used.extent - 1) * used.step,
                        frame[axis]);
  }
  if (place.clipped) {
    std::vector<Interval> asked;
    for (const Cut& cut : cuts) asked.push_back(cut.interval);
    recorder_.fault(FindingKind::kOutOfBounds, fmt::format("{}{} lies outside its shape {}", name,
                                                           trace::describe_box(asked), to_string(frame)));
  }
  if (place.clipped || place.empty) {
    const auto bytes = checked_bytes(place.storage->type, place.shape);
    if (!bytes || *bytes - place.inside.shape.product() * static_cast<int64_t>(size_of(place.storage->type)) >
                      kMaxPaddingBytes) {
      recorder_.halt(FindingKind::kOutOfBounds,
                     fmt::format("{} has no part of shape {}", name, to_string(place.shape)));
    }
  }
  return place;
}

Place Evaluator::place_or_shape(const ir::Region& region, const Dims& shape) {
  if (is_unshaped(region)) give_shape(region.buffer, shape, std::nullopt);
  return place(region);
}

void Evaluator::give_shape(ir::BufferId buffer, const Dims& shape, ir::Fill fill) {
  Storage& storage = variables_.declared(buffer);
  if (!checked_bytes(storage.type, shape)) {
    recorder_.halt(FindingKind::kUnsupported,
                   fmt::format("{}, of shape {}, is past the limit of {} GiB for a tensor",
                               program_.buffers[buffer].name, to_string(shape), limits::kTensorBytes >> 30));
  }
  storage.take_shape(shape, fill);
}

std::optional<int32_t> Evaluator::peer(int32_t group, ir::ExprId position) {
  const int64_t number = value(position);
  if (number >= 0 && number < std::ssize(part(group))) return part(group)[number];
  recorder_.fault(FindingKind::kOutOfBounds,
                  fmt::format("peer {} lies outside the {} ranks of group {}", number, part(group).size(),
                              program_.groups[group].name));
  return std::nullopt;
}

Source Evaluator::source_at(const Place& place) const {
  Source source{describe(place), recorder_.site()};
  if (place.storage->shared) source.notes = program_.buffers[place.buffer].notes;
  return source;
}

std::string Evaluator::describe(const Place& place) const {
  return trace::describe_elements(program_.buffers[place.buffer], place.box());
}

}  // namespace flowverify::interp
