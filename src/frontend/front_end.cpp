#include "frontend/front_end.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "frontend/fv/front_end.h"
#include "frontend/pypto/front_end.h"
#include "frontend/triton/front_end.h"

namespace flowverify::frontend {
namespace {

// A new front end adds its row here. Messages list them in this order.
constexpr std::array kFrontEnds{&fv::kFrontEnd, &pypto::kFrontEnd, &triton::kFrontEnd};

const FrontEnd* row_with(std::string_view FrontEnd::*column, std::string_view value) {
  const auto found =
      std::ranges::find_if(kFrontEnds, [&](const FrontEnd* row) { return row->*column == value; });
  return value.empty() || found == kFrontEnds.end() ? nullptr : *found;
}

}  // namespace

std::span<const FrontEnd* const> front_ends() { return kFrontEnds; }

const FrontEnd* front_end_for_extension(std::string_view extension) {
  return row_with(&FrontEnd::extension, extension);
}

const FrontEnd* front_end_for_manifest(std::string_view file_name) {
  return row_with(&FrontEnd::manifest, file_name);
}

bool is_only_a_part(const std::string& path) {
  const FrontEnd* front_end = front_end_for_extension(std::filesystem::path(path).extension().native());
  return front_end != nullptr && front_end->is_only_a_part != nullptr && front_end->is_only_a_part(path);
}

}  // namespace flowverify::frontend
