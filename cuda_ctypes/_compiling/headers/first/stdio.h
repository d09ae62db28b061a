// NVRTC has printf built in, and device code can call nothing else of this header.
#pragma once
#include <cuda_ctypes/linux.h>

#ifndef EOF
#define EOF (-1)
#endif
