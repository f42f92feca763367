add_moe_library(MoEToGPU
  MoEToGPU.cpp
  OpLowering.cpp

  LINK_LIBS
  MoEDialect
  MoEKernels
  )
