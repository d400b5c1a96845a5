// Every shape of syntax that the front end reads.
!rows = vector<2x3xf32>

module @outer attributes {test.note = "a } in a string"} {
  func.func private @declared(f32) -> f32

  func.func @assorted(%x: !rows {test.flag}, %k: vector<2x3xi1>, %n: index, %i: vector<6xi8>, %c: f32)
      -> (vector<2xf32>, f32 {test.list = [1, 2]}, vector<6xi32>, vector<3xf32>, f64, f32, vector<2xi8>)
      attributes {llvm.emit_c_interface} {
    %seed = arith.constant dense<[1.0, -2.5e1]> : vector<2xf32>
    %rows = vector.mask %k {
      vector.multi_reduction <add>, %x, %seed [1] : !rows to vector<2xf32>
    } : vector<2x3xi1> -> vector<2xf32>
    %first = vector.extract %x[0] : vector<3xf32> from !rows
    %head = vector.create_mask %n : vector<3xi1>
    %top = vector.mask %head {
      vector.reduction <maxnumf>, %first, %c fastmath<nnan,reassoc> {test.tag = 3 : i32} : vector<3xf32> into f32
    } : vector<3xi1> -> f32
    %twice = arith.addi %i, %i overflow<nsw> : vector<6xi8>
    %less = arith.cmpi ult, %i, %twice : vector<6xi8>
    %some = vector.constant_mask [4] : vector<6xi1>
    %both = arith.andi %less, %some : vector<6xi1>
    %chosen = arith.select %both, %i, %twice : vector<6xi1>, vector<6xi8>
    %wide = arith.extsi %chosen : vector<6xi8> to vector<6xi32>
    %above = arith.cmpf ugt, %top, %c fastmath<contract> : f32
    %patched = vector.insert %top, %first[1] : f32 into vector<3xf32>
    %either = arith.select %above, %first, %patched : vector<3xf32>
    %all = vector.multi_reduction <minimumf>, %x, %c [0, 1] : !rows to f32
    %double = arith.extf %all : f32 to f64
    %square = arith.mulf %double, %double : f64
    %single = arith.truncf %square to_nearest_even : f64 to f32
    %xor = vector.reduction <xor>, %i : vector<6xi8> into i8
    %seven = arith.constant 7 : i8
    %pair = vector.from_elements %xor, %seven : vector<2xi8>
    return %rows, %top, %wide, %either, %square, %single, %pair
      : vector<2xf32>, f32, vector<6xi32>, vector<3xf32>, f64, f32, vector<2xi8>
  }
}
