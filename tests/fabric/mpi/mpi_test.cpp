#include "fabric/mpi.h"

#include "fabric/contract.h"

namespace flowverify::fabric {
namespace {

// With several ranks in a process, the last process has one fewer.
void run_with(int per_process, const RankBody& body) {
  int processes = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &processes);
  run_over_mpi(MPI_COMM_WORLD, {processes * per_process - (per_process > 1 ? 1 : 0), per_process}, body);
}

class OverMpi : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(RanksPerProcess, OverMpi, testing::Values(1, 2));

TEST_P(OverMpi, ParcelsArrive) { run_with(GetParam(), check_parcels_arrive); }
TEST_P(OverMpi, Sleep) { run_with(GetParam(), check_sleep); }
TEST_P(OverMpi, Collectives) { run_with(GetParam(), check_collectives); }
TEST_P(OverMpi, Subsets) { run_with(GetParam(), check_subsets); }

TEST(ManyRanks, SmallParcelsArrive) { run_with(40, check_many_small_parcels); }

}  // namespace
}  // namespace flowverify::fabric

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
