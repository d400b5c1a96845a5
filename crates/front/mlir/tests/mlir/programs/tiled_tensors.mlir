#map = affine_map<(d0) -> (-d0 + 6, 4)>
#map1 = affine_map<(d0) -> (-d0 + 20, 8)>
#map2 = affine_map<(d0) -> (d0 - 1)>
#map3 = affine_map<(d0) -> (0, d0)>
module {
  func.func @f(%arg0: tensor<6x20xf32>, %arg1: tensor<20xf32>, %arg2: tensor<6xf32>) -> tensor<6xf32> {
    %c0 = arith.constant 0 : index
    %c0_0 = arith.constant 0 : index
    %c6 = arith.constant 6 : index
    %c20 = arith.constant 20 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %0 = scf.for %arg3 = %c0 to %c6 step %c4 iter_args(%arg4 = %arg2) -> (tensor<6xf32>) {
      %1 = scf.for %arg5 = %c0_0 to %c20 step %c8 iter_args(%arg6 = %arg4) -> (tensor<6xf32>) {
        %c6_1 = arith.constant 6 : index
        %2 = affine.min #map(%arg3)
        %c20_2 = arith.constant 20 : index
        %3 = affine.min #map1(%arg5)
        %4 = affine.apply #map2(%2)
        %5 = affine.apply #map2(%3)
        %6 = affine.apply #map2(%2)
        %7 = affine.apply #map2(%3)
        %8 = affine.apply #map2(%3)
        %9 = affine.apply #map2(%2)
        %extracted_slice = tensor.extract_slice %arg0[%arg3, %arg5] [%2, %3] [1, 1] : tensor<6x20xf32> to tensor<?x?xf32>
        %extracted_slice_3 = tensor.extract_slice %arg1[%arg5] [%3] [1] : tensor<20xf32> to tensor<?xf32>
        %extracted_slice_4 = tensor.extract_slice %arg6[%arg3] [%2] [1] : tensor<6xf32> to tensor<?xf32>
        %c0_5 = arith.constant 0 : index
        %dim = tensor.dim %extracted_slice, %c0_5 : tensor<?x?xf32>
        %c1 = arith.constant 1 : index
        %dim_6 = tensor.dim %extracted_slice, %c1 : tensor<?x?xf32>
        %c0_7 = arith.constant 0 : index
        %10 = ub.poison : f32
        %11 = vector.create_mask %dim, %dim_6 : vector<4x8xi1>
        %12 = vector.mask %11 { vector.transfer_read %extracted_slice[%c0_7, %c0_7], %10 {in_bounds = [true, true]} : tensor<?x?xf32>, vector<4x8xf32> } : vector<4x8xi1> -> vector<4x8xf32>
        %13 = ub.poison : f32
        %14 = vector.create_mask %dim_6 : vector<8xi1>
        %15 = vector.mask %14 { vector.transfer_read %extracted_slice_3[%c0_7], %13 {in_bounds = [true, true], permutation_map = #map3} : tensor<?xf32>, vector<4x8xf32> } : vector<8xi1> -> vector<4x8xf32>
        %16 = ub.poison : f32
        %17 = vector.create_mask %dim : vector<4xi1>
        %18 = vector.mask %17 { vector.transfer_read %extracted_slice_4[%c0_7], %16 {in_bounds = [true]} : tensor<?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
        %19 = arith.mulf %12, %15 : vector<4x8xf32>
        %20 = vector.mask %11 { vector.multi_reduction <add>, %19, %18 [1] : vector<4x8xf32> to vector<4xf32> } : vector<4x8xi1> -> vector<4xf32>
        %c0_8 = arith.constant 0 : index
        %21 = vector.mask %17 { vector.transfer_write %20, %extracted_slice_4[%c0_8] {in_bounds = [true]} : vector<4xf32>, tensor<?xf32> } : vector<4xi1> -> tensor<?xf32>
        %22 = affine.apply #map2(%2)
        %23 = affine.apply #map2(%3)
        %24 = affine.apply #map2(%2)
        %inserted_slice = tensor.insert_slice %21 into %arg6[%arg3] [%2] [1] : tensor<?xf32> into tensor<6xf32>
        scf.yield %inserted_slice : tensor<6xf32>
      }
      scf.yield %1 : tensor<6xf32>
    }
    return %0 : tensor<6xf32>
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

