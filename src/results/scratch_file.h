#pragma once

#include <cstdint>
#include <span>

#include "tensor/view.h"

namespace flowverify::results {

// A temporary file. It has no name, and so cannot be left behind. If it cannot be made, every write fails.
class ScratchFile {
 public:
  ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  bool write(uint64_t offset, std::span<const std::byte> from) const;
  bool read(uint64_t offset, std::span<std::byte> to) const;

  // The same elements in the pages of such a file, which the system can drop while nothing reads them. It
  // gives the tensor itself if no file can be written.
  static Tensor park(const Tensor& tensor);

 private:
  int descriptor_ = -1;
};

}  // namespace flowverify::results
