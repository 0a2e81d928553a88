#pragma once

// Only a verdict may give the status 0, 1 or 3. MPI ends a process by itself, with the status 1, when it
// cannot start and when it cannot lock a file, and calls no error handler first. So this file also takes the
// place of the functions that it ends a process with.

#include <cstdint>
#include <functional>
#include <string_view>

#include "fabric/errors.h"

namespace flowverify::cli {

enum class Status : uint8_t { kPassed = 0, kFailed = 1, kBadInput = fabric::kFailureStatus, kUnchecked = 3 };

// Gives the result of `body`. If a library ends the process before then, the status is kBadInput.
int guard_exit_status(const std::function<int()>& body);

// Writes one line on standard error. It cannot throw, even if that is closed or full.
void print_error(std::string_view message);

}  // namespace flowverify::cli
