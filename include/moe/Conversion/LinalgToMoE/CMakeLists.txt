add_moe_passes(LinalgToMoE)
