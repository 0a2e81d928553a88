#pragma once

// Users' text may hold any bytes. These escape it, so that no output format reads it as markup or as a
// command.

#include <string>
#include <string_view>

namespace flowverify::report {

// One line of valid UTF-8. Control characters, marks that reorder text and stray bytes are spelt out, as in
// \n, \u202e and \xff.
std::string printable(std::string_view text);

// The same, but line breaks and tabs stay.
std::string printable_lines(std::string_view text);

// Cut to about `most` bytes, at a character's end, with "..." after it.
std::string shortened(std::string_view text, size_t most);

std::string markup_text(std::string_view text);  // for XML and HTML, in an element or a quoted attribute
std::string json_string(std::string_view text);  // with its quotes
std::string csv_text(std::string_view text);     // a field that no spreadsheet takes for a formula

std::string replace_all(std::string text, std::string_view from, std::string_view to);

}  // namespace flowverify::report
