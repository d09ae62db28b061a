// The real header prints complex numbers to the host's streams, which NVRTC cannot compile.
