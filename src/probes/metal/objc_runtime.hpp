// The calls of the Objective-C runtime that we use. They are declared here, so that this code builds on any system.
#pragma once

#include <cstddef>

namespace ptk::metal {

using Object = void*;
using Class = struct ObjcClass*;
using Selector = struct ObjcSelector*;
using Method = struct ObjcMethod*;
using Implementation = void (*)();

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {
Selector sel_registerName(const char* name);
Class objc_lookUpClass(const char* name);
Class object_getClass(Object object);
Implementation class_getMethodImplementation(Class type, Selector selector);
Method class_getInstanceMethod(Class type, Selector selector);
bool class_addMethod(Class type, Selector selector, Implementation function, const char* types);
Implementation method_setImplementation(Method method, Implementation function);
const char* method_getTypeEncoding(Method method);
unsigned method_getNumberOfArguments(Method method);
void method_getReturnType(Method method, char* type, size_t room);
void method_getArgumentType(Method method, unsigned index, char* type, size_t room);
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace ptk::metal
