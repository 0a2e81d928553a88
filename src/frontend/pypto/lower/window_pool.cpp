#include "frontend/pypto/lower/window_pool.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "frontend/pypto/lower/shared_windows.h"

namespace flowverify::pypto {
namespace {

int32_t group_of_all_ranks(ir::Program& program) {
  const auto found =
      std::ranges::find_if(program.groups, [](const ir::Group& group) { return group.parts.size() == 1; });
  if (found != program.groups.end()) return static_cast<int32_t>(found - program.groups.begin());
  std::vector<int32_t> ranks(program.ranks);
  std::iota(ranks.begin(), ranks.end(), 0);
  program.groups.push_back({"world", {std::move(ranks)}});
  return static_cast<int32_t>(program.groups.size() - 1);
}

}  // namespace

bool WindowPool::is_pooled() const {
  return windows_ != frontend::Windows::kZeroedOnce && !(may_overlap_ && launches_ > 1);
}

void WindowPool::begin_kernel(const Release& release, bool is_last_of_chain) {
  is_last_ = is_last_of_chain;
  follows_windows_ = has_windows_;
  // A host that zeroes the windows must wait for every rank before it does so.
  may_overlap_ = !release.takes_windows_from_ring && windows_ == frontend::Windows::kUnwritten;
  for (Counters& counters : std::exchange(own_, {})) earlier_.push_back(std::move(counters));
}

void WindowPool::bind(const Storage& window, const Extents& shape, int64_t bytes) {
  has_windows_ = true;
  if (may_overlap_ && (follows_windows_ || (!is_last_ && launches_ > 1))) {
    writer_.unsupported(
        "this release of PyPTO puts the windows of each kernel where those of the last one were, and a slow "
        "rank may still be using those; check each kernel by itself");
  }
  const bool is_data = window.window->counters == 0;
  const bool unwritten = is_data && windows_ == frontend::Windows::kUnwritten;
  const ir::Declare declare{window.buffer, shape, unwritten ? std::nullopt : ir::kZeroFill};
  if (shared_ != nullptr) {
    const ir::BufferId common = shared_->buffer_for(window, shape, bytes);
    writer_.steer(ir::Declare{common, shape, declare.fill});
    return writer_.steer(ir::Alias{.buffer = window.buffer, .from = common});
  }
  if (is_data) return writer_.steer(declare);

  Algebra& algebra = writer_.algebra();
  const int32_t group = window.window->group;
  const auto same = std::ranges::find_if(
      earlier_, [&](const Counters& counters) { return counters.group == group && counters.shape == shape; });
  if (same == earlier_.end()) {
    writer_.steer(declare);
  } else {
    ir::If reuse{.condition = algebra.exprs().make({.kind = ir::ExprKind::kScalar, .value = same->is_free})};
    reuse.then = writer_.collect([&] {
      writer_.steer(ir::Alias{.buffer = window.buffer, .from = same->buffer});
      writer_.steer(ir::Assign{same->is_free, algebra.constant(0)});
    });
    reuse.otherwise = writer_.collect([&] { writer_.steer(declare); });
    writer_.steer(std::move(reuse));
    earlier_.erase(same);
  }
  if (is_last_) return;
  own_.push_back({window.buffer, group, shape, writer_.new_scalar(window.name + "_is_free")});
  writer_.steer(ir::Assign{own_.back().is_free, algebra.constant(1)});
}

void WindowPool::add_prologue() {
  for (const Counters& counters : own_)
    writer_.steer(ir::Assign{counters.is_free, writer_.algebra().constant(0)});
}

void WindowPool::add_ending() {
  writer_.set_cause(std::make_shared<Cause>());  // it is on no line, so no deadlock is blamed on it
  if (!has_windows_) return writer_.steer(ir::Quiet{});
  writer_.steer(ir::Barrier{group_of_all_ranks(writer_.program)});
}

std::vector<std::string> notes_on(const Storage::Window& window) {
  if (window.counters > 0) {
    return {
        "help: wait for every signal, and give a counter's last shmem_wait_until clear_signal=True; on the "
        "device, shmem_clear_signal misses most counters"};
  }
  return {"PyPTO does not clear a new window, so it holds whatever an earlier launch left there",
          "help: read only what has been put; or call shmem_clear_data and then shmem_barrier_all before the "
          "first "
          "put; or give --zeroed-windows, if the host zeroes the windows"};
}

}  // namespace flowverify::pypto
