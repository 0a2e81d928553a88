#pragma once

// The verifier as a library. Link with the CMake target flowverify::flowverify.

#include <mpi.h>

#include <cstdint>
#include <string>
#include <vector>

namespace flowverify::api {

struct Request {
  std::vector<std::string> cases;   // .fv files, .toml files and recordings' folders
  std::vector<std::string> stages;  // as --stages takes them; none for all
  bool protocol_only = false;
  std::string results_file;  // the HDF5 file to write, if any
  int64_t schedules = 0;     // as --schedules; 0 leaves it to each case
  bool sample = false;       // as --sample
};

enum class Verdict : uint8_t { kPass, kUnchecked, kFail };

struct Site {
  int rank = 0;
  std::string file;
  int line = 0;
};

struct Finding {
  std::string stage;
  std::string kind;  // such as "race"
  std::string message;
  std::vector<Site> sites;
};

struct Case {
  std::string name;
  Verdict verdict = Verdict::kPass;
  std::string first_bad_stage;  // empty if no stage fails
  std::string input_error;      // why the case could not be run, which leaves it unchecked
  std::vector<Finding> findings;
  int64_t schedules = 0;  // the most that were run of any one stage
  bool sampled = false;   // some stage was accepted although not all of its schedules were run
};

struct Report {
  Verdict verdict = Verdict::kPass;
  std::vector<Case> cases;
};

// Collective over `ranks`, which must all give the same request and all get the same report. MPI must be
// initialised for at least MPI_THREAD_FUNNELED. A bad request or an unwritable results file is a
// std::runtime_error on every rank.
Report verify(MPI_Comm ranks, const Request& request);

// The same in this process alone, with a thread for each rank. It needs no MPI_Init.
Report verify_in_process(int ranks, const Request& request);

}  // namespace flowverify::api
