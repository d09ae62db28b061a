// C++ has all of this built in.
