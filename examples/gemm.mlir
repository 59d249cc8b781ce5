// C += A * B on n-by-n matrices in flat buffers, as a naive front end emits it.
// Try: oxlir-opt examples/gemm.mlir --optimize-loops
func.func @gemm(%n: index, %a: memref<?xf64>, %b: memref<?xf64>, %c: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      scf.for %k = %c0 to %n step %c1 {
        %row = arith.muli %i, %n : index
        %ik = arith.addi %row, %k : index
        %ij = arith.addi %row, %j : index
        %inner_row = arith.muli %k, %n : index
        %kj = arith.addi %inner_row, %j : index
        %x = memref.load %a[%ik] : memref<?xf64>
        %y = memref.load %b[%kj] : memref<?xf64>
        %old = memref.load %c[%ij] : memref<?xf64>
        %product = arith.mulf %x, %y : f64
        %new = arith.addf %old, %product : f64
        memref.store %new, %c[%ij] : memref<?xf64>
      }
    }
  }
  return
}

// Multiplies two 8-by-8 matrices, and returns the sum of each element of the result times its position.
func.func @main() -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 8 : index
  %size = arith.constant 64 : index
  %zero = arith.constant 0.0 : f64
  %ten = arith.constant 10.0 : f64
  %a = memref.alloc(%size) : memref<?xf64>
  %b = memref.alloc(%size) : memref<?xf64>
  %c = memref.alloc(%size) : memref<?xf64>
  scf.for %p = %c0 to %size step %c1 {
    %int = arith.index_cast %p : index to i64
    %x = arith.sitofp %int : i64 to f64
    %y = arith.subf %x, %ten : f64
    memref.store %x, %a[%p] : memref<?xf64>
    memref.store %y, %b[%p] : memref<?xf64>
    memref.store %zero, %c[%p] : memref<?xf64>
  }
  func.call @gemm(%n, %a, %b, %c) : (index, memref<?xf64>, memref<?xf64>, memref<?xf64>) -> ()
  %sum = scf.for %p = %c0 to %size step %c1 iter_args(%so_far = %zero) -> (f64) {
    %position = memref.load %a[%p] : memref<?xf64>
    %element = memref.load %c[%p] : memref<?xf64>
    %weighted = arith.mulf %position, %element : f64
    %next = arith.addf %so_far, %weighted : f64
    scf.yield %next : f64
  }
  memref.dealloc %a : memref<?xf64>
  memref.dealloc %b : memref<?xf64>
  memref.dealloc %c : memref<?xf64>
  %checksum = arith.fptosi %sum : f64 to i64
  return %checksum : i64
}
