typedef enum Color_enum { RED, GREEN = 5, BLUE, AZURE = BLUE, ALL = RED | GREEN | BLUE } Color;
enum Signed { BELOW = -1, ZERO };
enum Unsigned { HIGH = 0xFFFFFFFF };
typedef enum { OFF, ON __attribute__((deprecated)) } Switch;
enum { LOOSE = 3, LOOSER };
enum Keywords { None, lambda };

typedef struct {
    Color colors[LOOSE];
    enum { INNER = 9 } inner;
    enum Signed sign;
} Palette;

#define FAVOURITE GREEN
#define Colour Color
