#pragma once

// Each throws InputError.

#include <span>

#include "cli/arguments.h"
#include "cli/role.h"
#include "results/model.h"

namespace flowverify::cli {

// Gives this process's exit status, which under mpirun is 0 on all ranks but the first.
int verify_command(Arguments arguments, const Role& role, std::span<char* const> words);

Status report_command(const Arguments& arguments);
Status print_command(const Arguments& arguments);
Status replay_command(const Arguments& arguments);

// How many ranks a job has if its cases would take any number.
inline constexpr int kUsualRanks = 4;

Status status_of(results::Verdict verdict);
Status status_of(const results::Results& results);

}  // namespace flowverify::cli
