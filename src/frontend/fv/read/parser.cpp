// The grammar of statements and files.

#include <algorithm>
#include <array>

#include "base/suggest.h"
#include "frontend/fv/read/expression_parser.h"
#include "frontend/fv/read/syntax.h"

namespace flowverify::fv {
namespace {

constexpr size_t kMaxFormals = 1000;

// In the order of Setting::Kind.
constexpr auto kSettingWords =
    std::to_array<std::string_view>({"param", "require", "group", "launches", "input", "tolerance"});

constexpr auto kUpdateSymbols =
    std::to_array<std::string_view>({"+=", "-=", "*=", "/=", "//=", "%=", "&=", "|=", "^=", "<<=", ">>="});

class Parser : ExpressionParser {
 public:
  Parser(std::vector<Lexeme> lexemes, File& file, const OnImport& import)
      : ExpressionParser(std::move(lexemes), file), import_(import) {}

  void run() && {
    note_function_names();
    for (skip_separators(); peek().kind != Lexeme::Kind::kEnd; skip_separators()) item();
    if (is_imported() || !file_.kernel.name.empty()) return;
    fail(peek().at, "the file has no kernel{}",
         file_.functions.empty() ? "" : "; a file of functions is for another file to import");
  }

 private:
  bool is_imported() const { return peek().at.file != 0; }

  // A function may be defined below its calls. If it has the name of a built-in one, they are read otherwise.
  void note_function_names() {
    for (size_t i = 0; peek(i).kind != Lexeme::Kind::kEnd; ++i) {
      if ((sees("fn", i) || sees("def", i)) && peek(i + 1).kind == Lexeme::Kind::kName)
        file_.function_names.insert(peek(i + 1).text);
    }
  }

  // The source text from `first` to the last lexeme that was taken.
  std::string_view text_since(const Lexeme& first) const {
    return {first.text.data(), previous().text.data() + previous().text.size()};
  }

  void refuse_what_is_the_kernels() const {
    for (const std::string_view word :
         {"kernel", "reference", "group", "launches", "input", "tolerance", "order", "explicit"}) {
      if (sees(word))
        fail(peek().at, "an imported file has only 'fn', 'param', 'require' and 'import', and no '{}'", word);
    }
  }

  void import_line() {
    if (peek().kind != Lexeme::Kind::kString) unexpected("a path in quotes, as in import \"parts.fv\"");
    const Lexeme& path = take();
    end_statement();
    import_(path.text, path.at);
  }

  void skip_separators() {
    while (peek().kind == Lexeme::Kind::kNewline || sees(";")) take();
  }

  bool at_statement_end() const {
    return peek().kind == Lexeme::Kind::kNewline || peek().kind == Lexeme::Kind::kEnd || sees(";") ||
           sees("}");
  }

  void end_statement() const {
    if (!at_statement_end()) unexpected("the end of the statement");
  }

  // Words such as `counter` are keywords only before a name, so they can name variables too.
  bool introduces(std::string_view word) {
    return peek(1).kind == Lexeme::Kind::kName && !sees("after", 1) && accept(word);
  }

  void item() {
    const Lexeme& first = peek();
    if (is_imported()) refuse_what_is_the_kernels();
    if (const auto* word = std::find(kSettingWords.begin(), kSettingWords.end(), first.text);
        word != kSettingWords.end()) {
      take();
      file_.settings.push_back(setting(static_cast<Setting::Kind>(word - kSettingWords.begin())));
      end_statement();
    } else if (accept("import")) {
      import_line();
    } else if (accept("kernel")) {
      if (!file_.kernel.name.empty()) fail(first.at, "a file has one kernel; a helper is written with 'fn'");
      file_.kernel = function(true);
    } else if (accept("fn") || accept("def")) {
      file_.functions.push_back(function(false));
    } else if (accept("reference")) {
      if (file_.reference) fail(first.at, "a file has one reference");
      file_.reference = Function{.at = first.at, .name = first.text, .body = block()};
    } else if (!directive()) {
      unknown_item();
    }
  }

  [[noreturn]] void unknown_item() const {
    const Lexeme& first = peek();
    if (sees("window") || sees("counter")) fail(first.at, "a {} is declared inside the kernel", first.text);
    if (sees("//")) fail(first.at, "a comment starts with '#'");
    std::vector<std::string_view> known{"kernel", "reference", "fn", "order", "import"};
    known.insert(known.end(), kSettingWords.begin(), kSettingWords.end());
    fail(first.at, "expected 'param', 'kernel', 'reference' or another declaration, but found '{}'{}",
         first.text, did_you_mean(first.text, known));
  }

