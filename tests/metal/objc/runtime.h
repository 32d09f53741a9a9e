// Stands in for the part of Apple's Objective-C runtime that the Metal back end uses.
#pragma once

// NOLINTBEGIN(readability-identifier-naming)
using id = struct objc_object*;
using Class = struct objc_class*;
using SEL = struct objc_selector*;
using IMP = void (*)();

SEL sel_registerName(const char* name);
Class objc_lookUpClass(const char* name);
Class object_getClass(id object);
IMP class_getMethodImplementation(Class type, SEL selector);
// NOLINTEND(readability-identifier-naming)
