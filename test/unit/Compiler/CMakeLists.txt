add_moe_unittest(MoECompilerTests BareContextTest.cpp LINK_LIBS MoECompiler)
target_compile_definitions(MoECompilerTests PRIVATE
  MOE_SOURCE_DIR="${relative_source_dir}")
