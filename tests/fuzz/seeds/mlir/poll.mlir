"tt.func"() <{sym_name = "k"}> ({
^bb0(%p: !tt.ptr<i32>, %table: !tt.ptr<i64>, %n: i32):
  %zero = "arith.constant"() <{value = 0 : i32}> : () -> (i32)
  %one = "arith.constant"() <{value = 1 : i32}> : () -> (i32)
  %lanes = "tt.make_range"() <{end = 4 : i32, start = 0 : i32}> : () -> (tensor<4xi32>)
  %sevens = "arith.constant"() <{value = dense<7> : tensor<4xi32>}> : () -> (tensor<4xi32>)
  %ns = "tt.splat"(%n) : (i32) -> (tensor<4xi32>)
  %mask = "arith.cmpi"(%lanes, %ns) <{predicate = 2 : i64}> : (tensor<4xi32>, tensor<4xi32>) -> (tensor<4xi1>)
  %base = "tt.splat"(%p) : (!tt.ptr<i32>) -> (tensor<4x!tt.ptr<i32>>)
  %ps = "tt.addptr"(%base, %lanes) : (tensor<4x!tt.ptr<i32>>, tensor<4xi32>) -> (tensor<4x!tt.ptr<i32>>)
  %first = "tt.load"(%ps, %mask, %sevens) <{isVolatile = true, operandSegmentSizes = array<i32: 1, 1, 1>}> : (tensor<4x!tt.ptr<i32>>, tensor<4xi1>, tensor<4xi32>) -> (tensor<4xi32>)
  %last = "scf.while"(%first) ({
  ^bb0(%v: tensor<4xi32>):
    %hit = "arith.cmpi"(%v, %sevens) <{predicate = 0 : i64}> : (tensor<4xi32>, tensor<4xi32>) -> (tensor<4xi1>)
    %both = "arith.andi"(%hit, %mask) : (tensor<4xi1>, tensor<4xi1>) -> (tensor<4xi1>)
    %wide = "arith.extui"(%both) : (tensor<4xi1>) -> (tensor<4xi32>)
    %flat = "tt.reshape"(%wide) <{allow_reorder}> : (tensor<4xi32>) -> (tensor<4xi32>)
    %count = "tt.reduce"(%flat) <{axis = 0 : i32}> ({
    ^bb0(%x: i32, %y: i32):
      %z = "arith.addi"(%x, %y) : (i32, i32) -> (i32)
      "tt.reduce.return"(%z) : (i32) -> ()
    }) : (tensor<4xi32>) -> (i32)
    %waits = "arith.cmpi"(%count, %zero) <{predicate = 4 : i64}> : (i32, i32) -> (i1)
    "scf.condition"(%waits, %v) : (i1, tensor<4xi32>) -> ()
  }, {
  ^bb0(%old: tensor<4xi32>):
    %again = "tt.load"(%ps, %mask, %sevens) <{isVolatile = true, operandSegmentSizes = array<i32: 1, 1, 1>}> : (tensor<4x!tt.ptr<i32>>, tensor<4xi1>, tensor<4xi32>) -> (tensor<4xi32>)
    "scf.yield"(%again) : (tensor<4xi32>) -> ()
  }) : (tensor<4xi32>) -> (tensor<4xi32>)
  "tt.store"(%ps, %last, %mask) : (tensor<4x!tt.ptr<i32>>, tensor<4xi32>, tensor<4xi1>) -> ()
  "tt.return"() : () -> ()
}) : () -> ()
