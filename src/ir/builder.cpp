#include "ir/builder.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/sorted.h"

namespace flowverify::ir {
namespace {

void tidy_tokens(std::vector<TokenId>& ids) {
  std::erase(ids, kNone);
  sort_without_repeats(ids);
}

// Gives the position of the new item.
template <class Item>
int32_t push_numbered(std::vector<Item>& items, Item item) {
  items.push_back(std::move(item));
  return static_cast<int32_t>(items.size() - 1);
}

}  // namespace

BufferId Builder::new_buffer(Buffer buffer) { return push_numbered(program.buffers, std::move(buffer)); }

ScalarId Builder::new_scalar(std::string_view name) {
  return push_numbered(program.scalars, std::string(name));
}

Call Builder::new_body(Body body) { return {push_numbered(program.bodies, std::move(body))}; }

int32_t Builder::file_number(std::string_view name) {
  if (const auto known = files_.find(name); known != files_.end()) return known->second;
  return files_.emplace(name, push_numbered(program.files, std::string(name))).first->second;
}

StatementId Builder::append(Statement statement) {
  if (std::ssize(program.statements) >= limits::kStatements) {
    refuse("the program has more than {} statements with its calls inlined", limits::kStatements);
  }
  tidy_tokens(statement.after);
  tidy_tokens(statement.gives);
  return current_block().emplace_back(push_numbered(program.statements, std::move(statement)));
}

StatementId Builder::append(Statement statement, Origin origin) {
  const StatementId id = append(std::move(statement));
  program.provenance.origins.push_back(std::move(origin));
  return id;
}

void Builder::into(Block& block, const std::function<void()>& fill) {
  const auto close = [&] {
    block = std::move(open_.back());
    open_.pop_back();
  };
  open_.push_back(std::exchange(block, {}));
  try {
    fill();
  } catch (...) {
    close();
    throw;
  }
  close();
}

Block Builder::collect(const std::function<void()>& fill) {
  Block block;
  into(block, fill);
  return block;
}

}  // namespace flowverify::ir