  // A line that says how to read the whole kernel.
  bool directive() {
    if (sees("explicit") && peek(1).kind == Lexeme::Kind::kNewline) {
      take();
      file_.is_explicit = true;
      return true;
    }
    if (!introduces("order")) return false;
    if (!sees("dataflow") && !sees("sequential")) unexpected("'dataflow' or 'sequential'");
    file_.order = take().text == "dataflow" ? ir::Order::kDataflow : ir::Order::kSequential;
    return true;
  }

  Setting setting(Setting::Kind kind) {
    Setting line{.kind = kind, .at = peek().at};
    switch (kind) {
      case Setting::Kind::kRequire: {
        const Lexeme& first = peek();
        line.value = expression();
        line.name = text_since(first);
        return line;
      }
      case Setting::Kind::kTolerance:
        if (!sees("=", 1)) {
          line.name = name().text;
          expect(":");
        }
        do line.value.parts.push_back(argument());
        while (accept(","));
        return line;
      case Setting::Kind::kLaunches: accept("="); break;
      default:
        line.name = name().text;
        if (kind == Setting::Kind::kGroup && at_statement_end()) return line;
        expect(kind == Setting::Kind::kInput ? ":" : "=");
    }
    line.value = expression();
    if (kind == Setting::Kind::kParam && accept("in")) {
      line.low = expression();
      expect("..");
      line.high = expression();
    }
    return line;
  }

  Function function(bool is_kernel) {
    Function result{.at = peek().at, .name = name().text};
    if (accept("(")) {
      while (!accept(")")) {
        if (result.formals.size() == kMaxFormals) fail(peek().at, "there may be {} arguments", kMaxFormals);
        result.formals.push_back(formal(is_kernel));
        if (!sees(")") && !accept(",")) unexpected("',' or ')'");
      }
    }
    if (is_kernel) directive();
    result.body = block(is_kernel);
    return result;
  }

  Function::Formal formal(bool is_kernel) {
    Function::Formal result;
    if (introduces("out")) {
      result.role = ir::Argument::Role::kOut;
    } else if (introduces("inout")) {
      result.role = ir::Argument::Role::kInOut;
    } else if (!introduces("in") && is_kernel) {
      unexpected("'in', 'out' or 'inout'");
    }
    result.at = peek().at;
    result.name = name().text;
    if (is_kernel || sees(":")) {
      expect(":");
      result.type = expression();
    }
    return result;
  }

  Clauses block(bool is_kernel = false) {
    skip_newlines();
    const Position open = peek().at;
    expect("{");
    enter();
    Clauses clauses;
    for (skip_separators(); !accept("}"); skip_separators()) {
      if (peek().kind == Lexeme::Kind::kEnd) fail(open, "this '{{' is never closed");
      if (!is_kernel || !directive()) clauses.push_back(clause());
    }
    leave();
    return clauses;
  }

  Clause clause() {
    Clause result{.at = peek().at};
    if (sees("barrier") && sees("for", 1)) result.barrier = accept("barrier");
    if (accept("if")) {
      branch(result);
    } else if (accept("for")) {
      counted_loop(result);
    } else if (sees("in", 2) && peek(1).kind == Lexeme::Kind::kName && accept("parallel")) {
      parallel(result);
    } else if (accept("while")) {
      result.kind = Clause::Kind::kWhile;
      result.parts.push_back(expression());
      body(result);
    } else if (introduces("call")) {
      result.kind = Clause::Kind::kCall;
      result.text = name().text;
      dependencies(result);
      result.has_body = sees("{");
      if (result.has_body) result.body = block();
    } else {
      simple(result);
      dependencies(result);
      end_statement();
    }
    return result;
  }

  void dependencies(Clause& clause) {
    const auto list = [&](std::vector<Node>& into) {
      do into.push_back(expression());
      while (accept(","));
    };
    if (accept("after")) list(clause.after);
    if (accept("gives")) list(clause.gives);
  }

  void body(Clause& clause) {
    dependencies(clause);
    clause.body = block();
  }

  void branch(Clause& clause) {
    clause.kind = Clause::Kind::kIf;
    clause.parts.push_back(expression());
    body(clause);
    if (sees("else", 1) || sees("elif", 1)) skip_newlines();
    const Position at = peek().at;
    if (!sees("elif") && !accept("else")) return;
    if (accept("elif") || accept("if")) {
      enter();
      branch(clause.otherwise.emplace_back(Clause{.at = at}));
      leave();
    } else {
      clause.otherwise = block();
    }
  }

  // Reads `i in begin..end step n`, or `i in range(...)`, as four parts.
  void index_range(Clause& clause) {
    clause.parts.push_back(name());
    expect("in");
    Node first = expression();
    if (first.kind == Node::Kind::kCall && first.text == "range") {
      if (first.parts.empty() || first.parts.size() > 3) fail(first.at, "range takes one to three integers");
      if (first.parts.size() == 1) clause.parts.emplace_back();
      std::move(first.parts.begin(), first.parts.end(), std::back_inserter(clause.parts));
    } else {
      clause.parts.push_back(std::move(first));
      expect("..");
      clause.parts.push_back(expression());
      if (accept("step") || accept("by")) clause.parts.push_back(expression());
    }
    clause.parts.resize(4);
  }

