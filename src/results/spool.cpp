#include "results/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <utility>

namespace flowverify::results {

class Spool::File {
 public:
  File() {
    std::error_code failure;
    std::string path = std::filesystem::temp_directory_path(failure) / "flowverify-XXXXXX";
    if (!failure) descriptor_ = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor_ < 0) return;
    unlink(path.c_str());
    // A process of many ranks has many spools. They leave half of its descriptors for the other files.
    if (descriptor_ >= sysconf(_SC_OPEN_MAX) / 2) close(std::exchange(descriptor_, -1));
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  bool write(uint64_t offset, std::span<const std::byte> from) const {
    return transfer(pwrite, offset, from);
  }
  bool read(uint64_t offset, std::span<std::byte> to) const { return transfer(pread, offset, to); }

 private:
  bool transfer(auto call, uint64_t offset, auto bytes) const {
    while (!bytes.empty()) {
      const ssize_t done = call(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (done < 0 && errno == EINTR) continue;
      if (done <= 0) return false;
      offset += done;
      bytes = bytes.subspan(done);
    }
    return true;
  }

  int descriptor_ = -1;
};

Spool::Spool() = default;
Spool::Spool(Spool&& other) noexcept = default;
Spool& Spool::operator=(Spool&& other) noexcept = default;
Spool::~Spool() = default;

uint64_t Spool::append(std::span<const std::byte> bytes) {
  const uint64_t offset = size();
  if (tail_.size() + bytes.size() > kBytesInMemory && write_out(tail_)) {
    tail_.clear();
    if (write_out(bytes)) return offset;
  }
  tail_.insert(tail_.end(), bytes.begin(), bytes.end());
  return offset;
}

bool Spool::write_out(std::span<const std::byte> bytes) {
  if (!file_) file_ = std::make_unique<File>();
  has_failed_ = has_failed_ || !file_->write(in_file_, bytes);
  if (!has_failed_) in_file_ += bytes.size();
  return !has_failed_;
}

void Spool::read(uint64_t offset, std::span<std::byte> to) const {
  const uint64_t from_file = std::min<uint64_t>(to.size(), in_file_ - std::min(offset, in_file_));
  if (from_file > 0 && !file_->read(offset, to.first(from_file)))
    throw std::system_error(errno, std::generic_category(), "cannot read a temporary file");
  const std::span<std::byte> rest = to.subspan(from_file);
  if (!rest.empty()) std::memcpy(rest.data(), &tail_[offset + from_file - in_file_], rest.size());
}

bool Spool::holds(uint64_t offset, std::span<const std::byte> bytes) const {
  if (offset + bytes.size() > size()) return false;
  Bytes part;
  for (; !bytes.empty(); offset += part.size(), bytes = bytes.subspan(part.size())) {
    part.resize(std::min<uint64_t>(bytes.size(), kBytesInMemory));
    read(offset, part);
    if (std::memcmp(part.data(), bytes.data(), part.size()) != 0) return false;
  }
  return true;
}

}  // namespace flowverify::results
