#include "results/scratch_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

namespace flowverify::results {
namespace {

bool transfer_all(auto call, int descriptor, uint64_t offset, auto bytes) {
  while (!bytes.empty()) {
    const ssize_t done = call(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return false;
    offset += done;
    bytes = bytes.subspan(done);
  }
  return true;
}

}  // namespace

ScratchFile::ScratchFile() {
  std::error_code failure;
  std::string path = std::filesystem::temp_directory_path(failure) / "flowverify-XXXXXX";
  if (!failure) descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) return;
  unlink(path.c_str());
  // A process of many ranks has many of these. They leave half of its descriptors for the other files.
  if (descriptor_ >= sysconf(_SC_OPEN_MAX) / 2) close(std::exchange(descriptor_, -1));
}

ScratchFile::~ScratchFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool ScratchFile::write(uint64_t offset, std::span<const std::byte> from) const {
  return transfer_all(pwrite, descriptor_, offset, from);
}

bool ScratchFile::read(uint64_t offset, std::span<std::byte> to) const {
  return transfer_all(pread, descriptor_, offset, to);
}

Tensor ScratchFile::park(const Tensor& tensor) {
  const View& view = tensor.view;
  const size_t bytes = view.count() * size_of(view.type);
  const ScratchFile file;
  if (!file.write(0, {view.data, bytes})) return tensor;
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.descriptor_, 0);
  if (data == MAP_FAILED) return tensor;
  return {dense_view(static_cast<std::byte*>(data), view.type, view.shape),
          {data, [bytes](void* mapped) { munmap(mapped, bytes); }}};
}

}  // namespace flowverify::results
