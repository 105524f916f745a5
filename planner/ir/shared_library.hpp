#pragma once

namespace cleave {

/// A library that is loaded only by a process that needs it, since each linked one slows the start of every worker. It
/// stays loaded. Every failure is a RunError that names the package to install.
class SharedLibrary {
 public:
  SharedLibrary(const char* file, const char* package);

  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;
  [[noreturn]] void fail() const;

  const char* package_;
  void* handle_;
};

}  // namespace cleave

/// In a struct with a SharedLibrary named `library`: a member for the function that a C header declares as `name`.
#define CLEAVE_LOADED(name) decltype(&::name) const name = library.find<decltype(::name)>(#name)
