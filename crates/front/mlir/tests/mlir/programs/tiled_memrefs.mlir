#map = affine_map<(d0) -> (-d0 + 6, 4)>
#map1 = affine_map<(d0) -> (-d0 + 20, 8)>
#map2 = affine_map<(d0) -> (0, d0)>
module {
  func.func @f(%arg0: memref<6x20xf16>, %arg1: memref<20xf16>, %arg2: memref<6xf32>) {
    %0 = ub.poison : f32
    %1 = ub.poison : f16
    %c0 = arith.constant 0 : index
    %c6 = arith.constant 6 : index
    %c20 = arith.constant 20 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    scf.for %arg3 = %c0 to %c6 step %c4 {
      scf.for %arg4 = %c0 to %c20 step %c8 {
        %2 = affine.min #map(%arg3)
        %3 = affine.min #map1(%arg4)
        %subview = memref.subview %arg0[%arg3, %arg4] [%2, %3] [1, 1] : memref<6x20xf16> to memref<?x?xf16, strided<[20, 1], offset: ?>>
        %subview_0 = memref.subview %arg1[%arg4] [%3] [1] : memref<20xf16> to memref<?xf16, strided<[1], offset: ?>>
        %subview_1 = memref.subview %arg2[%arg3] [%2] [1] : memref<6xf32> to memref<?xf32, strided<[1], offset: ?>>
        %4 = vector.create_mask %2, %3 : vector<4x8xi1>
        %5 = vector.mask %4 { vector.transfer_read %subview[%c0, %c0], %1 {in_bounds = [true, true]} : memref<?x?xf16, strided<[20, 1], offset: ?>>, vector<4x8xf16> } : vector<4x8xi1> -> vector<4x8xf16>
        %6 = vector.create_mask %3 : vector<8xi1>
        %7 = vector.mask %6 { vector.transfer_read %subview_0[%c0], %1 {in_bounds = [true, true], permutation_map = #map2} : memref<?xf16, strided<[1], offset: ?>>, vector<4x8xf16> } : vector<8xi1> -> vector<4x8xf16>
        %8 = vector.create_mask %2 : vector<4xi1>
        %9 = vector.mask %8 { vector.transfer_read %subview_1[%c0], %0 {in_bounds = [true]} : memref<?xf32, strided<[1], offset: ?>>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
        %10 = arith.extf %5 : vector<4x8xf16> to vector<4x8xf32>
        %11 = arith.extf %7 : vector<4x8xf16> to vector<4x8xf32>
        %12 = arith.mulf %10, %11 : vector<4x8xf32>
        %13 = vector.mask %4 { vector.multi_reduction <add>, %12, %9 [1] : vector<4x8xf32> to vector<4xf32> } : vector<4x8xi1> -> vector<4xf32>
        vector.mask %8 { vector.transfer_write %13, %subview_1[%c0] {in_bounds = [true]} : vector<4xf32>, memref<?xf32, strided<[1], offset: ?>> } : vector<4xi1>
      }
    }
    return
  }
  module attributes {transform.with_named_sequence} {
    transform.named_sequence @__transform_main(%arg0: !transform.any_op {transform.readonly}) {
      %0 = transform.structured.match ops{["linalg.matvec"]} in %arg0 : (!transform.any_op) -> !transform.any_op
      %tiled_linalg_op, %loops:2 = transform.structured.tile_using_for %0 tile_sizes [4, 8] : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
      transform.structured.vectorize %tiled_linalg_op vector_sizes [4, 8] : !transform.any_op
      transform.yield 
    }
  }
}

