add_moe_passes(LinalgToGPU)
