#include "results/pending_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <stdexcept>
#include <system_error>

#include "base/paths.h"

namespace flowverify::results {
namespace {

[[noreturn]] void throw_system_error(int code) { throw std::system_error(code, std::generic_category()); }

int open_for_writing(const std::string& path, int flags) {
  const int descriptor = open(path.c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC | flags, 0666);
  if (descriptor < 0) throw_system_error(errno);
  return descriptor;
}

// Gives 0, or the number of the error.
int sync_and_close(int descriptor) {
  const int code = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  return code;
}

void sync_folder(const std::string& path) {
  // A folder may be writable but not readable, and some file systems cannot sync one at all.
  const int descriptor = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int code = descriptor < 0 ? errno : sync_and_close(descriptor);
  if (code != 0 && code != EACCES && code != EINVAL) throw_system_error(code);
}

}  // namespace

void sync_file(const std::string& path) {
  if (const int code = sync_and_close(open_for_writing(path, 0))) throw_system_error(code);
}

PendingFile::PendingFile(const std::string& path) {
  namespace fs = std::filesystem;
  if (path.empty()) throw_system_error(ENOENT);
  std::error_code failure;
  const fs::file_status status = fs::status(path, failure);
  if (!fs::status_known(status)) throw_system_error(failure.value());
  if (fs::is_directory(status) || path.ends_with('/')) throw_system_error(EISDIR);
  if (fs::exists(status) && !fs::is_regular_file(status)) throw std::runtime_error("Not a regular file");
  if (fs::exists(status) && access(path.c_str(), W_OK) != 0) throw_system_error(errno);

  const fs::path target = destination_of(path);
  path_ = target;
  temporary_ = target.parent_path() / fmt::format("flowverify-{:08x}.partial", std::random_device()());
  close(open_for_writing(temporary_, O_CREAT | O_EXCL));
  unlink(temporary_.c_str());
}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void PendingFile::reserve(uint64_t more_bytes) {
  const int descriptor = open_for_writing(temporary_, O_CREAT);
  const int code = posix_fallocate(descriptor, static_cast<off_t>(reserved_), static_cast<off_t>(more_bytes));
  close(descriptor);
  if (code != 0) throw_system_error(code);
  reserved_ += more_bytes;
}

void PendingFile::commit() {
  sync_file(temporary_);
  // A file from mktemp is private, and stays so.
  if (struct stat replaced{}; stat(path_.c_str(), &replaced) == 0)
    chmod(temporary_.c_str(), replaced.st_mode & ACCESSPERMS);
  if (rename(temporary_.c_str(), path_.c_str()) != 0) throw_system_error(errno);
  temporary_.clear();
  sync_folder(std::filesystem::path(path_).parent_path());
}

}  // namespace flowverify::results
