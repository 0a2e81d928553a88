#include "frontend/pypto/lower/shared_windows.h"

#include <algorithm>

namespace flowverify::pypto {
namespace {

std::string pattern_of_steps(const std::vector<Step>& steps, const Terms& terms, const Bodies& bodies) {
  std::string pattern;
  for (const Step& step : steps) {
    if (const auto* loop = std::get_if<Step::Loop>(&step.action)) {
      const std::string inner = pattern_of_steps(loop->body, terms, bodies);
      pattern += inner.empty() || runs_once(terms, *loop) ? inner : fmt::format("({})", inner);
    } else if (const auto* branch = std::get_if<Step::Branch>(&step.action)) {
      const std::string then = pattern_of_steps(branch->then, terms, bodies);
      const std::string otherwise = pattern_of_steps(branch->otherwise, terms, bodies);
      if (!then.empty() || !otherwise.empty()) pattern += fmt::format("[{}|{}]", then, otherwise);
    } else {
      const Function& body = bodies.at(std::get<Step::Call>(step.action).body).back();
      pattern.append(std::ranges::count(body.operations, "BIND_TENSOR", &Operation::opcode), 'w');
    }
  }
  return pattern;
}

// Ranks may take different sides of a branch, and a loop in one variant may be unrolled in another.
bool positions_tell_pairs(const std::vector<std::string>& patterns) {
  return std::ranges::all_of(patterns, [&](const std::string& pattern) {
    const bool repeats = pattern.find('(') != std::string::npos;
    return pattern.find('[') == std::string::npos &&
           (!repeats || std::ranges::count(patterns, pattern) == std::ssize(patterns));
  });
}

}  // namespace

std::string binding_pattern_of(const Manifest& manifest, const Bodies& first_stage) {
  return pattern_of_steps(manifest.control, manifest.terms, first_stage);
}

SharedWindows::SharedWindows(StageWriter& writer, const Recording& recording,
                             const std::vector<std::string>& patterns)
    : writer_(writer), recording_(recording), by_position_(positions_tell_pairs(patterns)) {}

void SharedWindows::begin_variant(size_t variant) {
  variant_ = variant;
  binds_.clear();
}

ir::BufferId SharedWindows::buffer_for(const Storage& window, const Extents& shape, int64_t bytes) {
  const Ring ring{window.window.value().group, window.window.value().counters > 0};
  // A body gets its number once it has been lowered.
  if (!bodies_.emplace(static_cast<int32_t>(writer_.program.bodies.size()), ring).second)
    writer_.unsupported(
        "one body of a variant binds several windows of one kind, in an order that is not recorded");

  Shared wanted{ring, by_position_ ? binds_[ring]++ : 0, bytes, window.type, shape};
  const auto takes_its_place = [&](const Shared& other) {
    return other.ring == ring && other.position == wanted.position && other.bytes == bytes;
  };
  const auto same = std::ranges::find_if(windows_, [&](const Shared& other) {
    return takes_its_place(other) && other.type == window.type && other.shape == shape;
  });
  if (same != windows_.end()) {
    std::string& name = writer_.program.buffers[same->buffer].name;
    const bool is_another = !same->variants.insert(variant_).second && same->variants.size() == 1;
    if (is_another && name != window.name) name += "/" + window.name;
    return same->buffer;
  }

  for (const Shared& other : windows_) {
    if (!takes_its_place(other) || !meets_variant_at_hand(other)) continue;
    writer_.unsupported(
        fmt::format("the window {} is {} in one variant, and may meet one that is {} in another", window.name,
                    layout_of(wanted), layout_of(other)));
  }
  ir::Buffer buffer = window.describe();
  buffer.ring_bytes = std::max<int64_t>(bytes, 1);
  wanted.buffer = writer_.buffer(std::move(buffer));
  wanted.variants = {variant_};
  return windows_.emplace_back(std::move(wanted)).buffer;
}

// Whether a rank of another variant that has the window is in one part with a rank of the variant at hand.
bool SharedWindows::meets_variant_at_hand(const Shared& other) const {
  return std::ranges::any_of(
      writer_.program.groups[other.ring.first].parts, [&](const std::vector<int32_t>& part) {
        const auto is_here = [&](size_t variant) {
          return std::ranges::find_first_of(part, recording_.variants[variant].ranks) != part.end();
        };
        return is_here(variant_) && std::ranges::any_of(other.variants, [&](size_t variant) {
                 return variant != variant_ && is_here(variant);
               });
      });
}

std::string SharedWindows::layout_of(const Shared& window) const {
  Dims shape;
  for (const ExprId size : window.shape) shape.push_back(writer_.algebra().value_of(size).value_or(-1));
  return fmt::format("{}{}", window.ring.second ? "counters" : name_of(window.type), to_string(shape));
}

}  // namespace flowverify::pypto
