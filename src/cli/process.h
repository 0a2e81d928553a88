#pragma once

// What /proc says of a process. Where it cannot be read, as for another user's, the answer is empty.

#include <sys/types.h>

#include <span>
#include <string>
#include <vector>

namespace flowverify::cli {

pid_t parent_of(pid_t process);                    // or 0
std::string program_of(pid_t process);             // the executable's name, without its folder
std::vector<std::string> words_of(pid_t process);  // its command line

// A variable of the environment that the process was started with.
std::string variable_of(pid_t process, const std::string& name);

// Whether the name of a program or a variable matches one of these shell patterns.
bool matches_any(const std::string& name, std::span<const char* const> patterns);

}  // namespace flowverify::cli
