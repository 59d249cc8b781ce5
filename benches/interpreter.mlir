// The interpreter's benchmark, model-written: multiplies two n-by-n integer matrices and hashes the product.
// It keeps to the ops that xDSL's interpreter has, and no constant stands in a loop, where it would count as an op.
func.func @main(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %prime = arith.constant 1000003 : i64
  %byte = arith.constant 255 : i64
  %mask = arith.constant 4294967295 : i64
  %a = memref.alloc() : memref<65536xi64>
  %b = memref.alloc() : memref<65536xi64>
  %size = arith.muli %n, %n : index
  scf.for %i = %c0 to %size step %c1 {
    %x = arith.index_cast %i : index to i64
    %y = arith.muli %x, %prime : i64
    %low = arith.andi %y, %byte : i64
    memref.store %x, %a[%i] : memref<65536xi64>
    memref.store %low, %b[%i] : memref<65536xi64>
  }
  %hash = scf.for %i = %c0 to %n step %c1 iter_args(%outer = %zero) -> (i64) {
    %row = scf.for %j = %c0 to %n step %c1 iter_args(%inner = %outer) -> (i64) {
      %dot = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %zero) -> (i64) {
        %in = arith.muli %i, %n : index
        %ik = arith.addi %in, %k : index
        %kn = arith.muli %k, %n : index
        %kj = arith.addi %kn, %j : index
        %x = memref.load %a[%ik] : memref<65536xi64>
        %y = memref.load %b[%kj] : memref<65536xi64>
        %product = arith.muli %x, %y : i64
        %next = arith.addi %sum, %product : i64
        scf.yield %next : i64
      }
      %scaled = arith.muli %inner, %prime : i64
      %mixed = arith.xori %scaled, %dot : i64
      %kept = arith.andi %mixed, %mask : i64
      scf.yield %kept : i64
    }
    scf.yield %row : i64
  }
  memref.dealloc %a : memref<65536xi64>
  memref.dealloc %b : memref<65536xi64>
  return %hash : i64
}
