add_moe_library(MoECPUCodegen
  DotProducts.cpp
  ExpandArithmetic.cpp
  LowerToLoops.cpp
  TileMatmuls.cpp
  VectorizeMatmuls.cpp
  WidenRows.cpp
  )
