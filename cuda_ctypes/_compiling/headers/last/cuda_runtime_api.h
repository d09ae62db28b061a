// For machines without the real header. What device code needs of it is built into NVRTC.
