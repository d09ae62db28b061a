// NVRTC has malloc, free and abs built in.
#pragma once

// The C library of Linux defines BYTE_ORDER here too, and programs count on that.
#include <endian.h>

#ifndef EXIT_SUCCESS
#define EXIT_SUCCESS 0
#endif
#ifndef EXIT_FAILURE
#define EXIT_FAILURE 1
#endif
#ifndef RAND_MAX
#ifdef __LP64__
#define RAND_MAX 2147483647
#else
#define RAND_MAX 32767
#endif
#endif
