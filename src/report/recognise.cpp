#include "report/recognise.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "base/paths.h"

namespace flowverify::report {
namespace {

// How each kind of report starts, as a shell pattern. A format that changes its start adds a row and keeps
// the old one, since users still have the files.
constexpr std::array kReportStarts{
    "{\n  \"verdict\": \"*\",\n  \"seconds\": *,\n  \"settings\": {\n    \"flowverify-dist\": *",
    // Results from the C++ API have no settings.
    "{\n  \"verdict\": \"*\",\n  \"seconds\": *,\n  \"settings\": {},\n  \"cases\": *",
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"flowverify-dist\" tests=*",
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n*'unsafe-inline'\">\n<title>flowverify-dist: *",
    R"({"displayTimeUnit":"ns","otherData":{"note":"estimates from a cost model *)",
    "TN:flowverify_dist\n*",
};

}  // namespace

bool is_report(const std::filesystem::path& path) {
  const std::string start = start_of_file(path, 512);
  return std::ranges::any_of(kReportStarts,
                             [&](const char* pattern) { return fnmatch(pattern, start.c_str(), 0) == 0; });
}

}  // namespace flowverify::report
