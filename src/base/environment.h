#pragma once

#include <cstdlib>
#include <string>

namespace flowverify {

// A variable of this process's environment. It is empty if it is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace flowverify
