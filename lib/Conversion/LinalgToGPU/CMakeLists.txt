add_moe_library(MoELinalgToGPU
  LinalgToGPU.cpp
  LoopKernel.cpp
  LoopNest.cpp
  View.cpp

  LINK_LIBS
  MoEKernels
  MLIRAffineUtils
  MLIRControlFlowDialect
  MLIRLinalgDialect
  MLIRPass
  )
