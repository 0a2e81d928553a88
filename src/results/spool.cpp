#include "results/spool.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace flowverify::results {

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
  if (!file_) file_ = std::make_unique<ScratchFile>();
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
