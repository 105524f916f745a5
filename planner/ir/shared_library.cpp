#include "planner/ir/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "planner/ir/error.hpp"

namespace cleave {

SharedLibrary::SharedLibrary(const char* file, const char* package)
    : package_(package), handle_(::dlopen(file, RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) fail();
}

void* SharedLibrary::address_of(const char* name) const {
  void* const address = ::dlsym(handle_, name);
  if (address == nullptr) fail();
  return address;
}

void SharedLibrary::fail() const {
  throw RunError(fmt::format("error: cannot load a library that this job needs: {}; install {} on every host",
                             ::dlerror(), package_));
}

}  // namespace cleave
