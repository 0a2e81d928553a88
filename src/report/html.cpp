#include <fmt/core.h>

#include "report/assets.h"
#include "report/escape.h"
#include "report/page_data.h"
#include "report/schedules.h"
#include "report/terminal.h"
#include "report/writers.h"

namespace flowverify::report {
namespace {

constexpr size_t kMostDataBytes = 4'000'000;
constexpr size_t kMostPlainBytes = 100'000;

// Jenkins, for one, serves pages with their scripts turned off. The script removes the plain text.
constexpr std::string_view kPage = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>flowverify-dist: {verdict}</title>
<style>
{style}</style>
</head>
<body>
<pre id="plain">{plain}</pre>
<script id="data" type="application/json">{data}</script>
<script>
"use strict";
{script}</script>
</body>
</html>
)";

}  // namespace

std::string html_report(const results::Results& results, const CostModel& model) {
  std::string plain = summary_text(results, Colour::kOff) + '\n';
  for (const results::Case& each : results.cases) {
    plain += case_text(each, Colour::kOff);
    if (!each.input_error.empty()) plain += input_error_text(each, Colour::kOff);
  }
  return fmt::format(
      fmt::runtime(kPage),
      fmt::arg("verdict", std::string(name_of(results.verdict)) +
                              (results.verdict == results::Verdict::kPass ? sampled_passes(results) : "")),
      fmt::arg("style", assets::kPageStyle),
      fmt::arg("plain", markup_text(shortened(plain, kMostPlainBytes))),
      fmt::arg("data", page_data(results, model, kMostDataBytes)), fmt::arg("script", assets::kPageScript));
}

}  // namespace flowverify::report
