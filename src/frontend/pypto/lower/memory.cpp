#include "frontend/pypto/lower/memory.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "frontend/pypto/lower/handovers.h"
#include "frontend/pypto/lower/opcodes/table.h"
#include "frontend/pypto/lower/window_pool.h"

#include "frontend/pypto/lower/operations.h"

namespace flowverify::pypto {
namespace {

// Each read searches a storage's moves, so this many keep the import linear.
constexpr size_t kMaxMoves = 512;

Extents swapped_if(bool transposed, Extents values) {
  if (transposed) std::swap(values[0], values[1]);
  return values;
}

bool is_from_window(const Storage::Move& move) { return move.source.storage->window.has_value(); }

}  // namespace

const Extents& Slice::bounds() const { return frame.empty() ? storage->shape : frame; }

const Extents& Slice::frame_in_buffer() const { return storage->is_reshaped ? bounds() : frame; }

ir::Buffer Storage::describe() const {
  using enum ir::Buffer::Kind;
  if (!window) return {.name = name, .type = type};
  return {.name = name,
          .kind = window->counters > 0 ? kCounters : kWindow,
          .type = type,
          .group = window->group,
          .pooled = window->pooled,
          .notes = notes_on(*window)};
}

Storage& Memory::create(DType type, Extents shape) {
  return storages_.emplace_back(Storage{.type = type, .shape = std::move(shape)});
}

Slice Memory::whole(Storage& storage) {
  return {.storage = &storage, .box = {algebra_.zeros(storage.shape.size()), storage.shape}};
}

Slice Memory::temporary(DType type, const Extents& extents) {
  if (extents.size() > limits::kDimensions) throw UnsupportedForm("its operands have too many dimensions");
  Extents shape;
  for (const ExprId extent : extents) {
    const auto most = algebra_.upper_bound(extent);
    shape.push_back(algebra_.max(most ? algebra_.constant(*most) : extent, algebra_.constant(0)));
  }
  Slice slice = whole(create(type, std::move(shape)));
  name_as_result(*slice.storage);
  give_buffer(*slice.storage);
  slice.box.extent = extents;
  return slice;
}

ir::Region Memory::region(const Slice& slice) {
  ir::Region region{.buffer = slice.storage->buffer, .frame = slice.frame_in_buffer()};
  for (size_t i = 0; i < slice.box.offset.size(); ++i) {
    region.axes.push_back({.offset = slice.box.offset[i], .extent = slice.box.extent[i]});
  }
  return region;
}

bool Memory::may_overlap(const Box& a, const Box& b) {
  for (size_t i = 0; i < a.offset.size(); ++i) {
    if (algebra_.proves_at_most(algebra_.add(a.offset[i], a.extent[i]), b.offset[i]) ||
        algebra_.proves_at_most(algebra_.add(b.offset[i], b.extent[i]), a.offset[i])) {
      return false;
    }
  }
  return true;
}

bool Memory::contains(const Storage& storage, const Storage::Move& move, const Box& box) {
  const ExprId zero = algebra_.constant(0);
  for (size_t i = 0; i < box.offset.size(); ++i) {
    // Where a move takes all of an axis to all of an axis, a read that leaves one leaves the other too.
    const size_t from = move.transposed && i < 2 ? 1 - i : i;
    if (move.box.offset[i] == zero && move.source.box.offset[from] == zero &&
        move.box.extent[i] == storage.shape[i] && move.box.extent[i] == move.source.bounds()[from]) {
      continue;
    }
    if (!algebra_.proves_at_most(move.box.offset[i], box.offset[i])) return false;
    const ExprId room = algebra_.sub(algebra_.add(move.box.offset[i], move.box.extent[i]), box.offset[i]);
    if (!algebra_.proves_at_most(box.extent[i], algebra_.max(room, zero))) return false;
  }
  return true;
}

const Storage::Move* Memory::move_holding(const Slice& slice) {
  const Storage& storage = *slice.storage;
  if (storage.buffer != ir::kNone || !slice.frame.empty()) return nullptr;
  for (auto move = storage.moves.rbegin(); move != storage.moves.rend(); ++move) {
    if (storage.moves.size() > 1 && !may_overlap(move->box, slice.box)) continue;
    return contains(storage, *move, slice.box) ? &*move : nullptr;
  }
  return nullptr;
}

Slice Memory::source_of(const Storage::Move& move, Box box) {
  Slice source = move.source;
  const Extents within = swapped_if(move.transposed, algebra_.sub(box.offset, move.box.offset));
  source.box = {algebra_.add(source.box.offset, within), swapped_if(move.transposed, std::move(box.extent))};
  return source;
}

std::optional<Slice> Memory::window_behind(const Slice& slice) {
  const Storage& storage = *slice.storage;
  if (storage.window) return slice;
  if (storage.buffer != ir::kNone || !slice.frame.empty()) return std::nullopt;

  // A window is never copied, so its tiles need only line up, whatever their valid extents.
  std::optional<Slice> found;
  for (const Storage::Move& move : storage.moves) {
    if (!is_from_window(move) || move.transposed) return std::nullopt;
    const Slice source = source_of(move, slice.box);
    if (found && source != *found) {
      const Storage::Move* holder = move_holding(slice);
      if (holder == nullptr) misfit("the tiles of a view of {} do not line up", source.storage->name);
      return source_of(*holder, slice.box);
    }
    found = source;
  }
  return found;
}

Slice Memory::read(const Slice& slice, Tokens& after) {
  Slice source = locate(slice, after);
  handovers_.take(source, after);
  return source;
}

void Memory::follow(const Slice& slice, Tokens& after) {
  handovers_.take(slice, after);
  for (const Storage::Move& move : slice.storage->moves) {
    if (!move.source.storage->is_taken_over || (slice.frame.empty() && !may_overlap(move.box, slice.box)))
      continue;
    const bool is_within = slice.frame.empty() && contains(*slice.storage, move, slice.box);
    handovers_.take(is_within ? source_of(move, slice.box) : move.source, after);
  }
}

Slice Memory::locate(const Slice& slice, Tokens& after) {
  if (const auto window = window_behind(slice)) return *window;
  if (const Storage::Move* move = move_holding(slice); move != nullptr && !move->transposed) {
    append(after, move->after);
    return source_of(*move, slice.box);
  }
  give_buffer(*slice.storage);
  for (const Storage::Move& move : slice.storage->moves) {
    if (!slice.frame.empty() || may_overlap(move.box, slice.box)) append(after, move.after);
  }
  return slice;
}

std::optional<Slice> Memory::read_before_transpose(const Slice& slice, Tokens& after) {
  const Storage::Move* move = move_holding(slice);
  if (move == nullptr || !move->transposed) return std::nullopt;
  append(after, move->after);
  Slice source = source_of(*move, slice.box);
  handovers_.take(source, after);
  return source;
}

Slice Memory::reshape(const Slice& slice, const Extents& extents, Tokens& after) {
  Slice source = read(slice, after);
  if (source.box.extent == extents) return source;
  if (source.storage->window) throw UnsupportedForm("it reshapes a window");
  const bool is_whole = source.box == Box{algebra_.zeros(source.box.offset.size()), source.bounds()};
  if (is_whole && !extents.empty() && algebra_.product(extents) == algebra_.product(source.box.extent)) {
    return {source.storage,
            extents == source.storage->shape ? Extents() : extents,
            {algebra_.zeros(extents.size()), extents}};
  }
  Slice result = temporary(source.storage->type, extents);
  after = {writer_.compute("reshape", {region(source)}, {region(result)}, after)};
  return result;
}

ir::TokenId Memory::copy(const Slice& from, const Slice& to, bool transposed, Tokens after) {
  if (from.storage->window && from.storage->window->counters > 0) misfit("a signal window is used as data");
  to.storage->written = true;
  handovers_.take(from, after);
  if (!transposed) return writer_.compute("copy", {region(from)}, {region(to)}, std::move(after));
  ir::Attributes axes(from.box.extent.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[0], axes[1]);
  return writer_.compute("transpose", {region(from)}, {region(to)}, std::move(after), axes);
}

void Memory::name_as_result(Storage& storage) {
  if (!storage.name.empty()) return;
  const Cause& cause = *writer_.cause();
  // Passes change the opcodes of moves, and that alone must not change the program.
  const std::string& opcode = cause.origin.opcode;
  if (opcode.empty() || only_moves_data(opcode)) {
    storage.name = TensorNames::described("copy", cause.line.number);
    return;
  }
  Dims shape;
  for (const ExprId size : storage.shape) shape.push_back(algebra_.value_of(size).value_or(-1));
  storage.name = writer_.names().result(cause.line, opcode, shape);
}

void Memory::give_buffer(Storage& storage) {
  if (storage.buffer != ir::kNone) return;
  if (storage.name.empty()) {
    storage.name = storage.moves.empty()
                       ? TensorNames::described("operand", writer_.cause()->line.number)
                       : TensorNames::described("copy", storage.moves[0].cause->line.number);
  }
  storage.buffer = writer_.buffer(storage.describe());
  writer_.steer(ir::Declare{.buffer = storage.buffer,
                            .shape = storage.shape,
                            .fill = storage.is_token ? ir::kZeroFill : std::nullopt});

  const CausePtr reader = writer_.cause();
  for (Storage::Move& move : storage.moves) {
    writer_.set_cause(move.cause);
    move.after = {copy(move.source, {.storage = &storage, .box = move.box}, move.transposed, move.after)};
  }
  writer_.set_cause(reader);
}

void Memory::open_for_writing(Storage& storage) {
  name_as_result(storage);
  give_buffer(storage);
  storage.written = true;
  const auto is_from_here = [&](const Storage::Move& move) { return move.source.storage == &storage; };
  for (Storage* borrower : std::exchange(storage.borrowers, {})) {
    if (std::any_of(borrower->moves.begin(), borrower->moves.end(), is_from_here)) give_buffer(*borrower);
  }
}

// The device takes a copy of its source when the move runs. A view of global memory is only an address, and
// its readers see the source as it is when they run.
bool Memory::may_change_unseen(const Storage& source, const Storage& target) const {
  const std::string& opcode = writer_.cause()->origin.opcode;
  const bool is_view = opcode == "VIEW" || opcode == "SLICE" || opcode == "RESHAPE";
  return source.has_other_name && (!is_view || target.is_on_chip);
}

// A move that may leave its target has to run, to be reported.
bool Memory::can_put_off(const Slice& to) {
  if (to.storage->moves.size() >= kMaxMoves) return false;
  for (size_t i = 0; i < to.box.offset.size(); ++i) {
    if (!algebra_.proves_at_most(algebra_.constant(0), to.box.offset[i]) ||
        !algebra_.proves_at_most(algebra_.add(to.box.offset[i], to.box.extent[i]), to.storage->shape[i])) {
      return false;
    }
  }
  return true;
}

// Joins two neighbouring tiles of one larger move.
bool Memory::absorb(Storage::Move& earlier, const Storage::Move& later) {
  if (earlier.transposed || later.transposed || earlier.after != later.after ||
      source_of(earlier, later.box) != later.source) {
    return false;
  }
  std::optional<size_t> axis;
  for (size_t i = 0; i < later.box.offset.size(); ++i) {
    if (earlier.box.offset[i] == later.box.offset[i] && earlier.box.extent[i] == later.box.extent[i])
      continue;
    if (axis || algebra_.add(earlier.box.offset[i], earlier.box.extent[i]) != later.box.offset[i] ||
        !(algebra_.value_of(earlier.box.extent[i]) >= 0 && algebra_.value_of(later.box.extent[i]) >= 0)) {
      return false;
    }
    axis = i;
  }
  if (axis) earlier.box.extent[*axis] = algebra_.add(earlier.box.extent[*axis], later.box.extent[*axis]);
  earlier.source.box.extent = earlier.box.extent;
  return true;
}

void Memory::put_off(Storage& storage, Storage::Move move) {
  move.source.storage->borrowers.push_back(&storage);
  std::vector<Storage::Move>& moves = storage.moves;
  moves.push_back(std::move(move));
  while (moves.size() > 1 && absorb(moves[moves.size() - 2], moves.back())) moves.pop_back();
}

void Memory::move(const Slice& from, const Slice& to, Tokens& after, bool transposed) {
  const auto is_unmade = [](const Storage& storage) { return storage.buffer == ir::kNone; };
  handovers_.note_write(to);
  if (from.storage->is_token && !from.storage->written && from.storage->moves.empty() &&
      is_unmade(*to.storage)) {
    to.storage->is_token = true;
    return;
  }
  const Slice source = locate(from, after);
  // A view of a slot waits for nothing, since its readers may want only part of it. In a leaf it is a copy
  // in.
  if (handovers_.is_in_leaf()) handovers_.take(source, after);
  if (source == to && !transposed) return;
  const bool may_wait = !source.storage->is_overlaid && !to.storage->is_overlaid &&
                        !may_change_unseen(*source.storage, *to.storage);
  if (is_unmade(*to.storage) && to.frame.empty() &&
      (source.storage->window || (may_wait && can_put_off(to)))) {
    after = writer_.shortened(std::move(after));
    put_off(*to.storage, {to.box, source, transposed, after, writer_.cause()});
    return;
  }
  open_for_writing(*to.storage);
  after = {copy(source, to, transposed, after)};
}

}  // namespace flowverify::pypto
