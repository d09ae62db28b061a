#include <stddef.h>
#include <stdint.h>

typedef struct Node Node;
struct Tree { Node *root; };
struct Node { Node *next; struct Tree children; };

typedef struct {
    char name[8];
    char reserved[16 - sizeof(size_t)];
    unsigned char key[4];
    short grid[2][3];
    long count;
    const char *from;
} Fields;

typedef struct Tagged_st {
    int kind;
    union {
        int number;
        struct { float x, y; };
    };
    struct { uint8_t low, high; } first, second;
} Tagged;

struct __attribute__((aligned(16))) Vector { float x, y, z; };
typedef struct { char c; } __attribute__((aligned(32))) Line;
struct Holder { char before; struct Vector vector; _Alignas(64) int late; char after __attribute__((aligned(8))); };
union __attribute__((aligned(16))) Wide { int i; char text[5]; };

struct __attribute__((packed)) Packed { char c; int i; };
#pragma pack(push, 2)
struct PackedToTwo { char c; long long i; };
#pragma pack(pop)
struct Unpacked { char c; long long i; };

struct Flags { int before; unsigned a : 1, b : 7, c : 30; int after; };
struct Flexible { int length; double items[]; };
typedef struct Clash *Clash;
struct Clash { int x; };
