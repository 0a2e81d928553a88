#pragma once

#include <filesystem>

namespace flowverify::report {

// Whether a file is a JSON, JUnit, HTML or timeline report that some release of this program wrote.
bool is_report(const std::filesystem::path& path);

}  // namespace flowverify::report
