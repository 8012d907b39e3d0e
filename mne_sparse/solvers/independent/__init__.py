"""Independent sources: samples x = mean + s @ mixing, with T samples, D channels and k sources."""
