#pragma once

// The storage behind raw tensors. Most of a tiled graph only moves data about, so a move is noted rather than
// made, and a read follows the notes back to where the data really is. Storage gets a buffer, and its moves
// become copies, once a read cannot be proved to lie within one move or the source is about to change.

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "frontend/pypto/lower/stage_writer.h"

namespace flowverify::pypto {

struct Box {
  Extents offset;
  Extents extent;
  bool operator==(const Box&) const = default;
};

class Handovers;
struct Storage;

struct Slice {
  Storage* storage = nullptr;
  Extents frame;  // the shape that `box` addresses, unless that is the storage's own
  Box box;

  const Extents& bounds() const;
  const Extents& frame_in_buffer() const;  // as ir::Region has it
  bool operator==(const Slice&) const = default;
};

struct Storage {
  struct Move {
    Box box;
    Slice source;  // which has a buffer
    bool transposed = false;
    Tokens after;  // once it has been made, its own token
    CausePtr cause;
  };
  struct Window {
    int32_t group = 0;
    int64_t counters = 0;  // in each row of a signal window; 0 for data
    int64_t spare = 0;     // the elements or counters by which its memory is longer than it
    bool pooled = true;    // see ir::Buffer
    bool operator==(const Window&) const = default;
  };

  DType type = DType::kF32;
  Extents shape;
  std::string name;
  std::optional<Window> window;
  std::optional<bool> nz;  // of an argument: whether the device has it in that layout
  ir::BufferId buffer = ir::kNone;
  bool is_token = false;        // it has no value of its own, and reads as zeros
  bool written = false;         // by a statement
  bool is_taken_over = false;   // a read of it follows the earlier bodies that wrote the same region
  bool is_handed_over = false;  // it is an outcast of the body at hand, and some body reads it
  bool is_overlaid = false;     // several tensors take turns in it, so its moves are made at once
  // It is an argument whose memory may change through another name, so only a view of it can wait to be made.
  bool has_other_name = false;
  bool is_reshaped = false;  // its buffer has that other name's shape, so each region of it needs a frame
  bool is_on_chip = false;
  std::vector<Move> moves;
  std::vector<Storage*> borrowers;  // that may have moves from here still to make

  ir::Buffer describe() const;
};

class Memory {
 public:
  Memory(StageWriter& writer, Handovers& handovers)
      : writer_(writer), algebra_(writer.algebra()), handovers_(handovers) {}

  Storage& create(DType type, Extents shape);  // with no buffer yet
  Slice whole(Storage& storage);
  Slice temporary(DType type, const Extents& extents);  // with a buffer that is large enough
  static ir::Region region(const Slice& slice);         // of a slice that has a buffer

  // In the following, `after` holds the tokens that the operation depends on. Each function adds any others
  // that the operation must follow as a result.

  // The same data, in storage that has a buffer.
  Slice read(const Slice& slice, Tokens& after);
  // The same for an operation that does not wait for earlier bodies to write that data.
  Slice locate(const Slice& slice, Tokens& after);
  // For an operand that only orders its operation: waits for the earlier bodies that wrote it.
  void follow(const Slice& slice, Tokens& after);
  // The data that a slice is the transpose of, if that has not been copied yet.
  std::optional<Slice> read_before_transpose(const Slice& slice, Tokens& after);
  // The part of a window that a slice is a view of, if it is one.
  std::optional<Slice> window_behind(const Slice& slice);
  // A slice's elements under other extents.
  Slice reshape(const Slice& slice, const Extents& extents, Tokens& after);

  // Between slices of one type. To transpose is to swap the first two axes.
  void move(const Slice& from, const Slice& to, Tokens& after, bool transposed = false);
  // Must come before a statement writes the storage.
  void open_for_writing(Storage& storage);
  void give_buffer(Storage& storage);

  // Nothing will read this storage again.
  static void release(Storage& storage) { storage.moves = {}; }

 private:
  void name_as_result(Storage& storage);
  bool may_overlap(const Box& a, const Box& b);
  bool contains(const Storage& storage, const Storage::Move& move, const Box& box);
  const Storage::Move* move_holding(const Slice& slice);
  Slice source_of(const Storage::Move& move, Box box);
  bool may_change_unseen(const Storage& source, const Storage& target) const;
  bool can_put_off(const Slice& to);
  bool absorb(Storage::Move& earlier, const Storage::Move& later);
  void put_off(Storage& storage, Storage::Move move);
  ir::TokenId copy(const Slice& from, const Slice& to, bool transposed, Tokens after);

  StageWriter& writer_;
  Algebra& algebra_;
  Handovers& handovers_;
  std::deque<Storage> storages_;
};

}  // namespace flowverify::pypto