  void counted_loop(Clause& clause) {
    clause.kind = Clause::Kind::kFor;
    index_range(clause);
    if (accept("barrier")) clause.barrier = true;
    body(clause);
  }

  void parallel(Clause& clause) {
    clause.kind = Clause::Kind::kParallel;
    file_.uses_parallel = true;
    index_range(clause);
    if (clause.parts[3].given()) fail(clause.parts[3].at, "a 'parallel' has no step; multiply its index");
    body(clause);
  }

  void simple(Clause& clause) {
    if (sees("//")) fail(peek().at, "a comment starts with '#'");
    if (sees("order") && peek(1).kind == Lexeme::Kind::kName) {
      fail(peek().at, "the order is the whole kernel's, so it belongs at the top of the kernel");
    }
    if (sees("import") && peek(1).kind == Lexeme::Kind::kString)
      fail(peek().at, "an import stands outside all blocks");
    if (sees_assertion()) {
      assertion(clause);
    } else if (sees("break") || sees("continue")) {
      clause.kind = take().text == "break" ? Clause::Kind::kBreak : Clause::Kind::kContinue;
    } else if (accept("return")) {
      clause.kind = Clause::Kind::kReturn;
      clause.parts.push_back(at_statement_end() ? Node{} : expressions());
    } else if (introduces("window")) {
      window(clause);
    } else if (introduces("counter")) {
      clause.kind = Clause::Kind::kCounter;
      clause.parts.push_back(expression());
      clause.parts.push_back(accept("in") ? name() : Node{});
    } else if (introduces("alias")) {
      clause.kind = Clause::Kind::kAlias;
      clause.parts.push_back(name());
      expect("=");
      clause.parts.push_back(name());
    } else {
      assignment(clause);
    }
  }

  bool sees_update(size_t ahead = 0) const {
    return std::ranges::any_of(kUpdateSymbols, [&](std::string_view symbol) { return sees(symbol, ahead); });
  }

  // The word may also name a variable that is assigned, or a function of the program's own.
  bool sees_assertion() const {
    if (!sees("assert") || sees_update(1)) return false;
    if (sees("(", 1)) return !file_.function_names.contains("assert");
    return !sees("=", 1) && !sees(":", 1) && !sees("[", 1) && !sees(",", 1) && !sees(".", 1);
  }

  void assertion(Clause& clause) {
    take();
    clause.kind = Clause::Kind::kAssert;
    const Lexeme& first = peek();
    Node condition = expression();
    clause.text = text_since(first);
    if (condition.kind == Node::Kind::kList && condition.parts.size() == 2) {
      clause.parts = std::move(condition.parts);  // assert(condition, "message")
    } else {
      clause.parts.push_back(std::move(condition));
      clause.parts.push_back(accept(",") ? expression() : Node{});
    }
    if (const Node& message = clause.parts[1]; message.given() && message.kind != Node::Kind::kString)
      fail(message.at, "the message of an assertion is text in quotes");
  }

  void window(Clause& clause) {
    clause.kind = Clause::Kind::kWindow;
    clause.parts.resize(5);
    clause.parts[0] = name();
    expect(":");
    clause.parts[1] = expression();
    // The first value, the atomic unit and the group may come in any order.
    const auto starts = [&](int part, std::string_view word) {
      return !clause.parts[part].given() && accept(word);
    };
    while (true) {
      if (starts(2, "=")) {
        clause.parts[2] = expression();
      } else if (starts(3, "atomic")) {
        clause.parts[3] = expression();
      } else if (starts(4, "in")) {
        clause.parts[4] = name();
      } else {
        return;
      }
    }
  }

  void assignment(Clause& clause) {
    clause.parts.push_back(expressions());
    if (clause.parts[0].kind == Node::Kind::kName && accept(":")) {
      clause.kind = Clause::Kind::kDeclare;
      clause.parts.push_back(expression());
      clause.parts.push_back(accept("=") ? expression() : Node{});
      return;
    }
    if (accept("=")) {
      clause.kind = Clause::Kind::kAssign;
    } else if (sees_update()) {
      clause.kind = Clause::Kind::kUpdate;
      clause.text = take().text;
      clause.text.remove_suffix(1);
    } else {
      return;
    }
    skip_newlines();
    clause.parts.push_back(expressions());
  }

  const OnImport& import_;
};

}  // namespace

void parse_into(File& file, std::string_view text, int32_t number, const OnImport& import) {
  Lexed lexed = lex(text, number);
  Parser(std::move(lexed.lexemes), file, import).run();
  if (number == 0) file.expected = std::move(lexed.expected);
}

}  // namespace flowverify::fv
