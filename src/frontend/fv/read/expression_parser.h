#pragma once

#include <string_view>
#include <vector>

#include "frontend/fv/read/lexer.h"
#include "frontend/fv/read/syntax.h"

namespace flowverify::fv {

// How tightly a binary operator binds, from 1 up, or 0 if it is none.
int precedence_of(std::string_view symbol);

// A cursor over a file's lexemes, and the grammar of expressions.
class ExpressionParser {
 public:
  ExpressionParser(std::vector<Lexeme> lexemes, File& file) : file_(file), lexemes_(std::move(lexemes)) {}

 protected:
  const Lexeme& peek(size_t ahead = 0) const;
  const Lexeme& take();
  const Lexeme& previous() const { return lexemes_[next_ - 1]; }
  bool sees(std::string_view text, size_t ahead = 0) const;  // a name or symbol
  bool accept(std::string_view text);
  void expect(std::string_view text);
  void skip_newlines();
  [[noreturn]] void unexpected(std::string_view wanted) const;

  Node name();
  Node expression();
  Node expressions();  // one, or a list written without brackets
  Node argument();

  void enter();  // one level of nesting
  void leave() { --nesting_; }

  File& file_;

 private:
  Node binary(int lowest);
  Node unary();
  Node postfix();
  Node primary();
  Node call(const Lexeme& callee, std::vector<Node> parts);
  Node addressed_argument();
  Node transfer_argument();
  Node index();
  std::vector<Node> items(std::string_view close, Node (ExpressionParser::*item)(), std::vector<Node> parts);

  std::vector<Lexeme> lexemes_;
  size_t next_ = 0;
  int nesting_ = 0;
  bool at_names_peer_ = false;  // else @ is a matrix product
};

}  // namespace flowverify::fv
