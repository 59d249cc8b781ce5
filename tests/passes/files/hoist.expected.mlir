module {
  func.func @scale(%arg0: memref<?xi32>, %arg1: index, %arg2: i32) {
    %0 = arith.muli %arg2, %arg2 : i32
    affine.for %arg3 = 0 to %arg1 {
      memref.store %0, %arg0[%arg3] : memref<?xi32>
    }
    return
  }
}
