#pragma once

// Where reports go. These throw InputError, naming the path and the cause.

#include <filesystem>
#include <string_view>

namespace flowverify::report {

[[noreturn]] void refuse_path(const std::filesystem::path& path, int error_number);
[[noreturn]] void refuse_foreign(const std::filesystem::path& path);

// A report may go to a new or an empty file, over an earlier report, or into a stream: a pipe, a device such
// as /dev/null, or whatever standard output or standard error is. Symbolic links are followed and kept.
bool is_stream(const std::filesystem::path& path);
void check_report_file(const std::filesystem::path& path);
void remove_report_file(const std::filesystem::path& path);  // only if it holds an earlier report
void write_report_file(const std::filesystem::path& path, std::string_view contents);

// These are for the inside of a folder of reports, and never replace anything.
void check_writable_folder(const std::filesystem::path& path);  // which need not exist yet
void make_folder(const std::filesystem::path& path);            // refuses a symbolic link
void write_new_file(const std::filesystem::path& path, std::string_view contents);
void link_new_file(const std::filesystem::path& target, const std::filesystem::path& link);

}  // namespace flowverify::report
