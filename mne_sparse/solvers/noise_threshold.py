def noise_threshold(*a): pass
