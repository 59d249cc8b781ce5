// CHECK-LABEL: func.func @scale(
// CHECK-SAME:    %[[DATA:.*]]: memref<?xi32>, %[[N:.*]]: index, %[[K:.*]]: i32)
// CHECK:       %[[SQUARE:.*]] = arith.muli %[[K]], %[[K]]
// CHECK-NEXT:  affine.for %[[I:.*]] = 0 to %[[N]] {
// CHECK-NEXT:    memref.store %[[SQUARE]], %[[DATA]][%[[I]]]
func.func @scale(%data: memref<?xi32>, %n: index, %k: i32) {
  affine.for %i = 0 to %n {
    %square = arith.muli %k, %k : i32
    memref.store %square, %data[%i] : memref<?xi32>
  }
  return
}
