#pragma once

#include <string_view>

#include "ir/folded.h"

namespace flowverify::ir {

// The part of a Protocol for a `sync`, at which the agents of one rank meet.
inline constexpr Protocol kSyncs = 1U << kProtocolNames.size();
inline constexpr std::string_view kNameOfSyncs = "sync";

}  // namespace flowverify::ir
