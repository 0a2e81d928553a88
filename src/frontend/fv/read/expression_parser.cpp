#include "frontend/fv/read/expression_parser.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/limits.h"

namespace flowverify::fv {
namespace {

constexpr int kNotPrecedence = 3;
constexpr int kComparisonPrecedence = 4;

struct Binding {
  std::string_view symbol;
  int precedence;
};

// As in Python.
constexpr auto kBindings = std::to_array<Binding>(
    {{"or", 1}, {"||", 1}, {"and", 2}, {"&&", 2}, {"==", 4}, {"!=", 4}, {"<", 4},  {"<=", 4},
     {">", 4},  {">=", 4}, {"|", 5},   {"^", 6},  {"&", 7},  {"<<", 8}, {">>", 8}, {"+", 9},
     {"-", 9},  {"*", 10}, {"/", 10},  {"%", 10}, {"@", 10}, {"//", 10}});

constexpr auto kReserved = std::to_array<std::string_view>(
    {"and", "async", "break", "continue", "elif", "else", "for", "if", "in", "not", "or", "return", "while"});

Node make_node(Node::Kind kind, Position at, std::string_view text, std::vector<Node> parts = {}) {
  int depth = 1;
  for (const Node& part : parts) depth = std::max(depth, part.depth + 1);
  if (depth > limits::kNesting) fail(at, "this expression is more than {} operators deep", limits::kNesting);
  return {kind, static_cast<int16_t>(depth), at, text, std::move(parts)};
}

// An initializer list would copy whole subtrees.
template <class... Nodes>
std::vector<Node> nodes(Nodes... each) {
  std::vector<Node> all;
  all.reserve(sizeof...(each));
  (all.push_back(std::move(each)), ...);
  return all;
}

}  // namespace

int precedence_of(std::string_view symbol) {
  for (const Binding& binding : kBindings) {
    if (binding.symbol == symbol) return binding.precedence;
  }
  return 0;
}

const Lexeme& ExpressionParser::peek(size_t ahead) const {
  return lexemes_[std::min(next_ + ahead, lexemes_.size() - 1)];
}

const Lexeme& ExpressionParser::take() {
  const Lexeme& lexeme = peek();
  ++next_;
  return lexeme;
}

bool ExpressionParser::sees(std::string_view text, size_t ahead) const {
  return peek(ahead).text == text && peek(ahead).kind != Lexeme::Kind::kString;
}

bool ExpressionParser::accept(std::string_view text) {
  if (!sees(text)) return false;
  take();
  return true;
}

void ExpressionParser::expect(std::string_view text) {
  if (!accept(text)) unexpected(fmt::format("'{}'", text));
}

void ExpressionParser::skip_newlines() {
  while (peek().kind == Lexeme::Kind::kNewline) take();
}

void ExpressionParser::unexpected(std::string_view wanted) const {
  const Lexeme& found = peek();
  if (found.kind == Lexeme::Kind::kEnd) fail(found.at, "expected {}, but the file ends", wanted);
  if (found.kind == Lexeme::Kind::kNewline) fail(found.at, "expected {}, but the line ends", wanted);
  fail(found.at, "expected {}, but found '{}'", wanted, found.text);
}

void ExpressionParser::enter() {
  if (++nesting_ > limits::kNesting) fail(peek().at, "this is nested more than {} deep", limits::kNesting);
}

Node ExpressionParser::name() {
  const bool reserved = std::find(kReserved.begin(), kReserved.end(), peek().text) != kReserved.end();
  if (peek().kind != Lexeme::Kind::kName || reserved) unexpected("a name");
  const Lexeme& word = take();
  return make_node(Node::Kind::kName, word.at, word.text);
}

Node ExpressionParser::expression() {
  Node value = binary(1);
  if (!sees("if")) return value;
  enter();
  const Position at = take().at;
  Node condition = binary(1);
  expect("else");
  Node otherwise = expression();
  leave();
  return make_node(Node::Kind::kConditional, at, {},
                   nodes(std::move(condition), std::move(value), std::move(otherwise)));
}

Node ExpressionParser::expressions() {
  const Position at = peek().at;
  std::vector<Node> all = nodes(expression());
  while (accept(",")) all.push_back(expression());
  return all.size() == 1 ? std::move(all[0]) : make_node(Node::Kind::kList, at, {}, std::move(all));
}

Node ExpressionParser::binary(int lowest) {
  enter();
  Node left;
  if (lowest <= kNotPrecedence && sees("not")) {
    const Position at = take().at;
    left = make_node(Node::Kind::kUnary, at, "!", nodes(binary(kNotPrecedence)));
  } else {
    left = unary();
  }
  for (int last = 0;;) {
    const int precedence = peek().kind == Lexeme::Kind::kString ? 0 : precedence_of(peek().text);
    if (precedence < lowest || (at_names_peer_ && sees("@"))) break;
    const Lexeme& symbol = take();
    if (precedence == kComparisonPrecedence && last == precedence) {
      fail(symbol.at, "comparisons do not chain; join them with 'and'");
    }
    last = precedence;
    skip_newlines();
    Node right = binary(precedence + 1);
    left = make_node(Node::Kind::kBinary, symbol.at, symbol.text, nodes(std::move(left), std::move(right)));
  }
  leave();
  return left;
}

Node ExpressionParser::unary() {
  const bool prefixed = sees("-") || sees("+") || sees("~") || sees("!") || sees("async");
  std::vector<Node> parts;
  if (!prefixed) {
    Node base = postfix();
    if (!sees("**")) return base;
    parts.push_back(std::move(base));
  }
  enter();
  const Lexeme& symbol = take();
  parts.push_back(unary());
  leave();
  if (symbol.text == "async") {
    file_.uses_async = true;
    return make_node(Node::Kind::kAsync, symbol.at, {}, std::move(parts));
  }
  return make_node(prefixed ? Node::Kind::kUnary : Node::Kind::kBinary, symbol.at, symbol.text,
                   std::move(parts));
}

Node ExpressionParser::postfix() {
  const Position at = peek().at;
  Node node = primary();
  while (true) {
    if (accept("[")) {
      node = make_node(Node::Kind::kSubscript, at, {},
                       items("]", &ExpressionParser::index, nodes(std::move(node))));
    } else if (accept(".")) {
      const Lexeme& member = peek();
      name();
      node = accept("(") ? call(member, nodes(std::move(node)))
                         : make_node(Node::Kind::kMember, member.at, member.text, nodes(std::move(node)));
    } else {
      return node;
    }
  }
}

Node ExpressionParser::primary() {
  const Lexeme& first = peek();
  const auto leaf = [&](Node::Kind kind) { return make_node(kind, first.at, take().text); };
  if (first.kind == Lexeme::Kind::kInteger) return leaf(Node::Kind::kInteger);
  if (first.kind == Lexeme::Kind::kReal) return leaf(Node::Kind::kReal);
  if (first.kind == Lexeme::Kind::kString) return leaf(Node::Kind::kString);
  if (sees("?")) return leaf(Node::Kind::kUnknown);
  if (sees("...")) return leaf(Node::Kind::kEllipsis);
  if (accept("$")) {
    if (peek().kind != Lexeme::Kind::kInteger) unexpected("the number of a token");
    return leaf(Node::Kind::kToken);
  }
  if (accept("["))
    return make_node(Node::Kind::kList, first.at, {}, items("]", &ExpressionParser::expression, {}));
  if (accept("(")) {
    std::vector<Node> parts = items(")", &ExpressionParser::expression, {});
    if (parts.size() == 1 && lexemes_[next_ - 2].text != ",") return std::move(parts[0]);
    return make_node(Node::Kind::kList, first.at, {}, std::move(parts));
  }
  if (first.kind != Lexeme::Kind::kName) unexpected("a value");
  Node word = name();
  return accept("(") ? call(first, {}) : std::move(word);
}

Node ExpressionParser::call(const Lexeme& callee, std::vector<Node> parts) {
  const bool sends = callee.text == "put" || callee.text == "signal";
  const bool is_atomic = is_atomic_name(callee.text) && !file_.function_names.contains(callee.text);
  const auto item = sends || callee.text == "get" ? &ExpressionParser::transfer_argument
                    : is_atomic                   ? &ExpressionParser::addressed_argument
                                                  : &ExpressionParser::argument;
  parts = items(")", item, std::move(parts));
  if (sees("on")) {
    const Lexeme& word = take();
    if (!sends) fail(word.at, "only an async put or a signal can be 'on' a queue");
    parts.push_back(make_node(Node::Kind::kKeyword, word.at, word.text, nodes(expression())));
  }
  return make_node(Node::Kind::kCall, callee.at, callee.text, std::move(parts));
}

Node ExpressionParser::argument() {
  if (peek().kind != Lexeme::Kind::kName || !sees("=", 1)) return expression();
  const Lexeme& key = take();
  take();
  return make_node(Node::Kind::kKeyword, key.at, key.text, nodes(expression()));
}

// It may also be `add 1` or `set k`.
Node ExpressionParser::transfer_argument() {
  if ((sees("add") || sees("set")) && !sees(",", 1) && !sees(")", 1) && !sees("=", 1)) {
    const Lexeme& key = take();
    return make_node(Node::Kind::kKeyword, key.at, key.text, nodes(expression()));
  }
  return addressed_argument();
}

// It may also be `w[i] @ peer`.
Node ExpressionParser::addressed_argument() {
  at_names_peer_ = true;
  Node place = argument();
  if (!sees("@")) return place;
  const Position at = take().at;
  return make_node(Node::Kind::kAt, at, {}, nodes(std::move(place), expression()));
}

Node ExpressionParser::index() {
  const Position at = peek().at;
  const auto bound = [&] { return sees(":") || sees(",") || sees("]") ? Node{.at = at} : expression(); };
  Node begin = sees(":") ? Node{.at = at} : expression();
  if (sees("..")) fail(peek().at, "a slice is written begin:end");
  if (!accept(":")) return begin;
  Node end = bound();
  Node step = accept(":") ? bound() : Node{.at = at};
  return make_node(Node::Kind::kSlice, at, {}, nodes(std::move(begin), std::move(end), std::move(step)));
}

std::vector<Node> ExpressionParser::items(std::string_view close, Node (ExpressionParser::*item)(),
                                          std::vector<Node> parts) {
  const bool outer = std::exchange(at_names_peer_, false);
  while (!accept(close)) {
    parts.push_back((this->*item)());
    if (!sees(close) && !accept(",")) unexpected(fmt::format("',' or '{}'", close));
  }
  at_names_peer_ = outer;
  return parts;
}

}  // namespace flowverify::fv
