add_moe_unittest(DialectTests OpsTest.cpp LINK_LIBS MoEDialect)
