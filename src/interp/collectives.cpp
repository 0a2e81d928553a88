// The collectives of reference programs. They use no window and no counter, so they share no protocol with a
// kernel.

#include <fmt/core.h>

#include "interp/rank.h"

namespace flowverify::interp {
namespace {

using CollectiveKind = ir::Collective::Kind;

bool scatters(CollectiveKind kind) {
  return kind == CollectiveKind::kAllToAll || kind == CollectiveKind::kReduceScatter;
}
bool reduces(CollectiveKind kind) {
  return kind == CollectiveKind::kAllReduce || kind == CollectiveKind::kReduceScatter;
}

View row_of(const View& view, int64_t row) {
  return {view.data + row * view.strides[0] * size_of(view.type), view.type,
          Dims(std::span(view.shape.begin() + 1, view.shape.end())),
          Dims(std::span(view.strides.begin() + 1, view.strides.end()))};
}

Meeting contribute(Rank& rank, const Work& work, const ir::Collective& collective) {
  const std::vector<int32_t>& part = rank.evaluator.part(collective.group);
  const Place place = rank.evaluator.place(collective.input);
  const Value input = read(place, rank.evaluator);
  const Dims& shape = input.view.shape;
  const bool is_scattered = scatters(collective.kind);
  if (is_scattered && (shape.empty() || shape[0] != std::ssize(part))) {
    rank.recorder.halt(
        FindingKind::kOutOfBounds,
        fmt::format("a tensor of shape {} cannot be scattered over {} ranks", to_string(shape), part.size()));
  }
  Meeting meeting{.statement = work.moment.statement,
                  .part = part,
                  .scatters = is_scattered,
                  .input = is_dense(input.view)
                               ? Tensor{input.view, input.copy ? input.copy : place.storage->tensor.memory}
                               : clone(input.view),
                  .shape = is_scattered ? row_of(input.view, 0).shape : shape};
  if (rank.recorder.flows() == nullptr) {
    if (collective.kind == CollectiveKind::kAllReduce) meeting.fold = collective.fold;
    return meeting;
  }
  const int64_t count = meeting.shape.product();
  for (int64_t i = 0; i < (is_scattered ? std::ssize(part) : 1); ++i) {
    const Elements row{i * count, {count}, {1}};
    meeting.pickups.push_back(pick_up_lanes(rank.recorder, place, shape, &row));
  }
  return meeting;
}

// Tells the FlowObserver that the piece of the part's member `i` is now in the result.
void note_piece(Rank& rank, const ir::Collective& collective, int64_t i, const Place& place,
                const Value& result) {
  FlowObserver* flows = rank.recorder.flows();
  if (flows == nullptr || place.empty || place.clipped) return;
  commit(place, result);
  Elements elements = place.inside;
  if (!reduces(collective.kind)) {
    elements.first += i * elements.strides[0];
    elements.shape[0] = 1;
  }
  flows->moved(rank.meeting->pickups[i], *place.storage, elements,
               reduces(collective.kind) && i > 0 ? collective.fold : ir::kNone, place.storage->type);
}

void combine(Rank& rank, const ir::Collective& collective, Meeting& meeting) {
  if (meeting.odd_shapes) {
    rank.recorder.halt(
        FindingKind::kOutOfBounds,
        fmt::format("ranks bring the shapes {} and {} to one collective",
                    to_string(meeting.odd_shapes->first), to_string(meeting.odd_shapes->second)));
  }
  const bool is_reduced = reduces(collective.kind);
  Dims shape;
  if (!is_reduced && meeting.shape.size() < limits::kDimensions) shape.push_back(std::ssize(meeting.part));
  for (const int64_t size : meeting.shape) shape.push_back(size);
  const Place place = rank.evaluator.place_or_shape(collective.output, shape);
  if (!(place.shape == shape) || shape.size() != meeting.shape.size() + (is_reduced ? 0 : 1)) {
    rank.recorder.halt(FindingKind::kOutOfBounds, fmt::format("a collective gives {}, not {}",
                                                              to_string(shape), to_string(place.shape)));
  }
  const Value result = blank(place, false);
  const DType type = result.view.type;
  if (meeting.fold != ir::kNone || (!is_reduced && rank.recorder.flows() == nullptr)) {
    const Tensor dense = is_dense(result.view) ? Tensor{result.view} : uninitialized_tensor(type, shape);
    take_arrived(meeting, dense.view);
    if (dense.memory) copy_elements(dense.view, result.view);
    return commit(place, result);
  }
  const Tensor pieces = uninitialized_tensor(type, {std::ssize(meeting.part), meeting.shape.product()});
  take_arrived(meeting, pieces.view);
  for (int64_t i = 0; i < std::ssize(meeting.part); ++i) {
    const View piece = dense_view(row_of(pieces.view, i).data, type, meeting.shape);
    if (is_reduced && i > 0) {
      fold_into(result.view, piece, collective.fold);
    } else {
      copy_elements(piece, is_reduced ? result.view : row_of(result.view, i));
    }
    note_piece(rank, collective, i, place, result);
  }
  commit(place, result);
}

}  // namespace

Progress perform(Rank& rank, Work& work, const ir::Collective& collective) {
  if (!rank.meeting) rank.meeting = contribute(rank, work, collective);
  if (!rank.meeting->complete || rank.meeting->statement != work.moment.statement) return kBlocked;
  combine(rank, collective, *rank.meeting);
  rank.meeting.reset();
  return rank.recorder.add({.kind = Event::Kind::kLocal}, work.after);
}

}  // namespace flowverify::interp
