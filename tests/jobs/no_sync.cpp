// These take the place of the C library's. A simulated crash loses nothing that the kernel holds, and waiting for the
// disk would be most of the tests' time.

#include <unistd.h>

extern "C" int fsync(int /*fd*/) { return 0; }
extern "C" int fdatasync(int /*fd*/) { return 0; }
