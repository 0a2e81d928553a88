#include "fabric/fabric.h"

#include <utility>

#include "fabric/hub.h"
#include "fabric/threads.h"

namespace flowverify::fabric {

Parcels gather(Fabric& fabric, Bytes mine, int root) {
  Parcels parcels;
  parcels[root] = std::move(mine);
  fabric.exchange(parcels, 0);
  return parcels;
}

uint32_t any(Fabric& fabric, uint32_t flags) {
  Parcels none;
  return fabric.exchange(none, flags);
}

void share_in_process(Fabric& fabric, Bytes& bytes) {
  const Layout layout = fabric.layout();
  if (layout.per_process == 1) return;
  const int process = layout.process_of(fabric.rank());
  const int first = layout.first_rank_of(process);
  Parcels parcels;
  for (int i = 0; fabric.rank() == first && i < layout.ranks_in(process); ++i) parcels[first + i] = bytes;
  fabric.exchange(parcels, 0);
  bytes = std::move(parcels.at(first));
}

void run_in_process(int ranks, const RankBody& body) {
  run_ranks({ranks, ranks}, 0, nullptr, cores_for_one_of(1), body);
}

}  // namespace flowverify::fabric
