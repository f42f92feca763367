add_moe_library(MoESupport
  Arithmetic.cpp
  )
