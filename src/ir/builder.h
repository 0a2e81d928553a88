#pragma once

// Puts a program together. Every front end makes its variables, statements and blocks here, so that all of
// them keep the same rules and limits.

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/program.h"

namespace flowverify::ir {

class Builder {
 public:
  Builder() = default;
  explicit Builder(Program start) : program(std::move(start)) {}

  // What has been built so far. A front end fills in its name, arguments, groups and expressions itself.
  Program program;

  BufferId new_buffer(Buffer buffer);
  ScalarId new_scalar(std::string_view name);
  TokenId new_token() { return program.tokens++; }
  Call new_body(Body body);  // gives the statement that runs it

  // The position of `name` in Program::files, to which it is added if it is new.
  int32_t file_number(std::string_view name);

  // Adds a statement to the current block. Its tokens may repeat, or be kNone. Throws InputError, with no
  // place, if the program grows too long. Either all the statements of a program are given an origin, or none
  // is.
  StatementId append(Statement statement);
  StatementId append(Statement statement, Origin origin);

  // The block that statements are added to. Outside `into` and `collect`, that is the program's main block.
  Block& current_block() { return open_.empty() ? program.main : open_.back(); }

  // Makes `block` the current one while `fill` runs. The outer block is current again even if `fill` throws.
  void into(Block& block, const std::function<void()>& fill);
  // The statements that `fill` adds, as a block of their own.
  Block collect(const std::function<void()>& fill);

 private:
  std::vector<Block> open_;  // the blocks that are being filled, the innermost last
  std::map<std::string, int32_t, std::less<>> files_;
};

}  // namespace flowverify::ir
