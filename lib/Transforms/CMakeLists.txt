add_moe_library(MoETransforms
  Fuse.cpp
  InferShapes.cpp

  LINK_LIBS
  MoEDialect
  )
