add_moe_library(MoESupport
  Arithmetic.cpp

  LINK_LIBS
  MLIRArithDialect
  MLIRArithUtils
  MLIRMathDialect
  )
