#include "source_editor.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>
#include <sstream>
#include <stdexcept>

namespace flowverify::judge {
namespace {

class SourceEditor {
 public:
  explicit SourceEditor(const std::string& text) {
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);)
      lines_.push_back({line, static_cast<int>(lines_.size()) + 1});
  }

  std::string apply(const std::string& edit) {
    static const std::string kPlace = R"((?:the (?:\S+|first statement) on )?line (\d+))";
    static const std::regex kInsert(R"(put a `(\w+)` (before|after) )" + kPlace);
    static const std::regex kMove("move " + kPlace + " (above|below) " + kPlace);
    static const std::regex kDepend("make " + kPlace + " depend on " + kPlace);
    static const std::regex kOrder("make " + kPlace + R"( `(\w+)`)");
    static const std::regex kScope("give " + kPlace + " system scope");
    static const std::regex kAtLeast("use `>=` in " + kPlace);
    static const std::regex kAdd("add `(.*)` to the value in " + kPlace);
    std::smatch words;
    const auto line = [&](int group) { return find(std::stoi(words[group])); };
    if (std::regex_match(edit, words, kInsert)) {
      lines_.insert(words[2] == "before" ? line(3) : end_of(line(3)), Line{words[1]});
      return "put " + words[1].str();
    }
    if (std::regex_match(edit, words, kMove)) {
      const std::vector<Line> moved(line(1), end_of(line(1)));
      lines_.erase(line(1), end_of(line(1)));
      lines_.insert(words[2] == "above" ? line(3) : end_of(line(3)), moved.begin(), moved.end());
      return "move " + words[2].str();
    }
    if (std::regex_match(edit, words, kDepend)) {
      add_dependency(line(1), line(2));
      return "depend";
    }
    if (std::regex_match(edit, words, kOrder)) {
      replace(line(1), "relaxed|acquire|release", words[2]);
      return "order";
    }
    if (std::regex_match(edit, words, kScope)) {
      replace(line(1), "device", "system");
      return "scope";
    }
    if (std::regex_match(edit, words, kAtLeast)) {
      replace(line(1), "==", ">=");
      return "at least";
    }
    if (std::regex_match(edit, words, kAdd)) {
      replace(line(2), "(>=|==|>|<=|<|!=|, set) ", "$1 " + words[1].str() + " + ");
      return "add to value";
    }
    throw std::invalid_argument("no such edit: " + edit);
  }

  EditedSource result() const {
    EditedSource edited{.old_lines = {0}};
    for (const Line& line : lines_) {
      edited.text += line.text + "\n";
      edited.old_lines.push_back(line.number);
    }
    return edited;
  }

 private:
  struct Line {
    std::string text;
    int number = 0;
  };
  using Position = std::vector<Line>::iterator;

  static int64_t blocks_opened(const Line& line) {
    return std::ranges::count(line.text, '{') - std::ranges::count(line.text, '}');
  }

  Position find(int number) {
    const auto found = std::ranges::find(lines_, number, &Line::number);
    if (found == lines_.end()) throw std::invalid_argument(fmt::format("no line {}", number));
    return found;
  }

  // Just past the statement that starts on a line, with its blocks.
  static Position end_of(Position line) {
    int64_t open = blocks_opened(*line++);
    while (open > 0) open += blocks_opened(*line++);
    return line;
  }

  static void replace(Position line, const std::string& pattern, const std::string& replacement) {
    const std::string text = std::regex_replace(line->text, std::regex(pattern), replacement);
    if (text == line->text) throw std::invalid_argument("it asks for what the line already has: " + text);
    line->text = text;
  }

  // A statement that gives no token is followed through the tensor that it writes.
  void add_dependency(Position later, Position earlier) {
    static const std::regex kEffect(R"(\s*(?:(\w+) = )?((?:async )?(?:put|signal|wait|clear|get)\(.*))");
    static const std::regex kAssignment(R"(\s*(\w+)(?:\[.*\])? \+?= .*)");
    const auto follow = [&](const std::string& name) {
      later->text += (later->text.find(" after ") == std::string::npos ? " after " : ", ") + name;
    };
    const std::string text = earlier->text;
    std::smatch words;
    if (!std::regex_match(text, words, kEffect)) {
      if (!std::regex_match(text, words, kAssignment))
        throw std::invalid_argument("nothing to follow: " + text);
      return follow(words[1]);
    }
    const std::string token = fmt::format("done{}_{}", earlier->number, later->number);
    const std::string name = words[1].matched ? words[1].str() : token + "_one";
    earlier->text = fmt::format("{} = {}; {} += join({})", name, words[2].str(), token, name);
    follow(token);
    // The tokens are collected from the start of the outermost statement that holds only the earlier line.
    auto outermost = earlier;
    for (auto line = earlier; line != lines_.begin(); --line) {
      if (blocks_opened(*line) > 0 && end_of(line) > earlier && end_of(line) <= later) outermost = line;
    }
    lines_.insert(outermost, Line{token + " = join()"});
  }

  std::vector<Line> lines_;
};

}  // namespace

EditedSource follow_help(const std::string& text, const std::string& help) {
  const std::string separator = "; and ";
  const size_t reason_end = help.find(", so ");
  std::string edits =
      help.substr(reason_end == std::string::npos ? help.find(": ") + 2 : reason_end + 5) + separator;
  SourceEditor editor(text);
  std::vector<std::string> done;
  for (size_t end = 0; (end = edits.find(separator)) != std::string::npos;
       edits.erase(0, end + separator.size()))
    done.push_back(editor.apply(edits.substr(0, end)));
  EditedSource edited = editor.result();
  edited.done = std::move(done);
  return edited;
}

}  // namespace flowverify::judge
