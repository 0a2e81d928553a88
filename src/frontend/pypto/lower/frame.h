#pragma once

// The tensors of one function while it is lowered: a body, or one call of a leaf. The parts of a mix leaf run
// together and share their tensors, so they share a frame.

#include <deque>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "frontend/pypto/lower/scalars.h"

namespace flowverify::pypto {

class Frame;

// One of a frame's functions, which gives the symbols in its expressions their meaning.
class Part final : public Symbols {
 public:
  Part(Frame& frame, const Function& function, Part* caller, const Operation* call)
      : frame(frame), function(function), caller_(caller), call_(call) {}

  ExprId value(TermId term);
  Extents values(const std::vector<TermId>& terms);
  std::optional<ExprId> value_if_known(TermId term);

  // All that an operation waits for: its inputs, its tokens, and the tensors that its expressions read.
  std::vector<Magic> reads(const Operation& operation) const;

  // The dependencies of a tensor or a named token. The parts of a mix leaf share those of their tensors.
  Tokens& after(Magic magic);

  // A leaf that several calls share keeps the first one's call of a scalar function. This finds the caller's
  // own.
  std::pair<Part*, TermId> passed_or(TermId own);

  const Operation* call() const { return call_; }  // null outside a leaf
  const Part* caller() const { return caller_; }   // likewise

  ExprId parameter(int64_t position) override;
  ExprId first_element(PortRead port) override;
  std::optional<ExprId> valid_extent(Magic tensor, int64_t axis) override;

  Frame& frame;
  const Function& function;
  int32_t provenance = ir::kNone;

 private:
  const Port* port_at(PortRead port) const;

  Part* caller_;
  const Operation* call_;
  std::unordered_map<Magic, Tokens> after_tokens_;
};

// A raw tensor's memory.
struct Home {
  Storage* storage = nullptr;
  Extents frame;  // its shape, unless that is the storage's own
};

struct Tensor {
  const LogicalTensor* logical = nullptr;
  Part* part = nullptr;
  Home home;                          // has no storage until something needs it
  std::optional<Extents> offset;      // likewise
  std::optional<Extents> valid;       // likewise
  std::optional<Extents> shape;       // of a leaf's operand, the caller's
  Extents reach;                      // of what has been assembled into it
  std::optional<Slice> unrounded;     // its value in f32, if it was made in that type; see auto_cast.h
  std::optional<Slice> start_of_sum;  // if it is a part of a split sum; see split_sums.h
  std::optional<ir::Origin::Tensor> probed_as;  // the numbers that its probe gives it
  bool outlives_frame = false;

  const RawTensor& raw() const { return part->function.raws[logical->raw]; }
};

class Frame {
 public:
  explicit Frame(Stage& stage) : stage(stage) {}
  Frame(const Frame&) = delete;

  Part& add_part(const Function& function, Part* caller = nullptr, const Operation* call = nullptr);
  Tensor& tensor(Part& part, Magic magic);
  const Tensor* find(Magic magic) const;

  // Makes the tensor, and all that share its raw tensor, live in memory that outlasts this frame.
  void bind(Tensor& tensor, Home home);
  // Where a tensor lives in `storage`, which may have another shape than its raw tensor.
  Home home_in(Storage& storage, Tensor& tensor);
  const Home* bound_home(const Tensor& tensor) const;  // of its raw tensor, if it has one yet
  const Home& home(Tensor& tensor);

  static DType declared_type(const Tensor& tensor);
  // Storage has one element type, so a tensor that needs another gets storage of its own.
  void retype(Tensor& tensor, DType type);
  const Extents& offset(Tensor& tensor);
  Extents shape(Tensor& tensor);
  Extents raw_shape(Tensor& tensor);
  const Extents& valid(Tensor& tensor);
  // What the graph states, for each dimension that it can be told for yet.
  std::vector<std::optional<ExprId>> stated_valid(Tensor& tensor);
  // Gives the tensor what the graph states, and otherwise `found`.
  void settle_valid(Tensor& tensor, const Extents& found);

  // The box at `offset` within a tensor, or at its start.
  Slice slice(Tensor& tensor, Extents extents, const Extents& offset = {});

  std::string_view producer_of(Magic tensor) const;
  bool is_read_by(Magic tensor, std::string_view opcode) const;
  // The operation that makes one tensor, and then those that read another.
  std::vector<const Operation*> neighbours(Magic made, Magic read) const;

  // Whether its memory is this frame's own, and no operation that is still to come reads it.
  bool is_dead(Tensor& tensor);
  // Lets go of the storage that only this operation still needed.
  void retire(Part& part, const Operation& operation);

  Stage& stage;
  std::unordered_map<Magic, Tokens> after_tensors;  // see Part::after

  // The tiles to which a split sum has written its zeros, by raw tensor.
  struct StartedSum {
    Slice target;
    Tokens after;
  };
  std::unordered_map<Magic, std::vector<StartedSum>> started_sums;

 private:
  struct Family {  // raw tensors that are one memory on the device
    int readers = 0;
    std::vector<Storage*> own;
  };
  Extents resolved(const Dims& declared, Tensor& tensor, std::optional<ExprId> count = {});
  std::optional<Home> shared_home(Tensor& tensor);
  Family* family_of(const Function& function, Magic tensor);

  std::deque<Part> parts_;
  std::unordered_map<Magic, Tensor> tensors_;
  std::unordered_map<Magic, Home> homes_;  // by raw tensor
  std::unordered_map<Magic, Family> families_;
  std::unordered_set<Magic> reshaped_in_part_;  // raw tensors
  std::unordered_set<Magic> overlaid_;          // likewise; see overlaid_raws.h
  std::unordered_map<Magic, const Operation*> producers_;
  std::unordered_multimap<Magic, const Operation*> consumers_;
};

}  // namespace flowverify::pypto
