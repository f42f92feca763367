add_moe_passes(MoEToGPU)
