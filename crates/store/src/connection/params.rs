//! The values that a statement is given.

use rusqlite::types::{Value, ValueRef};

pub(crate) trait Param {
    fn value(&self) -> ValueRef<'_>;
}

macro_rules! plain {
    ($($kind:ty: $this:ident => $value:expr;)+) => {$(
        impl Param for $kind {
            fn value(&self) -> ValueRef<'_> {
                let $this = self;
                $value
            }
        }
    )+};
}

plain! {
    str: text => ValueRef::Text(text.as_bytes());
    String: text => ValueRef::Text(text.as_bytes());
    Vec<u8>: bytes => ValueRef::Blob(bytes);
    i64: number => ValueRef::Integer(*number);
    u32: number => ValueRef::Integer((*number).into());
    bool: flag => ValueRef::Integer((*flag).into());
    f64: number => ValueRef::Real(*number);
    Value: value => value.into();
}

impl<P: Param + ?Sized> Param for &P {
    fn value(&self) -> ValueRef<'_> {
        P::value(self)
    }
}

impl<P: Param> Param for Option<P> {
    fn value(&self) -> ValueRef<'_> {
        self.as_ref().map_or(ValueRef::Null, P::value)
    }
}

/// An array, a short tuple, or the result of [`params`].
pub(crate) trait Values {
    fn with<T>(&self, run: impl FnOnce(&[&dyn Param]) -> T) -> T;
}

impl Values for &[&dyn Param] {
    fn with<T>(&self, run: impl FnOnce(&[&dyn Param]) -> T) -> T {
        run(self)
    }
}

impl<P: Param, const COUNT: usize> Values for [P; COUNT] {
    fn with<T>(&self, run: impl FnOnce(&[&dyn Param]) -> T) -> T {
        run(&self.each_ref().map(|value| value as &dyn Param))
    }
}

macro_rules! tuples {
    ($(($($kind:ident $at:tt),*))+) => {$(
        impl<$($kind: Param),*> Values for ($($kind,)*) {
            fn with<T>(&self, run: impl FnOnce(&[&dyn Param]) -> T) -> T {
                run(&[$(&self.$at),*])
            }
        }
    )+};
}

tuples! { () (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) }

macro_rules! params {
    ($($value:expr),+ $(,)?) => { &[$(&$value as &dyn $crate::connection::Param),+] as &[&dyn $crate::connection::Param] };
}

pub(crate) use params;
