#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "fabric/fabric.h"

namespace flowverify::fabric {

// A parcel on its way.
struct Letter {
  int32_t from = 0;
  int32_t to = 0;
  Bytes bytes;
};
using Letters = std::vector<Letter>;

// How the processes of a job reach each other. The calls are those of Fabric, made once for each process, by
// one thread at a time.
class Link {
 public:
  virtual ~Link() = default;

  // The letters are for ranks of other processes. With `sleeps` there are none, and no flags.
  virtual Agreement exchange(Letters& letters, uint32_t flags, bool sleeps) = 0;
  virtual void broadcast(Bytes& bytes, int root_process) = 0;
  // Among the processes that hold one of ranks 0 to count - 1, if they are several. The others get null.
  virtual std::unique_ptr<Link> first(int count) = 0;
  // It is no destructor, since a process that unwinds alone must not wait for the others.
  virtual void close() = 0;
};

}  // namespace flowverify::fabric
