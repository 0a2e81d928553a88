#include "frontend/fv/lower/sync_arguments.h"

#include <array>

#include "frontend/fv/lower/scalars.h"

namespace flowverify::fv {
namespace {

constexpr auto kOrderWords = std::to_array<std::string_view>({"relaxed", "acquire", "release", "acq_rel"});
constexpr auto kScopeWords = std::to_array<std::string_view>({"device", "system"});

}  // namespace

Box box_of_kind(Call& call, const Node& node, ir::Buffer::Kind kind) {
  Box box = call.lowering.box(node);
  if (call.emitter.buffer_of(box).kind != kind) {
    fail(node.at, "{} needs a {} here, but this is {}", call.node.text,
         kind == ir::Buffer::Kind::kWindow ? "window" : "counter", describe(call.emitter, box));
  }
  return box;
}

std::optional<ir::Region> single_counter(Emitter& emitter, const Box& counters) {
  if (counters.shape.empty()) return counters.region;
  if (!std::ranges::all_of(counters.shape, [&](ir::ExprId size) { return emitter.known(size) == 1; }))
    return std::nullopt;
  const Index first{.begin = emitter.constant(0)};
  return subscript(emitter, counters, std::vector<Index>(counters.shape.size(), first)).region;
}

LastWords::LastWords(Call& call, std::initializer_list<std::string_view> own) : call_(call) {
  std::vector<std::string_view> words(own);
  words.insert(words.end(), kOrderWords.begin(), kOrderWords.end());
  words.insert(words.end(), kScopeWords.begin(), kScopeWords.end());
  size_t left = 0;
  do {
    left = call.positional().size();
    for (const std::string_view word : words) {
      if (!call.flag(word)) continue;
      if (has(word)) refuse("'{}' is given twice", word);
      given_.push_back(word);
    }
  } while (call.positional().size() < left);
}

std::optional<std::string_view> LastWords::one_of(std::span<const std::string_view> words) const {
  std::optional<std::string_view> found;
  for (const std::string_view word : words) {
    if (!has(word)) continue;
    call_.lowering.require_sequential(fmt::format("'{}'", word));
    if (found) {
      refuse("{} cannot be both '{}' and '{}'{}", call_.node.text, *found, word,
             found == "acquire" && word == "release" ? "; write 'acq_rel', or neither" : "");
    }
    found = word;
  }
  return found;
}

ir::Ordering LastWords::ordering(bool reads, bool writes) const {
  const std::optional<std::string_view> order = one_of(kOrderWords);
  if (order == "acquire" && !reads)
    refuse("this {} only writes, so it cannot acquire; it can be 'release' or 'relaxed'", call_.node.text);
  if (order == "release" && !writes)
    refuse("this {} only reads, so it cannot release; it can be 'acquire' or 'relaxed'", call_.node.text);
  // A load that acquires, or a store that releases, is as strong as it can be, and so equals the default.
  return {.acquires = order != "relaxed" && !(order == "release" && reads),
          .releases = order != "relaxed" && !(order == "acquire" && writes),
          .system = one_of(kScopeWords) != "device"};
}

ir::ExprId queue_argument(Call& call) {
  const Node* queue = call.keyword("on");
  if (!queue) return ir::kNone;
  call.lowering.require_sequential("a queue");
  return call.lowering.integer(*queue);
}

}  // namespace flowverify::fv
