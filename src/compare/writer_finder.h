#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "compare/mismatch.h"
#include "compare/steps.h"
#include "interp/run.h"

namespace flowverify::compare {

// Finds the statements that wrote the wrong elements of a kernel's arguments, by watching the program run a
// second time. It follows addresses, so it sees through aliases and reshapes.
class WriterFinder final : public interp::Observer {
 public:
  // `launches` holds the tensors that the second run will be given, and must outlive the finder.
  WriterFinder(std::span<const interp::Arguments> launches, const std::vector<Mismatch>& mismatches);

  bool wants(ir::StatementId) const override { return !watched_.empty(); }
  void saw(const interp::Step& step, const trace::Trace& so_far) override;

  // After the run, gives the mismatch of an argument its sites: the statement that wrote the worst element,
  // and then each other line that wrote a wrong one.
  void name_writers(const ir::Program& program, const trace::Trace& trace, Mismatch& mismatch) const;

 private:
  static constexpr int32_t kNobody = -1;
  struct Watched {
    size_t element_size = 0;
    std::vector<int32_t> last;  // for each element, a position in `writers_`
  };

  // Both give null if there is no such writer.
  const StatementRun* writer_of(const View& argument, int64_t element) const;
  const StatementRun* writer_nearest(const View& argument, int64_t element) const;

  std::span<const interp::Arguments> launches_;
  std::map<const std::byte*, Watched> watched_;  // by the address at which an argument starts
  std::vector<StatementRun> writers_;
};

}  // namespace flowverify::compare
