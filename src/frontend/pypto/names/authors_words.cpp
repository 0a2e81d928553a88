#include "frontend/pypto/names/authors_words.h"

#include <optional>

#include "frontend/pypto/names/leaf_lines.h"

namespace flowverify::pypto {

void AuthorsWords::read_first_stage(const Files& files, const Manifest& manifest, Bodies& bodies) {
  SourceFiles sources(files);
  repeats_ = Repeats(manifest, bodies, sources);
  names_ = TensorNames(manifest, bodies, repeats_, sources);
  headers_ = find_control_headers(manifest, bodies, sources);
  sources_needed_ = sources.paths_read();
}

void AuthorsWords::read_later_stage(size_t stage, const Bodies& earlier, Bodies& bodies,
                                    const MissingStages& missing) {
  std::optional<Callees> callees;
  for (const auto& [name, before] : earlier) {
    if (before.empty()) continue;
    std::vector<Function>& now = bodies.find(name)->second;
    if (now.back().graph_type != GraphType::kRoot) {
      repeats_.carry_over(before.back(), now.back());
      // Only the stage that tiles a body has both its tiles and the whole tensors that they come from.
      if (now.back().graph_type != before.back().graph_type && !repeats_.all().empty())
        stages_needed_.insert(stage);
    } else if (before.back().graph_type != GraphType::kRoot) {
      if (!callees) callees.emplace(bodies);
      if (missing.leaf_lines.empty()) find_leaf_lines(before.back(), now.back(), *callees);
      stages_needed_.insert({last_changed_[name], stage});
    } else {
      keep_leaf_lines(before.back(), now.back());
    }
    last_changed_[name] = stage;
  }
}

void AuthorsWords::describe_language(ir::Program& program) const {
  program.language = {.waits_at_least = false,
                      .has_quiet = false,
                      .reset = "`clear_signal`",
                      .barrier = "`shmem_barrier_all`",
                      .dependencies = "`pred=[...]`",
                      .tiling = "`set_vec_tile_shapes`"};
  for (const Repeats::Repeat& repeat : repeats_.all()) program.repeats.push_back(repeat.label);
}

}  // namespace flowverify::pypto
