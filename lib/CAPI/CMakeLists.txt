add_moe_library(MoECAPI
  Compiler.cpp
  Pipeline.cpp

  LINK_LIBS
  MoECompiler
  MLIRBytecodeWriter
  )

# Apart, so that a host can link both this and libmoe_compiler.
add_moe_library(MoERegistration
  Dialect.cpp

  LINK_LIBS
  MoECompiler
  )
