// A test compiles this with and without LEAVE_OUT, which must not compile.

#include "base/bytes.h"

struct Pair {
  int first = 0;
  std::string second;
#ifdef LEAVE_OUT
  FLOWVERIFY_FIELDS(first)
#else
  FLOWVERIFY_FIELDS(first, second)
#endif
};
