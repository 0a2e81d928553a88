#pragma once

#include "draft.h"

namespace flowverify::word_judge {

// An op of any kind that holds no others, on the given storage. It may need mending.
Op random_op(Draft& draft, const Slice& word, const Slice& data);

Test random_test(Draft& draft);

}  // namespace flowverify::word_judge
