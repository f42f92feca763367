add_moe_library(MoECAPI
  Compiler.cpp

  LINK_LIBS
  MoECompiler
  )
