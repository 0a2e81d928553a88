#include "report/output.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/error.h"
#include "base/paths.h"
#include "report/recognise.h"
#include "results/pending_file.h"

namespace flowverify::report {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

void check_can_add_to(const fs::path& folder, const fs::path& wanted) {
  if (access((folder / ".").c_str(), W_OK) != 0) refuse_path(wanted, errno);
}

// Opening the path again would give a second position in a file, and the two would overwrite each other.
std::FILE* standard_stream_at(const fs::path& path) {
  return is_open_as(path, STDOUT_FILENO) ? stdout : is_open_as(path, STDERR_FILENO) ? stderr : nullptr;
}

// These two give 0, or the number of the error.
int write_and_flush(std::FILE* file, std::string_view contents) {
  const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  return written && std::fflush(file) == 0 ? 0 : errno;
}

int write_whole_file(const fs::path& path, const char* mode, std::string_view contents) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return errno;
  const int failure = write_and_flush(file, contents);
  return std::fclose(file) != 0 && failure == 0 ? errno : failure;
}

// Another job, or a reader, then sees a whole report or none.
void write_and_rename(const fs::path& path, std::string_view contents) {
  try {
    results::PendingFile pending(path);
    if (const int failure = write_whole_file(pending.temporary_path(), "wbx", contents))
      throw std::system_error(failure, std::generic_category());
    pending.commit();
  } catch (const std::runtime_error& error) {
    refuse("{}: cannot write the report: {}", path.string(), error.what());
  }
}

}  // namespace

void refuse_path(const fs::path& path, int error_number) {
  refuse("{}: cannot write the report: {}", path.string(), std::strerror(error_number));
}

void refuse_foreign(const fs::path& path) {
  refuse(
      "{}: cannot write the report: what is there is not a report of flowverify-dist, so it is left alone; "
      "move it, or choose another path",
      path.string());
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_fifo(path, ignored) || fs::is_character_file(path, ignored) ||
         standard_stream_at(path) != nullptr;
}

void check_report_file(const fs::path& path) {
  if (standard_stream_at(path) != nullptr) return;
  if (!is_there(path)) {
    if (errno != ENOENT) refuse_path(path, errno);
    if (!path.has_filename()) refuse_path(path, EISDIR);
    return check_can_add_to(destination_of(path).parent_path(), path);
  }
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) refuse_path(path, EISDIR);
  if (!is_stream(path) && fs::file_size(path, ignored) != 0 && !is_report(path) && is_there(path))
    refuse_foreign(path);
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse_path(path, errno);
}

void remove_report_file(const fs::path& path) {
  if (is_stream(path) || !is_report(path) || access(path.c_str(), W_OK) != 0) return;
  // A file that is mounted into a container, or lies in a read-only folder, can only be emptied.
  if (unlink(destination_of(path).c_str()) != 0 && truncate(path.c_str(), 0) != 0 && errno != ENOENT)
    refuse_path(path, errno);
}

void write_report_file(const fs::path& path, std::string_view contents) {
  // A run can be long, so what was checked before it may have changed.
  check_report_file(path);
  remove_report_file(path);
  std::error_code ignored;
  const bool is_placeholder = fs::file_size(path, ignored) == 0 && fs::hard_link_count(path, ignored) <= 1;
  if (!is_stream(path) && !is_placeholder) return write_and_rename(path, contents);

  // Whoever made an empty file for the report may hold it open, so it is filled and not replaced.
  std::FILE* standard = standard_stream_at(path);
  const int failure =
      standard != nullptr ? write_and_flush(standard, contents) : write_whole_file(path, "wb", contents);
  if (failure != 0) refuse_path(path, failure);
}

void check_writable_folder(const fs::path& path) {
  fs::path nearest = destination_of(path);
  while (!is_there(nearest) && nearest.has_relative_path()) nearest = nearest.parent_path();
  check_can_add_to(nearest, path);
}

void make_folder(const fs::path& path) {
  std::error_code failure;
  if (fs::is_symlink(path, failure)) refuse_foreign(path);
  fs::create_directories(path, failure);
  if (failure) refuse_path(path, failure.value());
}

void write_new_file(const fs::path& path, std::string_view contents) {
  const int failure = write_whole_file(path, "wbx", contents);
  if (failure == 0) return;
  if (failure == EEXIST) refuse_foreign(path);
  unlink(path.c_str());  // a later run might not recognise half a file
  refuse_path(path, failure);
}

void link_new_file(const fs::path& target, const fs::path& link) {
  make_folder(link.parent_path());
  if (::link(target.c_str(), link.c_str()) != 0) refuse_path(link, errno);
}

}  // namespace flowverify::report
