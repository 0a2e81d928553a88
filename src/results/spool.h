#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/bytes.h"
#include "results/scratch_file.h"

namespace flowverify::results {

// Bytes that are only ever added to. Once they are many they move to a temporary file. They stay in memory
// if none can be written.
class Spool {
 public:
  static constexpr uint64_t kBytesInMemory = 4 << 20;

  uint64_t append(std::span<const std::byte> bytes);          // gives where they start
  void read(uint64_t offset, std::span<std::byte> to) const;  // throws std::runtime_error with the cause
  bool holds(uint64_t offset, std::span<const std::byte> bytes) const;

  uint64_t size() const { return in_file_ + tail_.size(); }
  uint64_t bytes_in_memory() const { return tail_.size(); }

 private:
  bool write_out(std::span<const std::byte> bytes);

  std::unique_ptr<ScratchFile> file_;
  bool has_failed_ = false;  // to write the file
  uint64_t in_file_ = 0;
  Bytes tail_;  // what follows the bytes in the file
};

}  // namespace flowverify::results
