#pragma once
#include <stdint.h>
typedef _Bool atomic_bool;
typedef int atomic_int;
typedef unsigned atomic_uint;
typedef long atomic_long;
typedef unsigned long atomic_ulong;
typedef size_t atomic_size_t;
