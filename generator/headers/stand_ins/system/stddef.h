/* Stands in for the C library. The generator knows these type names, whatever they are declared as. */
#pragma once
typedef int size_t, ssize_t, ptrdiff_t, intptr_t, uintptr_t;
typedef int int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t;
#ifdef _WIN32
typedef unsigned short wchar_t;
#elif defined(__aarch64__)
typedef unsigned wchar_t;
#else
typedef int wchar_t;
#endif
#define NULL ((void *)0)
