"builtin.module"() ({
  "tt.func"() <{function_type = (!tt.ptr<i32>, !tt.ptr<i32>) -> (), sym_name = "put", sym_visibility = "public"}> ({
  ^bb0(%to: !tt.ptr<i32> loc("k.py":1:1), %value: !tt.ptr<i32> loc("k.py":1:1)):
    %0 = "tt.load"(%value) <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (!tt.ptr<i32>) -> i32 loc("k.py":2:5)
    "tt.store"(%to, %0) : (!tt.ptr<i32>, i32) -> () loc("k.py":2:5)
    "tt.return"() : () -> () loc("k.py":3:1)
  }) : () -> () loc("k.py":1:1)
}) : () -> () loc("k.py":1:1)
