#include "cli/log.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <iterator>
#include <memory>

namespace flowverify::cli {
namespace {

thread_local int rank_of_thread = 0;

class RankFlag final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& /*message*/, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    fmt::format_to(std::back_inserter(line), "{}", rank_of_thread);
  }
  std::unique_ptr<custom_flag_formatter> clone() const override { return std::make_unique<RankFlag>(); }
};

}  // namespace

void start_log(int verbosity) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("flowverify"));
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<RankFlag>('*').set_pattern("[%T.%e] [rank %*] [%l] %v");
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(verbosity == 0   ? spdlog::level::warn
                    : verbosity == 1 ? spdlog::level::debug
                                     : spdlog::level::trace);
}

void log_as_rank(int rank) { rank_of_thread = rank; }

}  // namespace flowverify::cli
