#pragma once

#include <string>

namespace flowverify::cli {

// From now on a signal that ends this process first removes the file, and says so if `speak`.
void clean_up_on_signals(const std::string& unfinished_file, bool speak);

}  // namespace flowverify::cli
