add_moe_library(MoETransforms
  Epilogue.cpp
  Fuse.cpp
  FuseElementwise.cpp
  InferShapes.cpp
  Layer.cpp
  MatmulToGemm.cpp
  TilingInterfaceImpl.cpp

  LINK_LIBS
  MoEDialect
  MLIRFuncDialect
  MLIRLinalgTransforms
  MLIRMemRefTransforms
  MLIRPass
  MLIRTilingInterface
  MLIRTransformUtils
  )
