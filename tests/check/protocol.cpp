#include "protocol.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace flowverify::judge {
namespace {

void keep_names_in_scope(Block& block, std::set<int> tokens, std::set<int> variables) {
  for (Op& op : block) {
    std::erase_if(op.after, [&](int id) { return !tokens.contains(id); });
    for (Number* number : {&op.peer, &op.patch.column, &op.value}) {
      if (!variables.contains(number->variable)) number->variable = kNoId;
    }
    std::set<int> inside = variables;
    inside.insert(op.id);
    keep_names_in_scope(op.body, tokens, inside);
    keep_names_in_scope(op.otherwise, tokens, inside);
    if (gives_token(op)) tokens.insert(op.id);
    if (op.kind == Op::Kind::kLoad) variables.insert(op.id);
  }
}

}  // namespace

Number variable(int id, int plus) {
  Number number(plus);
  number.variable = id;
  return number;
}

Number modulo(int id, int modulus, int turn) {
  Number number = variable(id);
  number.turn = turn;
  number.modulus = modulus;
  return number;
}

bool gives_token(const Op& op) {
  if (op.kind == Op::Kind::kCompute) return op.to == Memory::kFresh;
  return has_peer(op.kind) || is_wait(op.kind) || op.kind == Op::Kind::kClear || op.kind == Op::Kind::kZero ||
         op.kind == Op::Kind::kLoad;
}

std::vector<int> peers_of(const Protocol& protocol, int rank, bool team) {
  for (const std::vector<int>& part : protocol.teams) {
    if (team && std::ranges::count(part, rank) > 0) return part;
  }
  std::vector<int> all(protocol.ranks.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::vector<Block*> blocks_in(Block& block) {
  std::vector<Block*> blocks{&block};
  for (size_t next = 0; next < blocks.size(); ++next) {
    for (Op& op : *blocks[next]) {
      if (has_body(op.kind)) blocks.push_back(&op.body);
      if (op.kind == Op::Kind::kIf) blocks.push_back(&op.otherwise);
    }
  }
  return blocks;
}

void drop_dangling_names(Protocol& protocol) {
  for (Block& block : protocol.ranks) keep_names_in_scope(block, {}, {kFirstMailSlot});
}

}  // namespace flowverify::judge
