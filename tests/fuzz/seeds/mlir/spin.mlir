"tt.func"() <{sym_name = "k"}> ({
^bb0(%p: !tt.ptr<i32>, %table: !tt.ptr<i64>, %n: i32):
  %zero = "arith.constant"() <{value = 0 : i32}> : () -> (i32)
  %one = "arith.constant"() <{value = 1 : i32}> : () -> (i32)
  %first_base = "tt.load"(%table) <{isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (!tt.ptr<i64>) -> (i64)
  %first_at = "tt.int_to_ptr"(%first_base) : (i64) -> (!tt.ptr<i32>)
  %first = "tt.atomic_cas"(%first_at, %one, %zero) <{scope = 3 : i32, sem = 2 : i32}> : (!tt.ptr<i32>, i32, i32) -> (i32)
  "ttg.barrier"() : () -> ()
  %last = "scf.while"(%first) ({
  ^bb0(%v: i32):
    %waits = "arith.cmpi"(%v, %one) <{predicate = 1 : i64}> : (i32, i32) -> (i1)
    "scf.condition"(%waits, %v) : (i1, i32) -> ()
  }, {
  ^bb0(%old: i32):
    %again_base = "tt.load"(%table) <{isVolatile = false, operandSegmentSizes = array<i32: 1, 0, 0>}> : (!tt.ptr<i64>) -> (i64)
    %again_at = "tt.int_to_ptr"(%again_base) : (i64) -> (!tt.ptr<i32>)
    %again = "tt.atomic_cas"(%again_at, %one, %zero) <{scope = 3 : i32, sem = 2 : i32}> : (!tt.ptr<i32>, i32, i32) -> (i32)
    "ttg.barrier"() : () -> ()
    "scf.yield"(%again) : (i32) -> ()
  }) : (i32) -> (i32)
  %sum, %same = "scf.for"(%zero, %n, %one, %last, %n) ({
  ^bb0(%i: i32, %total: i32, %limit: i32):
    %low = "arith.cmpi"(%total, %limit) <{predicate = 2 : i64}> : (i32, i32) -> (i1)
    %next = "scf.if"(%low) ({
      %more = "arith.addi"(%total, %i) : (i32, i32) -> (i32)
      "scf.yield"(%more) : (i32) -> ()
    }, {
      %id = "tt.elementwise_inline_asm"() <{asm_string = "mov.u32 $0, %ntid.x;", constraints = "=r", packed_element = 1 : i32, pure = true}> : () -> (i32)
      "scf.yield"(%id) : (i32) -> ()
    }) : (i1) -> (i32)
    "scf.yield"(%next, %limit) : (i32, i32) -> ()
  }) : (i32, i32, i32, i32, i32) -> (i32, i32)
  "tt.store"(%p, %sum) : (!tt.ptr<i32>, i32) -> ()
  "tt.return"() : () -> ()
}) : () -> ()
