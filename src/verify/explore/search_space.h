#pragma once

// What the search for a trigger may vary in a case. Only rank 0 has this.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "cases/case.h"
#include "cases/edited_input.h"
#include "cases/plan.h"
#include "verify/explore/influence.h"

namespace flowverify::verify {

// The sizes at which a case runs. The parameters are only those that the search has set.
struct Sizes {
  int ranks = 0;
  std::map<std::string, int64_t> parameters;
  bool operator==(const Sizes&) const = default;
  bool operator<(const Sizes& other) const {
    return std::tie(ranks, parameters) < std::tie(other.ranks, other.parameters);
  }
};

// One point of the space, which is one run.
struct Trial {
  Sizes sizes;
  std::vector<cases::InputEdit> edits;  // applied in this order
};

// A drawn input that steers the kernel.
struct SteeringInput {
  std::string name;
  cases::InputDomain domain;
  bool routes_tokens = false;  // so messages can speak of tokens and experts
  bool is_ranked = false;      // by the kernel or by the reference; see Influence
};

// A case, lowered for some sizes.
struct Variant {
  cases::Plan plan;
  // The first stage, and the last one if that differs, since it is what a device runs.
  std::vector<std::shared_ptr<const ir::Program>> programs;
  std::vector<Dims> shapes;           // of the arguments on rank 0
  std::vector<SteeringInput> inputs;  // those that route tokens come first
  std::vector<std::string> fixed;     // inputs that may steer too, but are not drawn

  const SteeringInput* input_named(const std::string& name) const;  // or null
};

class SearchSpace {
 public:
  // `own` is the case as it has run. Its `inputs` and `fixed` are filled in here.
  SearchSpace(const cases::Case& spec, Variant own);

  const Sizes& own_sizes() const { return own_sizes_; }
  const Variant& own() const { return *own_; }
  // Those that the case leaves open, with their own values.
  const std::vector<frontend::RangedParameter>& parameters() const { return parameters_; }
  bool can_drop_ranks() const;

  int64_t value_of(const frontend::RangedParameter& parameter, const Sizes& sizes) const;
  // How many times the work of the case's own run these sizes are likely to take.
  double growth(const Sizes& sizes) const;
  // The parameter's greatest value that is known to take about the work of the case's own run. It is at
  // least 1.
  int64_t cheap_value(const frontend::RangedParameter& parameter) const;
  void note_as_cheap(const frontend::RangedParameter& parameter, int64_t value) {
    cheap_values_[parameter.name] = value;
  }

  // Whether they meet the kernel's requirements and lie in their ranges.
  bool allows(const Sizes& sizes);
  // The sizes with that parameter at the allowed value nearest to `value`, if one is near. A `direction` of 1
  // or -1 looks only that way.
  std::optional<Sizes> with_nearest(Sizes sizes, const frontend::RangedParameter& parameter, int64_t value,
                                    int direction = 0);

  // Null if the kernel cannot be lowered for these allowed sizes.
  std::shared_ptr<const Variant> variant(const Sizes& sizes);
  // Why that first happened on the case's own ranks, or empty.
  const std::string& first_refusal() const { return first_refusal_; }

  // Whether it has a variant, in which each of its edits is a valid one.
  bool can_run(const Trial& trial);

  // What it has spent on reading the kernel since this was last called, in the units of work.h.
  int64_t take_work() { return std::exchange(work_, 0); }

  // The case that runs just this trial.
  cases::Case case_of(const Trial& trial) const;

 private:
  bool meets_declarations(const Sizes& sizes) const;
  std::shared_ptr<const Variant> lower(const Sizes& sizes) const;

  const cases::Case& spec_;
  const Sizes own_sizes_;
  std::shared_ptr<const Variant> own_;
  std::unique_ptr<frontend::Kernel> kernel_;  // null if its sizes cannot change
  std::vector<frontend::RangedParameter> parameters_;
  std::map<Sizes, std::shared_ptr<const Variant>> variants_;
  std::map<Sizes, bool> allowed_;
  std::map<std::string, int64_t> cheap_values_;
  std::string first_refusal_;
  int64_t work_ = 0;
};

// "N = 128, T = 3"
std::string describe_parameters(const Sizes& sizes);

}  // namespace flowverify::verify
