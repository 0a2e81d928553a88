#pragma once

#include <cstdint>
#include <string>

namespace flowverify::results {

// A file that is written under another name, so that its path never holds half of one. It is removed unless
// it is committed. Symbolic links at the path are followed and kept. Its functions throw std::runtime_error
// with the cause alone.
class PendingFile {
 public:
  explicit PendingFile(const std::string& path);  // checks that it could be written, and creates nothing yet
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  const std::string& temporary_path() const { return temporary_; }

  void reserve(uint64_t more_bytes);  // on the disk, after those reserved before; creates the file
  void was_truncated() { reserved_ = 0; }
  void commit();  // the file is on the disk before it gets its name, and so is the name afterwards

 private:
  std::string path_;
  std::string temporary_;
  uint64_t reserved_ = 0;
};

// Waits until what this host has written to a file is on the disk. Throws std::runtime_error with the cause.
void sync_file(const std::string& path);

}  // namespace flowverify::results
