#layout = #ttg.blocked<{order = [0]}>
!flag = !tt.ptr<i32>
"builtin.module"() ({
  "tt.func"() <{function_type = (!flag, i1) -> (), sym_name = "k", sym_visibility = "public"}> ({
  ^bb0(%p: !flag loc("p"(#a)), %c: i1, %d: !tt.tensordesc<2x2xui8>):
    %0 = "arith.constant"() <{value = dense<"0x01000200"> : tensor<2xi16, #layout>}> : () -> tensor<2xi16>
    %1 = "arith.constant"() <{value = dense<[[1.5e+00, 0x7FC00000]]> : tensor<1x2xf32>}> : () -> tensor<1x2xf32>
    %2:2 = "tt.split"(%1) : (tensor<1x2xf32>) -> (tensor<1xf32>, tensor<1xf32>) loc(#b)
    %3 = "tt.call"(%c) <{callee = @"pick(1)"}> : (i1) -> i32 loc(fused[unknown, #a])
    "tt.store"(%p, %3) : (!flag, i32) -> ()
    "tt.print"(%0, %2#1) {prefix = "a\0A\22", sizes = array<i32: 1, 0>, unit} : (tensor<2xi16>, tensor<1xf32>) -> ()
    "tt.return"() : () -> ()
  }) : () -> ()
  "tt.func"() <{sym_name = "pick(1)", sym_visibility = "private"}> ({
  ^bb0(%c: i1):
    %0 = "arith.constant"() <{value = -1 : i32}> : () -> i32
    "cf.cond_br"(%c, %0)[^bb1, ^bb2] <{operandSegmentSizes = array<i32: 1, 1, 0>}> : (i1, i32) -> ()
  ^bb1(%x: i32):  // 2 preds
    "tt.return"(%x) : (i32) -> () loc(#b)
  ^bb2:
    %1 = "tt.get_program_id"() <{axis = 0 : i32}> : () -> i32
    "cf.br"(%1)[^bb1] : (i32) -> ()
  }) : () -> ()
}) : () -> ()
#a = loc("k.py":1:2 to :9)
#b = loc(callsite("f.py":3:4 at #a))
