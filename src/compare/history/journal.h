#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "compare/history/link.h"
#include "interp/run.h"

namespace flowverify::compare {

// Every read and write of one rank's memory in one run, from which it can say how any element came to hold
// its value. It keeps a record for each statement that ran, not for each element.
class Journal final : public interp::FlowObserver {
 public:
  struct Limits {
    size_t records = size_t{1} << 20;  // past these, nothing more is known of the run
    size_t value_bytes = size_t{16} << 20;
    size_t index_bytes = size_t{16} << 20;
    int64_t looks = 50'000'000;  // at records, for all the answers together
  };
  // Never-written data that a statement was reported for.
  struct Sink {
    interp::Actor actor;
    Cell cell;
  };

  // `inputs` are the arguments as each launch starts. They and the program must outlive the journal.
  Journal(const ir::Program& program, int rank, std::span<const interp::Arguments> inputs, Limits limits);

  interp::Pickup picked_up(const interp::Storage& from, const interp::Elements& elements,
                           const interp::Elements* part) override;
  void moved(const interp::Pickup& pickup, interp::Storage& to, const interp::Elements& elements,
             ir::OperationId fold, DType lanes) override;
  void computed(const interp::Actor& actor, std::span<const interp::Place> inputs,
                std::span<const View> values, std::span<const interp::Place> outputs) override;
  void reached(const interp::Actor& actor, const interp::Storage& storage,
               const interp::Elements& elements) override;

  std::span<const Sink> sinks() const { return sinks_; }  // the first of each statement
  Link link_of(const Cell& cell);

  // Makes the journal ready to watch the same run again. It then only takes the values that its links have
  // lacked.
  void watch_again();

 private:
  // An interp::Elements, whose sizes and strides are in `numbers_`.
  struct Patch {
    int64_t first = 0;
    int64_t last = -1;
    uint32_t numbers = 0;
    int32_t axes = ir::kNone;  // kNone if there is no such patch
  };
  struct Store {
    trace::Memory memory;
    DType type = DType::kF32;
    Patch all;
    ir::Fill fill;
    std::vector<int32_t> writes;
    std::vector<int32_t> reads;
  };
  struct Read {
    int32_t store = ir::kNone;  // kNone for a number, or for a source that is not known
    int32_t time = 0;
    Patch where;
    Patch part;
    int32_t values = ir::kNone;  // in `indices_`; kept of a number, an index or a condition
    DType type = DType::kF32;
  };
  struct Write {
    Patch where;
    interp::Pickup source;       // for a Compute, the first of the reads of its inputs
    int32_t values = ir::kNone;  // in `values_`, as are `marks`
    int32_t marks = ir::kNone;   // if it has values and no marks, all of it is written data
    ir::OperationId fold = ir::kNone;
    DType lanes = DType::kF32;
    bool is_computed = false;
  };
  // The bytes at one place in what a write has left.
  struct Sample {
    uint64_t bits = 0;
    bool is_unwritten = false;
  };

  bool has_room();
  Patch patch_of(const interp::Elements& elements);
  interp::Elements elements_of(const Patch& patch) const;
  int32_t store_of(const interp::Storage& storage);
  void add_read(const interp::Storage* from, const interp::Elements& elements, Read read);
  void add_write(interp::Storage& to, const interp::Elements& elements, Write write);
  void take_samples(interp::Storage& to, const interp::Elements& elements);

  std::optional<int64_t> position_in(const Patch& patch, int64_t element);
  Link link_in_store(const Store& store, Cell cell);
  Link link_of_start(const Store& store, const Cell& cell);
  void add_operands(const Store& store, const Write& write, int64_t position, Link& link);
  void add_computed_operands(const Store& store, const Write& write, int64_t position, Link& link);
  void add_value(const Store& store, int32_t write, int64_t position, Link& link);
  void add_name(const Store& store, Link& link) const;
  std::string extent_of(const Store& store, const Patch& patch) const;
  bool is_left_in_place(const Link& link) const;
  bool was_read(const Store& store, int64_t element, int64_t from, int64_t until);
  void add_neighbours(const Store& store, int64_t time, Link& link);
  Cell cell_behind(const Cell& cell) const;
  int argument_in(ir::BufferId buffer) const;

  const ir::Program& program_;
  int rank_;
  std::span<const interp::Arguments> inputs_;
  Limits limits_;

  std::map<trace::Memory, int32_t> store_numbers_;
  std::vector<Store> stores_;
  std::vector<Read> reads_;
  std::vector<Write> writes_;
  std::vector<int64_t> numbers_;
  Bytes values_;
  Bytes indices_;
  std::vector<Sink> sinks_;
  bool is_full_ = false;

  std::optional<int32_t> writes_seen_again_;                              // set once it watches again
  std::map<std::pair<int32_t, int64_t>, std::optional<Sample>> samples_;  // by write, and byte in it
};

}  // namespace flowverify::compare
