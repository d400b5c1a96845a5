func.func @softmax(%scores: vector<4x[4]xf32>) -> vector<4x[4]xf32> {
  %lowest = arith.constant dense<0xFF800000> : vector<4xf32>
  %zero = arith.constant dense<0.0> : vector<4xf32>
  %max = vector.multi_reduction <maxnumf>, %scores, %lowest [1] : vector<4x[4]xf32> to vector<4xf32>
  %max_columns = vector.broadcast %max : vector<4xf32> to vector<[4]x4xf32>
  %max_rows = vector.transpose %max_columns, [1, 0] : vector<[4]x4xf32> to vector<4x[4]xf32>
  %shifted = arith.subf %scores, %max_rows : vector<4x[4]xf32>
  %exps = math.exp %shifted : vector<4x[4]xf32>
  %sum = vector.multi_reduction <add>, %exps, %zero [1] : vector<4x[4]xf32> to vector<4xf32>
  %sum_column = vector.shape_cast %sum : vector<4xf32> to vector<4x1xf32>
  %sum_rows = vector.broadcast %sum_column : vector<4x1xf32> to vector<4x[4]xf32>
  %result = arith.divf %exps, %sum_rows : vector<4x[4]xf32>
  return %result : vector<4x[4]xf32>
}
