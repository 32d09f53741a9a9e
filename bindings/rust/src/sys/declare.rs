//! Macros that declare the C ABI. In tests, each also says what it declared, as C++ that the headers must agree with.

macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(pub const $name: $type = $value;)*

        #[cfg(test)]
        pub fn constant_claims() -> Vec<String> {
            vec![$(format!("{} == {}", stringify!($name), $name)),*]
        }
    };
}

macro_rules! structs {
    ($(struct $name:ident { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[repr(C)]
            #[derive(Clone, Copy, Debug, PartialEq)]
            pub struct $name { $(pub $field: $type),* }

            impl $name {
                // SAFETY: every field is a number, a bool or a raw pointer, or is made of those.
                #[allow(dead_code)]
                pub const ZERO: Self = unsafe { std::mem::zeroed() };
            }

            #[cfg(test)]
            c_types!($name => stringify!($name));
        )*

        #[cfg(test)]
        pub fn struct_claims() -> Vec<String> {
            let mut claims = Vec::new();
            $(
                let name = stringify!($name);
                claims.push(format!("sizeof({name}) == {}", std::mem::size_of::<$name>()));
                $(
                    let field = stringify!($field);
                    claims.push(format!("offsetof({name}, {field}) == {}", std::mem::offset_of!($name, $field)));
                    claims.push(format!("same<decltype({name}::{field}), {}>", <$type as check::CType>::name()));
                )*
            )*
            claims
        }
    };
}

macro_rules! opaque {
    ($($name:ident),*) => {$(
        #[repr(C)]
        pub struct $name([u8; 0]);

        #[cfg(test)]
        c_types!($name => stringify!($name));
    )*};
}

macro_rules! functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        extern "C" {
            $(pub fn $name($($argument: $type),*) $(-> $result)?;)*
        }

        #[cfg(test)]
        pub fn function_claims() -> Vec<String> {
            vec![$(check::signature(
                stringify!($name),
                &[$(<$result as check::CType>::name())?],
                &[$(<$type as check::CType>::name()),*],
            )),*]
        }
    };
}

#[cfg(test)]
macro_rules! c_types {
    ($($type:ty => $name:expr),*) => {$(
        impl $crate::sys::check::CType for $type {
            fn name() -> String {
                $name.into()
            }
        }
    )*};
}

/// A zeroed struct of the ABI that begins with its size.
macro_rules! sized {
    ($name:ident) => {
        $crate::sys::$name { size: std::mem::size_of::<$crate::sys::$name>(), ..$crate::sys::$name::ZERO }
    };
}
