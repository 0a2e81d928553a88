#pragma once

#include <memory>

#include "frontend/order_judge.h"
#include "ir/program.h"

namespace flowverify::verify {

// The OrderJudge that front ends are given. It runs the program in this process, and answers from its trace.
std::unique_ptr<frontend::ProvedOrder> prove_order(ir::Program program);

}  // namespace flowverify::verify
