// What the C library of Linux tells any file that includes one of its headers. Programs ask for it
// in #if, where an unknown name would count as 0.
#pragma once

#define __WORDSIZE 64
#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __BYTE_ORDER __LITTLE_ENDIAN
