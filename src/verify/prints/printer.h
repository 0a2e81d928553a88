#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "frontend/printing.h"
#include "interp/run.h"

namespace flowverify::verify {

// What one rank has printed and saved.
struct Printed {
  struct Text {
    int64_t launch = 0;
    std::string text;
    FLOWVERIFY_FIELDS(launch, text)
  };
  std::vector<Text> texts;  // in program order
  int64_t left_out = 0;     // prints for which there was no room
  int64_t saves = 0;        // that the kernel asked for
  int64_t saved = 0;
  std::string why_not_saved;  // set if it had a folder, and yet gave up
  FLOWVERIFY_FIELDS(texts, left_out, saves, saved, why_not_saved)
};

// Watches the probes of one rank. It gathers the text of each print, and saves each tensor as it comes.
class Printer final : public interp::Observer {
 public:
  // `room` is in bytes of text. If `folder` is empty, saves are only counted.
  Printer(const frontend::Printing& printing, int64_t room, std::filesystem::path folder);

  bool wants(ir::StatementId statement) const override { return probes_.contains(statement); }
  void saw(const interp::Step& step, const trace::Trace& so_far) override;

  Printed finish() &&;

 private:
  // One run of a print whose condition held. A value that has not come is missing or empty.
  struct Run {
    const frontend::Print* print = nullptr;
    int64_t launch = 0;
    std::vector<std::string> scalars;
    std::vector<Dims> shapes;
    std::vector<std::string> tensors;
  };
  using Runs = std::map<int64_t, Run>;  // by a number that grows in program order

  void begin(int64_t number, const frontend::Print& print, int64_t launch);
  void take_tensor(Runs::iterator run, int32_t tensor, const View& view, const View* unwritten);
  void save(const Run& run, int64_t number, const View& view);

  const frontend::Printing& printing_;
  int64_t room_;
  std::filesystem::path folder_;
  int64_t start_;  // in microseconds since 1970
  std::unordered_map<ir::StatementId, frontend::Probe> probes_;
  std::vector<int64_t> places_;  // of each print, when all are sorted by their order
  Runs runs_;
  int64_t bytes_saved_ = 0;
  Printed printed_;
};

}  // namespace flowverify::verify
