#include <stdexcept>

#include "fabric/contract.h"

namespace flowverify::fabric {
namespace {

TEST(InProcess, ParcelsArrive) { run_in_process(3, check_parcels_arrive); }
TEST(InProcess, Collectives) { run_in_process(3, check_collectives); }
TEST(InProcess, Sleep) { run_in_process(7, check_sleep); }
TEST(InProcess, Subsets) { run_in_process(4, check_subsets); }

TEST(InProcess, OneRanksExceptionEndsThemAll) {
  const auto body = [](Fabric& fabric) {
    if (fabric.rank() == 2) throw std::domain_error("rank 2");
    any(fabric, 0);
  };
  EXPECT_THROW(run_in_process(4, body), std::domain_error);
}

}  // namespace
}  // namespace flowverify::fabric
