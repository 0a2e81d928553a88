#pragma once

// The words and symbols of MLIR's text.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace flowverify::triton::mlir {

// A position in a text. It always stands at a word, a symbol or the end, so it has passed any spaces and
// comments. What cannot be read throws an InputError with the line and the column.
class Cursor {
 public:
  Cursor(std::string_view text, const std::string& file);

  // Counts one level of nesting for as long as it lives.
  class Nested {
   public:
    explicit Nested(Cursor& cursor);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --cursor_.depth_; }

   private:
    Cursor& cursor_;
  };

  std::string_view text() const { return text_; }
  size_t position() const { return position_; }
  void move_to(size_t position);
  // What was read from `start` on, without the space that follows it.
  std::string_view since(size_t start) const { return text_.substr(start, end_of_last_ - start); }

  bool at_end() const { return position_ == text_.size(); }
  char peek() const { return at_end() ? '\0' : text_[position_]; }
  bool at_digit() const { return peek() >= '0' && peek() <= '9'; }
  bool accept(char symbol);
  bool accept(std::string_view symbols);
  bool accept_word(std::string_view word);
  void expect(char symbol);

  std::string_view word();    // such as `tt.ptr`. It is empty if there is none
  std::string_view name();    // with the `%`, `^`, `#`, `!` or `@` that the cursor stands at
  std::string_view number();  // an integer or a float as it is written, with any sign
  int64_t count();            // decimal digits, up to the largest i32
  std::string string();       // without its quotes and escapes
  // Passes whatever lies before the `closer` of a bracket that is already open, and then the closer.
  void skip_to(char closer);

  // Reads items between commas up to `closer`, after the list's opening bracket.
  template <class Read>
  void list(char closer, const Read& read_item) {
    if (accept(closer)) return;
    do read_item();
    while (accept(','));
    expect(closer);
  }

  [[noreturn]] void fail(std::string_view cause) const { fail_at(position_, cause); }
  [[noreturn]] void fail_at(size_t position, std::string_view cause) const;
  [[noreturn]] void fail_expecting(std::string_view expected) const;

 private:
  std::string_view take_to(size_t end);

  std::string_view text_;
  const std::string& file_;
  size_t position_ = 0;
  size_t end_of_last_ = 0;
  int depth_ = 0;
};

// The value of a hexadecimal digit, or -1.
int hex_digit(char c);
// The start of `text`, in printable characters, for a message.
std::string excerpt(std::string_view text);

}  // namespace flowverify::triton::mlir
