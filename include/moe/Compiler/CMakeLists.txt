add_moe_passes(MoECompiler)
