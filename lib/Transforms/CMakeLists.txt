add_moe_library(MoETransforms
  Fuse.cpp
  InferShapes.cpp
  Layer.cpp

  LINK_LIBS
  MoEDialect
  MLIRFuncDialect
  MLIRPass
  MLIRTilingInterface
  MLIRTransformUtils
  )
