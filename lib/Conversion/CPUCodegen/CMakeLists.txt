add_moe_library(MoECPUCodegen
  BF16AsI16.cpp
  DotProducts.cpp
  ExpandArithmetic.cpp
  KeepLoopsRolled.cpp
  KernelBuilder.cpp
  LowerToLoops.cpp
  Matmul.cpp
  OuterProducts.cpp
  TileMatmuls.cpp
  VectorizeMatmuls.cpp
  WidenRows.cpp

  LINK_LIBS
  MoESupport
  )
