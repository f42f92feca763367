add_moe_library(MoESupport
  Arithmetic.cpp
  TensorBuilder.cpp

  LINK_LIBS
  MLIRArithDialect
  MLIRArithUtils
  MLIRLinalgDialect
  MLIRMathDialect
  MLIRSCFDialect
  MLIRTensorDialect
  )
