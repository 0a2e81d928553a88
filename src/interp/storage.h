#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "interp/scoreboard.h"
#include "interp/trace_names.h"
#include "interp/window_history.h"
#include "interp/written_elements.h"
#include "tensor/view.h"

namespace flowverify::interp {

// Where never-written data was first picked up.
struct Source {
  std::string elements;
  Site read_at;
  std::vector<std::string> notes;  // of the window that it was in, if it was in one
  FLOWVERIFY_FIELDS(elements, read_at, notes)
};

// The never-written elements of a value, if it has any.
struct Unwritten {
  Tensor marks;  // dense bool
  std::shared_ptr<const Source> source;
  explicit operator bool() const { return source != nullptr; }
};

// Leaves room for the analysis to sum the signals of a whole run.
inline constexpr int64_t kMaxCounterValue = int64_t{1} << 40;

struct CounterState {
  int64_t value = 0;
  int32_t version = 0;            // how many changes it has had
  int32_t zeroed_in = ir::kNone;  // the last round in which its own rank cleared or reset it
};

// Some bytes of a window that an Atomic has used as a counter.
struct WordState {
  int32_t bytes = 0;
  int32_t restarts = 0;  // see trace::index_of_word
  int64_t initial = 0;
  bool is_fresh = true;   // its bytes have been written since its counter last took its value from them
  bool was_used = false;  // since then
};

// How a write treats what is there.
struct Update {
  ir::Store::Combine combine = ir::Store::Combine::kReplace;
  // Of the numbers that are combined. In a window of bytes, the last axis of what is written holds the bytes
  // of one.
  DType type = DType::kU8;
};

// What a runtime tracks of one tensor, in order to hold back its tasks.
struct Tracking {
  std::unique_ptr<Scoreboard> scoreboard;  // if an Interlock may name it
  std::unique_ptr<Scoreboard> handovers;   // once a Handover has named it
};

// What one run of a Declare made, or one argument of one launch.
struct Storage : std::enable_shared_from_this<Storage> {
  Memory id;
  DType type = DType::kF32;
  bool shaped = false;
  Dims shape;
  bool shared = false;                  // a window, of data or of counters
  bool traced = false;                  // its accesses can race
  bool output = false;                  // an argument that the kernel may write
  int64_t golden_elements = ir::kNone;  // of an argument; see Options

  Tensor tensor;            // has no memory until it is first touched
  uint64_t first_bits = 0;  // the bits that each element holds when the memory is made
  bool starts_written = false;
  Written written;
  bool was_stored_to = false;
  std::shared_ptr<const Source> source;                // of never-written data that was moved here
  std::unordered_map<int64_t, CounterState> counters;  // by index
  std::unique_ptr<WindowHistory> history;              // of a window that is polled
  std::map<int64_t, WordState> words;                  // by offset
  std::vector<int64_t> rewritten_words;  // that have become fresh, until the CounterServer has heard

  // The rounds by which this rank's puts to its own copy, and its gets into this storage, will have landed.
  int32_t puts_land_by = 0;
  int32_t gets_land_by = 0;

  // In dataflow order, the statement that gives this storage its shape. All its other users depend on that.
  Position maker = ir::kNone;
  Tracking tracking;
  // Of the later arguments that are this same memory, by the alias families of their buffers.
  std::vector<std::pair<ir::BufferId, Tracking>> tracking_of_other_names;

  void take_shape(const Dims& new_shape, ir::Fill fill);

  // `to_overwrite` promises that the caller writes all these elements before it reads any.
  View view(const Elements& elements, bool to_overwrite = false);

  // Notes that the elements were just written, with a value whose gaps are `unwritten`.
  void wrote(const Elements& elements, const Unwritten& unwritten);
  void clear(const Elements& elements);
  void update(const Elements& elements, const View& value, const Unwritten& unwritten, Update how);

 private:
  void refresh_words(const Elements& elements);
};

using StoragePtr = std::shared_ptr<Storage>;

}  // namespace flowverify::interp
