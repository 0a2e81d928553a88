#pragma once

#include <memory>
#include <string>

#include "fabric/fabric.h"
#include "results/case_data.h"
#include "results/model.h"
#include "results/reader.h"

namespace flowverify::results {

// Writes the results file, under another name until `finish`. Every call is collective over the whole job.
// When one fails, it removes that file and throws the same InputError on all ranks.
class Writer {
 public:
  Writer(const std::string& path, fabric::Fabric& job);
  ~Writer();  // not collective; removes an unfinished file

  // Once for each of Results::cases, in order. A rank that had no part in the case passes empty data.
  // Only rank 0's `name` is read.
  void add_case(const std::string& name, const CaseData& data);

  void finish(const Results& results);  // only rank 0's are read
  void abandon();  // collective; in place of `finish`, it closes the file so that it can be removed

  // On rank 0 after `finish`, and else null. It reads this job's results even if another job has since
  // replaced the file.
  const Reader* stored() const;

  // For a signal handler to unlink.
  const std::string& unfinished_path() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// What a Writer checks first, for one process to ask before it starts a job. Results may go to a new or an
// empty file, or over earlier results. Anything else, or a path that cannot be written, is an InputError.
void check_replaceable(const std::string& path);

// Call before MPI_Init. Picks the MPI-IO component, unless the user has picked one.
void prefer_romio();

std::string hdf5_version();

}  // namespace flowverify::results
